package input

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/stackmend/stackmend/ingest"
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
	if what := describe(head); what != "" {
		return ingest.Format{}, notAnInputError(what)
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

// notAnInputError says what kind of file was given in place of an input.
type notAnInputError string

func (e notAnInputError) Error() string { return "this is " + string(e) }

// describe names the files that are easily taken for an input, and returns "" for any other.
func describe(head []byte) string {
	const (
		export   = ", which stackmend writes but does not read; give the recording that it was made from"
		sideFile = ", which names code but has no samples; give the recording, and this file is found from there"
	)
	line, _, _ := bytes.Cut(head, []byte("\n"))
	_, isCompressed := compressionOf(head)
	switch {
	case hasPrefix(head, "PAR1"):
		return "a Parquet file" + export
	case hasPrefix(head, "ARROW1", "\xff\xff\xff\xff") && bytes.Contains(head, []byte("stack_id")):
		return "an Arrow export" + export
	case len(head) > 2 && head[0] == 0x0a && head[2] == 0x08: // the first sample_type, and its type
		return "a pprof profile" + export
	case hasPrefix(head, "DTiJ", "JiTD"):
		return "a jitdump" + sideFile
	case hasPrefix(head, "\x7fELF"):
		return "an ELF file, not a recording; record a run of it with `stackmend record` or perf"
	case isCompressed:
		return "compressed twice; decompress it once"
	case hasPrefix(head, "PK\x03\x04"), hasPrefix(head[min(len(head), 257):], "ustar"):
		return "a tar or zip archive; unpack it first"
	case regexp.MustCompile(`^(0x)?[[:xdigit:]]{4,} (0x)?[[:xdigit:]]+ \S`).Match(line):
		return "a perf map" + sideFile
	case regexp.MustCompile(`^[^\x00-\x1f{]+ \d+\r?$`).Match(line):
		return "a file of folded stacks" + export
	}
	return ""
}
