//go:build !linux

package record

import (
	"context"
	"errors"
	"io"
)

// Run records on Linux. Here it only says so.
func Run(context.Context, io.Writer, Options) (*Result, error) {
	return nil, errors.New("recording needs Linux's perf_event_open; record there, and process the buffer on any system")
}
