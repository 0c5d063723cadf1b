// Package folded writes folded stacks, the input of flame graph tools.
package folded

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/validtext"
)

// Writer writes a line for each distinct list of function names, sorted by those names.
type Writer struct {
	*tally.Functions
	out io.Writer
}

type line struct {
	names  []uint32
	weight int64
}

// New returns a writer to w.
func New(w io.Writer, o tally.Options) *Writer {
	return &Writer{tally.NewFunctions(o, shownName), w}
}

func shownName(name string) string {
	return cmp.Or(strings.TrimSpace(strings.ReplaceAll(validtext.OneLine(name), ";", ":")), "[unknown]")
}

// Close writes the lines.
func (w *Writer) Close() error {
	_, sums, err := w.ChooseEvent()
	if err != nil {
		return err
	}
	lines := w.lines(sums)
	return writeLines(w.out, lines, sortLines(lines, w.Names.Values))
}

func writeLines(w io.Writer, lines []line, names []string) error {
	out := bufio.NewWriterSize(w, 256<<10)
	var text, weight []byte
	// A line shares its first names with the one before, whose text is kept: ends[n] is where the text
	// of n names ends.
	ends, shared := []int{0}, 0
	for i, l := range lines {
		text, ends = text[:ends[shared]], ends[:shared+1]
		for _, name := range l.names[shared:] {
			text = append(append(text, names[name]...), ';')
			ends = append(ends, len(text))
		}
		if i+1 < len(lines) {
			next := &lines[i+1]
			shared = sharedLength(l.names, next.names)
			// Stacks that differ only in what was inlined have the same names.
			if shared == len(next.names) {
				next.weight += l.weight
				continue
			}
		}
		weight = append(strconv.AppendInt(append(weight[:0], ' '), l.weight, 10), '\n')
		_, _ = out.Write(text[:len(text)-1]) // Flush reports a failure
		_, _ = out.Write(weight)
	}
	return out.Flush()
}

func sharedLength(a, b []uint32) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// lines puts the values of each sum's group in front of its functions.
func (w *Writer) lines(sums []*tally.Sum) []line {
	roots := make([][]uint32, len(w.Groups.Values))
	for i, g := range w.Groups.Values {
		for key, value := range g.Pairs() {
			name, _ := w.Names.Number(shownName(key + "=" + value))
			roots[i] = append(roots[i], name)
		}
	}
	lines := make([]line, len(sums))
	var names []uint32
	for i, s := range sums {
		names = w.AppendNames(append(names[:0], roots[s.Group]...), s.Stack)
		lines[i] = line{slices.Clone(names), s.Weight}
	}
	return lines
}

// sortLines renumbers the names in alphabetical order, so that lines can be sorted without reading
// text, and returns the names in that order.
func sortLines(lines []line, names []string) []string {
	sorted := slices.Sorted(slices.Values(names))
	ranks := make([]uint32, len(names))
	for i, name := range names {
		rank, _ := slices.BinarySearch(sorted, name)
		ranks[i] = uint32(rank)
	}
	for _, l := range lines {
		for i, name := range l.names {
			l.names[i] = ranks[name]
		}
	}
	slices.SortFunc(lines, func(a, b line) int { return slices.Compare(a.names, b.names) })
	return sorted
}
