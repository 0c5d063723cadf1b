package input

import "github.com/stackmend/stackmend/ingest"

// IsRecording reports whether a path holds samples that cannot be made again, unlike a result.
func IsRecording(path string, formats []ingest.Format) bool {
	return recognizeFile(path, formats) == nil
}
