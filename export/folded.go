package export

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
)

// foldedWriter writes a line for each distinct list of function names, sorted by those names.
type foldedWriter struct {
	*functionTally
	out io.Writer
}

type foldedLine struct {
	names  []uint32
	weight int64
}

func newFolded(w io.Writer, o Options) Writer {
	return &foldedWriter{newFunctionTally(o, foldedName), w}
}

func foldedName(name string) string {
	return cmp.Or(strings.TrimSpace(strings.ReplaceAll(oneLine(name), ";", ":")), "[unknown]")
}

func (w *foldedWriter) Close() error {
	_, sums, err := w.chooseEvent()
	if err != nil {
		return err
	}
	lines := w.lines(sums)
	return writeLines(w.out, lines, sortLines(lines, w.names.values))
}

func writeLines(w io.Writer, lines []foldedLine, names []string) error {
	out := bufio.NewWriterSize(w, 256<<10)
	var text, weight []byte
	// The text of the names that a line shares with the one before is there already.
	ends, shared := []int{0}, 0
	for i, line := range lines {
		text, ends = text[:ends[shared]], ends[:shared+1]
		for _, name := range line.names[shared:] {
			text = append(append(text, names[name]...), ';')
			ends = append(ends, len(text))
		}
		if i+1 < len(lines) {
			next := &lines[i+1]
			// Stacks that differ only in what was inlined have the same names.
			if shared = sharedLength(line.names, next.names); shared == len(next.names) {
				next.weight += line.weight
				continue
			}
		}
		weight = append(strconv.AppendInt(append(weight[:0], ' '), line.weight, 10), '\n')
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
func (w *foldedWriter) lines(sums []*sum) []foldedLine {
	roots := make([][]uint32, len(w.groups.values))
	for i, g := range w.groups.values {
		for key, value := range g.pairs() {
			name, _ := w.names.number(foldedName(key + "=" + value))
			roots[i] = append(roots[i], name)
		}
	}
	lines := make([]foldedLine, len(sums))
	var names []uint32
	for i, s := range sums {
		names = w.appendNames(append(names[:0], roots[s.group]...), s.stack)
		lines[i] = foldedLine{slices.Clone(names), s.weight}
	}
	return lines
}

// sortLines renumbers the names in alphabetical order, so that lines can be sorted without reading
// text, and returns the names in that order.
func sortLines(lines []foldedLine, names []string) []string {
	sorted := slices.Sorted(slices.Values(names))
	ranks := make([]uint32, len(names))
	for i, name := range names {
		rank, _ := slices.BinarySearch(sorted, name)
		ranks[i] = uint32(rank)
	}
	for _, line := range lines {
		for i, name := range line.names {
			line.names[i] = ranks[name]
		}
	}
	slices.SortFunc(lines, func(a, b foldedLine) int { return slices.Compare(a.names, b.names) })
	return sorted
}
