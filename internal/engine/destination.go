package engine

import (
	"io"
	"io/fs"
	"os"

	"github.com/stackmend/stackmend/internal/atomicfile"
)

// The modes of new files, before the umask.
const publicMode, privateMode fs.FileMode = 0o666, 0o600

// destination is a file in the making, standard output, or nowhere.
type destination struct {
	io.Writer
	file *atomicfile.File
}

func create(path string, mode fs.FileMode) (destination, error) {
	switch path {
	case "":
		return destination{Writer: io.Discard}, nil
	case Stream:
		return destination{Writer: os.Stdout}, nil
	}
	file, err := atomicfile.Create(path, mode)
	return destination{file, file}, err
}

func (d destination) abort() {
	if d.file != nil {
		d.file.Abort()
	}
}

func commit(destinations ...destination) error {
	var files []*atomicfile.File
	for _, d := range destinations {
		if d.file != nil {
			files = append(files, d.file)
		}
	}
	return atomicfile.Commit(files...)
}
