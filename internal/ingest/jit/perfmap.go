package jit

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
)

// reader parses the size bytes of a side file. After an error, the file has what came before it.
type reader func(file *sideFile, r io.Reader, size int64) error

// readPerfMap reads lines of "START SIZE name". It skips others, since a name can hold a line break
// and a writer can be interrupted.
func readPerfMap(file *sideFile, r io.Reader, size int64) error {
	lines := bufio.NewScanner(io.LimitReader(r, size))
	lines.Buffer(make([]byte, min(size, 64<<10)), ingest.MaxStringBytes)
	var number, skipped, firstSkipped int
	for lines.Scan() {
		number++
		line := strings.TrimSpace(strings.TrimPrefix(lines.Text(), "\ufeff"))
		if code, ok := parseMapLine(line); ok {
			file.code = append(file.code, code)
		} else if line != "" {
			if skipped++; skipped == 1 {
				firstSkipped = number
			}
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d: longer than the limit of %d bytes", number+1, ingest.MaxStringBytes)
	case err != nil:
		return err
	case skipped > 1 && len(file.code) == 0:
		return fmt.Errorf("line %d: not a perf map, whose lines are START SIZE name", firstSkipped)
	case skipped > 0:
		file.flaw = fmt.Sprintf("line %d: skipped, as are all lines that are not START SIZE name (%d in all)", firstSkipped, skipped)
	}
	return nil
}

func parseMapLine(line string) (code codeindex.Code, ok bool) {
	start, rest, startOK := cutHex(line)
	size, name, sizeOK := cutHex(rest)
	code = codeindex.Code{Name: name, Start: start, Size: size, Life: codeindex.Always}
	return code, startOK && sizeOK && size <= math.MaxUint64-start
}

// cutHex takes a number and the blanks after it off a trimmed text.
func cutHex(text string) (number uint64, rest string, ok bool) {
	end := strings.IndexAny(text, " \t")
	if end < 0 {
		return 0, "", false
	}
	number, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text[:end]), "0x"), 16, 64)
	return number, strings.TrimLeftFunc(text[end:], unicode.IsSpace), err == nil
}
