package input

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/regular"
)

// recognize returns the format of content, or an error that says what it is instead.
func recognize(c *content, formats []ingest.Format) (ingest.Format, error) {
	head, err := c.head()
	names := make([]string, len(formats))
	for i, format := range formats {
		if len(head) > 0 && format.Recognizes(head) {
			return format, nil
		}
		names[i] = format.Name
	}
	if other := describe(head); other != nil {
		return ingest.Format{}, other
	}
	switch {
	case err != nil:
		return ingest.Format{}, fmt.Errorf("cannot read its beginning: %w", err)
	case len(bytes.TrimSpace(head)) == 0:
		return ingest.Format{}, errors.New("the file is empty")
	}
	if start := bytes.Index(head, []byte("\n{")) + 1; start > 0 {
		for _, format := range formats {
			if format.Recognizes(head[start:]) {
				return ingest.Format{}, fmt.Errorf("line 1: not JSON; remove what comes before the %s", format.Name)
			}
		}
	}
	return ingest.Format{}, fmt.Errorf("not in a format that stackmend reads (%s)", strings.Join(names, ", "))
}

// recognizeFile returns the format of a regular file, or why it has none.
func recognizeFile(path string, formats []ingest.Format) (ingest.Format, error) {
	file, info, err := regular.Open(path)
	if err != nil {
		return ingest.Format{}, err
	}
	defer file.Close()
	content := unwrap(&ingest.File{ReaderAt: file, Size: info.Size()})
	defer content.close()
	return recognize(content, formats)
}
