package input

import (
	"errors"

	"github.com/stackmend/stackmend/ingest"
)

// IsRecording reports whether a path holds what cannot be made again, unlike a result: samples, be
// they damaged or cut off, or a runtime's side file.
func IsRecording(path string, formats []ingest.Format) bool {
	format, err := recognizeFile(path, formats)
	if other, ok := errors.AsType[*notAnInputError](err); ok {
		return other.isSideFile
	}
	return err == nil && !format.IsResult
}
