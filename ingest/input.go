package ingest

import "context"

// Input is a source of samples that has not been read yet.
type Input struct {
	// Name is what results and messages call the input.
	Name string
	// Path is where it lies, or empty if it is no file.
	Path string
	// Open makes the first pass.
	Open func(context.Context) (*Recording, error)
}
