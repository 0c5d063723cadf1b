//go:build !unix

package ingest

import (
	"errors"
	"os"
)

func mapRange(*os.File, int64, int64) (data []byte, release func(), err error) {
	return nil, nil, errors.ErrUnsupported
}
