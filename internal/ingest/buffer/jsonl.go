package buffer

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"regexp"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/mapped"
)

// JSONLines is the text form of a sample buffer.
var JSONLines = ingest.Format{
	Name: "sample buffer in JSON Lines", Extensions: []string{".jsonl"}, Recognizes: isJSONLines, Read: readJSONLines,
}

// blockBytes is the length after which a block of lines ends.
const blockBytes = 3 << 20

const typicalLineBytes = 200

func isJSONLines(head []byte) bool {
	head = bytes.TrimSpace(head)
	return len(head) > 0 && (head[0] == '{' || head[0] == '[') &&
		regexp.MustCompile(`"(?i:type)"\s*:\s*"(code|move|free|(?i:buffer|mapping|sample))"`).Match(head)
}

func readJSONLines(file *ingest.File, options ingest.Options) (*ingest.Recording, error) {
	return read(file, options, lineRanges(file, options.KeepGoing))
}

// lineRange is whole lines of a file. If err is set, it stands for one line that cannot be read.
type lineRange struct {
	file       *ingest.File
	start, end int64
	err        error
}

var (
	errLongLine = errors.New("the line is longer than the limit of 64 MiB")
	errCutOff   = errors.New("the file is cut off here; the lines before it were read")
)

// lineRanges cuts a file into blocks. It reads only near the cuts.
func lineRanges(file *ingest.File, keepGoing bool) iter.Seq[section] {
	return func(yield func(section) bool) {
		for start := int64(0); start < file.Size; {
			limit := start + blockBytes + ingest.MaxLineBytes
			if keepGoing {
				limit = file.Size
			}
			end, err := lineEnd(file, start+blockBytes, limit)
			if err != nil {
				yield(lineRange{err: fatalError{err}})
				return
			}
			if !yield(lineRange{file: file, start: start, end: end}) {
				return
			}
			start = end
		}
	}
}

// lineEnd returns the end of the line that holds offset, but looks little further than limit.
func lineEnd(file *ingest.File, offset, limit int64) (int64, error) {
	var window [16 << 10]byte
	for offset < min(file.Size, limit+1) {
		n, err := file.ReadAt(window[:], offset)
		if i := bytes.IndexByte(window[:n], '\n'); i >= 0 {
			return offset + int64(i) + 1, nil
		}
		if n == 0 {
			return 0, err
		}
		offset += int64(n)
	}
	return min(offset, file.Size), nil
}

func (r lineRange) records() int { return int(min(r.end-r.start, blockBytes) / typicalLineBytes) }
func (r lineRange) release()     {}

func (r lineRange) decode(d *decoder) (rest section) {
	d.place = "line"
	if r.err != nil {
		d.done(r.err)
		return nil
	}
	// What lies past this length belongs to one line, which is refused unread.
	text, release, err := r.file.View(r.start, min(r.end-r.start, blockBytes+ingest.MaxLineBytes+1))
	if err == nil {
		defer release()
		err = mapped.Guard(func() { rest = r.decodeLines(d, text) })
	}
	if err != nil {
		d.done(fatalError{err})
	}
	return rest
}

func (r lineRange) decodeLines(d *decoder, text []byte) (rest section) {
	for line := range bytes.Lines(text) {
		switch err := d.line(line); {
		case errors.Is(err, errNextBuffer):
			return r
		case errors.Is(err, errCutOff):
			d.cutOff = located[error]{d.length, err}
			return nil
		case !d.done(err):
			return nil
		}
		r.start += int64(len(line))
	}
	return nil
}

// line decodes a record. Its error is errCutOff if the file ends inside it.
func (d *decoder) line(line []byte) (err error) {
	if len(line) > ingest.MaxLineBytes {
		return errLongLine
	}
	line = bytes.TrimPrefix(line, []byte("\uFEFF")) // each of the files that were joined may have had one
	if len(bytes.TrimSpace(line)) == 0 {
		return nil
	}
	text, isWhole := bytes.CutSuffix(line, []byte("\n"))
	d.fields, err = appendJSONMembers(d.fields[:0], text, objectKind, maxMembers)
	if err != nil {
		return explainSyntax(bytes.TrimSpace(text), isWhole, err)
	}
	return d.record(d.fields)
}

func explainSyntax(text []byte, isWholeLine bool, err error) error {
	const layout = "a buffer has one whole JSON object on each line"
	syntax, _ := errors.AsType[syntaxError](err)
	unfinished := text[0] == '{' && (syntax.endsTooSoon || text[len(text)-1] != '}')
	switch {
	case errors.Is(err, errTooMany):
		return fmt.Errorf("the record has more than the limit of %d fields", maxMembers)
	case errors.Is(err, errTrailingText):
		return errors.New("text follows the record; " + layout + ", and nothing else")
	case !isWholeLine && (unfinished || text[0] == 0): // a crash may leave zeros in place of the last write
		return errCutOff
	case text[0] != '{':
		return errors.New("not a JSON object; " + layout)
	case unfinished:
		return errors.New("the record does not end; " + layout)
	}
	return fmt.Errorf("the record is not valid JSON at column %d", syntax.offset+1)
}
