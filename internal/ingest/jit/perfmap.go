package jit

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
)

// readPerfMap reads lines of "START SIZE name". It skips others, since a name can hold a line break
// and a writer can be interrupted.
func readPerfMap(ctx context.Context, file *sideFile, data []byte) error {
	const usualBytesPerLine = 32 // at least
	var number, skipped, firstSkipped int
	var damage error
	file.code = make([]codeindex.Code, 0, min(bytes.Count(data, []byte("\n"))+1, len(data)/usualBytesPerLine))
	for line := range bytes.Lines(data) {
		if err := ctx.Err(); err != nil {
			return err
		}
		number++
		// A crash leaves zeros where the file was extended and never written.
		line = bytes.Trim(line, "\ufeff\x00 \t\r\n")
		if len(line) == 0 {
			continue
		}
		if len(line) > ingest.MaxStringBytes {
			damage = cmp.Or(damage, fmt.Errorf("line %d: longer than the limit of %d bytes", number, ingest.MaxStringBytes))
		} else if code, ok := parseMapLine(string(line)); ok {
			file.code = append(file.code, code)
			continue
		}
		skipped++
		firstSkipped = cmp.Or(firstSkipped, number)
	}
	if skipped > 1 && len(file.code) == 0 {
		return fmt.Errorf("line %d: not a perf map, whose lines are START SIZE name", firstSkipped)
	}
	if skipped > 0 {
		file.flaw = fmt.Sprintf("line %d: skipped, as are all lines that are not START SIZE name (%d in all)", firstSkipped, skipped)
	}
	return damage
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
