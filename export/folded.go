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
	names := sortLines(lines, w.names.values)
	out := bufio.NewWriterSize(w.out, 256<<10)
	var text []byte
	for i, line := range lines {
		// Stacks that differ only in what was inlined have the same names.
		if i+1 < len(lines) && slices.Equal(line.names, lines[i+1].names) {
			lines[i+1].weight += line.weight
			continue
		}
		text = text[:0]
		for _, name := range line.names {
			text = append(append(text, names[name]...), ';')
		}
		text[len(text)-1] = ' '
		text = append(strconv.AppendInt(text, line.weight, 10), '\n')
		if _, err := out.Write(text); err != nil {
			return err
		}
	}
	return out.Flush()
}

// lines puts the values of each sum's group in front of its functions.
func (w *foldedWriter) lines(sums []sum) []foldedLine {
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
