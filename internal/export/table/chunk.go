package table

// number is one of the numbers that a row has for itself.
type number uint8

const (
	timeNumber number = iota
	wallNumber
	weightNumber
	countNumber
	pidNumber
	tidNumber
	cpuNumber
	pcNumber
	spNumber
	fpNumber
	markerNumber
	stackIDNumber
	truncatedNumber
	numbersPerRow
)

// row is what a row holds apart from its frames and labels.
type row struct {
	numbers [numbersPerRow]uint64
	// has has a bit for each of the numbers that is not null.
	has uint16
	// group and leaf index the segment's tables.
	group, leaf uint32
}

// set gives a number a value, if there is one.
func (r *row) set(n number, value uint64, present bool) {
	if present {
		r.numbers[n] = value
		r.has |= 1 << n
	}
}

type label struct{ key, value string }

// chunk is a run of rows.
type chunk struct {
	beginsSegment bool
	rows          []row
	// frames index the entries, and rowLabels the labels.
	frames, rowLabels lists
	// textSize counts the bytes of text that the rows repeat.
	textSize int
}

// lists has a list of items for each row: row i's runs from offsets[i] to offsets[i+1].
type lists struct{ offsets, items []uint32 }

func (l *lists) of(row uint32) []uint32 { return l.items[l.offsets[row]:l.offsets[row+1]] }

func (l *lists) endRow() { l.offsets = append(l.offsets, uint32(len(l.items))) }

func (l *lists) reset() { l.offsets, l.items = append(l.offsets[:0], 0), l.items[:0] }

// reset empties the chunk and keeps its memory.
func (c *chunk) reset() {
	c.beginsSegment, c.rows, c.textSize = false, c.rows[:0], 0
	c.frames.reset()
	c.rowLabels.reset()
}

// isFull bounds the memory of a chunk, and keeps its sizes far within 32 bits.
func (c *chunk) isFull() bool {
	return len(c.rows) >= 32<<10 || len(c.frames.items)+len(c.rowLabels.items) >= 384<<10 || c.textSize >= 8<<20
}

// listsOf returns the lists of a column that is no scalar.
func (c *chunk) listsOf(s shape) lists {
	if s == labelMap {
		return c.rowLabels
	}
	return c.frames
}
