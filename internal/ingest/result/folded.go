package result

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"unicode"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// Folded is the text that flame graph tools read. A line is a stack's functions, root first and
// joined by semicolons, and then a weight: "main;parse 12".
var Folded = ingest.Format{
	Name: "folded stacks", Extensions: []string{".folded", ".collapsed"}, NeedsExtension: true, IsResult: true,
	Recognizes: isFolded, Read: readFolded,
}

// isFolded wants most lines to be stacks, so that a damaged one is reported as that.
func isFolded(head []byte) bool {
	const shortestHead = 4 << 10
	perfMapLine := regexp.MustCompile(`^(0x)?[[:xdigit:]]{4,} (0x)?[[:xdigit:]]+ \S`)
	var stacks, others int
	for line := range bytes.Lines(bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))) {
		isCutByHead := len(head) > shortestHead && !bytes.HasSuffix(line, []byte("\n"))
		line = bytes.TrimSpace(line)
		_, _, err := cutWeight(line)
		switch {
		case isComment(line):
		case stacks == 0 && (bytes.ContainsFunc(line, isBinary) || bytes.HasPrefix(line, []byte(`{"`)) || perfMapLine.Match(line)):
			return false
		case err == nil, isCutByHead && bytes.Count(line, []byte(";")) > 1:
			stacks++
		default:
			others++
		}
	}
	return stacks > 0 && stacks >= others
}

func isBinary(r rune) bool { return r < ' ' && r != '\t' }

func isComment(line []byte) bool {
	return len(line) == 0 || line[0] == '#' && !bytes.Contains(line, []byte(";"))
}

// cutWeight parts a trimmed line into its stack and its weight.
func cutWeight(line []byte) (stack []byte, weight int64, err error) {
	end := bytes.LastIndexAny(line, " \t")
	whole, fraction, _ := bytes.Cut(line[end+1:], []byte("."))
	number, err := strconv.ParseUint(string(whole), 10, 63)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return nil, 0, errors.New("the weight does not fit 63 bits")
	case err != nil || end < 0:
		return nil, 0, errors.New("not a stack and its weight, as in main;parse 12")
	case len(bytes.Trim(fraction, "0")) > 0:
		return nil, 0, errors.New("the weight is not a whole number")
	}
	return bytes.TrimRightFunc(line[:end], unicode.IsSpace), int64(number), nil
}

type foldedReader struct {
	*store
	frameOf map[string]uint32
	// weights has one for each stack.
	weights []int64
	stack   []uint32
}

func readFolded(file *ingest.File, options ingest.Options) (*ingest.Recording, error) {
	r := &foldedReader{store: newStore(), frameOf: map[string]uint32{}}
	err := r.readLines(file, options)
	if err == nil {
		err = r.addRows()
	}
	return r.recording(err)
}

func (r *foldedReader) readLines(file *ingest.File, options ingest.Options) error {
	damaged := skipper{keepGoing: options.KeepGoing}
	lines := bufio.NewScanner(io.NewSectionReader(file, 0, file.Size))
	lines.Buffer(make([]byte, 256<<10), ingest.MaxLineBytes)
	hasLineEnd := true
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if end := bytes.IndexAny(data, "\r\n"); end >= 0 && end+1 < len(data) && data[end+1] != '\n' && data[end] == '\r' {
			return end + 1, data[:end], nil // the line end of classic Mac OS
		}
		size, line, err := bufio.ScanLines(data, atEOF)
		hasLineEnd = size == 0 || data[size-1] == '\n'
		return size, line, err
	})
	number := 1
	for ; lines.Scan(); number++ {
		// Files that were joined can have a byte-order mark in the middle.
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if isComment(line) {
			continue
		}
		stack, weight, err := cutWeight(line)
		if err != nil && !hasLineEnd && lines.Err() == nil {
			r.cutOff = fmt.Sprintf("line %d: the file is cut off here; the lines before it were read", number)
			r.warnings = append(r.warnings, r.cutOff)
			break
		}
		if err == nil {
			err = r.addLine(stack, weight)
		}
		if err != nil {
			if err := damaged.skip(fmt.Errorf("line %d: %w", number, err)); err != nil {
				return err
			}
		}
	}
	r.warnings = append(r.warnings, damaged.warnings()...)
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: longer than the limit of %d bytes", number, ingest.MaxLineBytes)
	}
	return lines.Err()
}

func (r *foldedReader) addLine(stack []byte, weight int64) error {
	if weight == 0 {
		return nil
	}
	r.stack = r.stack[:0]
	for name := range bytes.SplitSeq(stack, []byte(";")) {
		if len(name) == 0 {
			continue
		}
		frame, ok := r.frameOf[string(name)]
		if !ok {
			function := string(name)
			added, err := r.addFrame(frameOf(samples.Line{Function: function}))
			if err != nil {
				return err
			}
			frame, r.frameOf[function] = added, added
		}
		r.stack = append(r.stack, frame)
	}
	slices.Reverse(r.stack)
	if _, err := r.addStack(r.stack); err != nil {
		return err
	}
	r.weights = append(r.weights, weight)
	return nil
}

// addRows takes weights for counts of samples, unless they are all multiples of one large period,
// as nanoseconds are.
func (r *foldedReader) addRows() error {
	const leastPeriod = 10_000
	var period int64
	for _, weight := range r.weights {
		for weight != 0 {
			period, weight = weight, period%weight
		}
	}
	if period < leastPeriod {
		period = 1
	}
	r.source.Events = []samples.Event{{Name: "samples", Unit: "count", Period: period}}
	only := r.addGroup(group{names: new(samples.Names)})
	for stack, weight := range r.weights {
		if err := r.addRow(row{weight: weight, count: weight / period, stack: uint32(stack), group: only}); err != nil {
			return err
		}
	}
	return nil
}
