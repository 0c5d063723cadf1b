package result

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/apache/arrow/go/v15/parquet"
	"github.com/apache/arrow/go/v15/parquet/file"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/spool"
)

// Parquet is the Parquet export.
var Parquet = ingest.Format{
	Name: "Parquet export", Extensions: []string{".parquet"}, IsResult: true, Read: readParquet,
	Recognizes: func(head []byte) bool { return bytes.HasPrefix(head, []byte("PAR1")) },
}

// maxPageBytes is far above the size of any writer's pages.
const maxPageBytes = 256 << 20

// boundedAllocator keeps a page's header from asking for all memory.
type boundedAllocator struct{ memory.GoAllocator }

func (a *boundedAllocator) Allocate(size int) []byte { return a.Reallocate(size, nil) }

func (a *boundedAllocator) Reallocate(size int, old []byte) []byte {
	if size > maxPageBytes {
		panic(fmt.Sprintf("a page is larger than the limit of %d bytes", maxPageBytes))
	}
	return a.GoAllocator.Reallocate(size, old)
}

// askLibrary makes an error of a panic, which is how Arrow's Parquet reader reports much damage.
func askLibrary(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the Parquet data is damaged: %v", cause)
		}
	}()
	if err := call(); err != nil {
		return fmt.Errorf("the Parquet data is cut off or damaged: %w", err)
	}
	return nil
}

func readParquet(in *ingest.File, options ingest.Options) (*ingest.Recording, error) {
	if err := refuseJoined(in); err != nil {
		return nil, err
	}
	properties := parquet.NewReaderProperties(new(boundedAllocator))
	properties.BufferedStreamEnabled = true
	var reader *file.Reader
	err := askLibrary(func() (err error) {
		reader, err = file.NewParquetReader(io.NewSectionReader(in, 0, in.Size), file.WithReadProps(properties))
		return err
	})
	if err != nil {
		return nil, err
	}
	scalars, labels, frames := placesOf(reader, scalarSet), placesOf(reader, labelSet), placesOf(reader, frameSet)
	if frames[functionField] < 0 {
		return nil, errNoFrames
	}
	t, damaged := newTableReader(), skipper{keepGoing: options.KeepGoing}
	for group := range reader.NumRowGroups() {
		g := rowGroup{reader: reader, number: group}
		err := errors.Join(g.open(&g.scalars, scalarSet, scalars), g.open(&g.labels, labelSet, labels), g.open(&g.frames, frameSet, frames))
		if err == nil {
			err = g.read(t, in.Size)
		}
		if err != nil {
			if err := damaged.skip(fmt.Errorf("row group %d: %w", group+1, err)); err != nil {
				return t.finish(err)
			}
		}
	}
	t.warnings = damaged.warnings()
	return t.finish(nil)
}

// refuseJoined looks for the end of one file, its footer's size and the magic, before the magic of
// another. A reader begins at the last footer, and would not notice.
func refuseJoined(in *ingest.File) error {
	const seam, sizeBytes, window = "PAR1PAR1", 4, 1 << 20
	buffer := make([]byte, min(in.Size, window+sizeBytes+int64(len(seam))))
	for start := int64(0); start < in.Size; start += window {
		n, err := in.ReadAt(buffer, start)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		at := bytes.Index(buffer[min(n, sizeBytes):n], []byte(seam))
		if at >= 0 && int64(binary.LittleEndian.Uint32(buffer[at:])) < start+int64(at) {
			return errors.New("several Parquet files are joined in this one; name each, or their directory")
		}
	}
	return nil
}

// placesOf returns where a set's columns are among the file's, and -1 for those that it lacks.
// Writers differ in what they call the levels between a list and its fields.
func placesOf(reader *file.Reader, set columnSet) []int {
	places, schema := slices.Repeat([]int{-1}, len(set.names)), reader.MetaData().Schema
	for i := range schema.NumColumns() {
		column := schema.Column(i)
		path := column.ColumnPath()
		isInSet := len(path) == 1 && set.list == "" && column.MaxRepetitionLevel() == 0 ||
			len(path) > 1 && path[0] == set.list && column.MaxRepetitionLevel() == 1
		if n := slices.Index(set.names, column.Name()); isInSet && n >= 0 {
			places[n] = i
		}
	}
	return places
}

// rowGroup reads the columns of a row group side by side.
type rowGroup struct {
	reader                  *file.Reader
	number                  int
	rows                    int64
	scalars, labels, frames []*parquetColumn
}

// open leaves nil for the columns that the file lacks.
func (g *rowGroup) open(columns *[]*parquetColumn, set columnSet, places []int) error {
	*columns = make([]*parquetColumn, len(places))
	for n, place := range places {
		if place < 0 {
			continue
		}
		var chunk file.ColumnChunkReader
		err := askLibrary(func() (err error) {
			group := g.reader.RowGroup(g.number)
			g.rows = group.NumRows()
			chunk, err = group.Column(place)
			return err
		})
		if err != nil {
			return err
		}
		column, ok := newParquetColumn(chunk, n < set.texts)
		if !ok {
			return errWrongType(set, n)
		}
		if set.list != "" && n == 0 {
			column.repetition = make([]int16, parquetBatch)
		}
		(*columns)[n] = column
	}
	return nil
}

func (g *rowGroup) read(t *tableReader, fileSize int64) error {
	// Runs of equal values take no room, so nothing else bounds the rows of a damaged file.
	if limit := spool.MaxDecompressedBytes(fileSize) / 64; g.rows > limit-t.rowCount {
		return fmt.Errorf("more rows than the limit of %d for a file of its size", limit)
	}
	var r tableRow
	for range g.rows {
		for n, column := range g.scalars {
			if column != nil {
				column.read(r.scalars[n:n+1], 1)
			}
		}
		r.labels, r.frames = readList(r.labels, g.labels), readList(r.frames, g.frames)
		for _, columns := range [...][]*parquetColumn{g.scalars, g.labels, g.frames} {
			for _, column := range columns {
				if column != nil && column.err != nil {
					return column.err
				}
			}
		}
		if err := t.add(&r); err != nil {
			return err
		}
	}
	return nil
}

// readList returns a row's items, in the memory of cells. The first field tells how many there are, and
// is null only where there is none.
func readList(cells []cell, fields []*parquetColumn) []cell {
	first, width := fields[0], len(fields)
	cells = cells[:0]
	for isMore := first != nil; isMore; isMore = first.continuesRow() {
		if len(cells) > maxCells {
			first.err = errTooDeep
			return cells
		}
		// What a file lacks stays null, as no row writes to it.
		cells = slices.Grow(cells, width)[:len(cells)+width]
		first.read(cells[len(cells)-width:], width)
	}
	for n, field := range fields[1:] {
		if field != nil && first != nil {
			field.read(cells[1+n:], width)
		}
	}
	for item := len(cells) - width; item >= 0; item -= width {
		if !cells[item].isPresent {
			cells = append(cells[:item], cells[item+width:]...)
		}
	}
	return cells
}
