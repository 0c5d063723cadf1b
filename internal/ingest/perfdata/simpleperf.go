package perfdata

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/cursor"
	"github.com/stackmend/stackmend/samples"
)

// The types of record that simpleperf adds. In them, misc is the upper half of the size.
const (
	firstSimpleperfRecord = 32768 + iota
	recordKallsyms
	recordDSO
	recordSymbol
	recordSplit
	recordSplitEnd
	recordEventIDs
)

// The features that simpleperf adds.
const (
	featureSimpleperfFiles   = 128
	featureSimpleperfMeta    = 129
	featureSimpleperfFiles2  = 132
	featureSimpleperfInitMap = 134
)

// protJITSymfile marks the mapping that simpleperf makes up for a method that Android's JIT has
// compiled. Its symbol is at the run-time address, so the mapping gets that address as its offset.
const protJITSymfile = 0x4000

// restoreReturnAddresses undoes what simpleperf does to a frame-pointer chain, so that it can be
// repaired like perf's. All addresses but the first are moved back: by 1 on x86, and by 2 on Arm.
func (d *dialect) restoreReturnAddresses(chain []samples.Address) {
	for i := 1; i < len(chain); i++ {
		address := &chain[i]
		switch {
		case d.registers == &amd64Registers:
			address.Raw++
		case d.registers == &arm64Registers && address.Raw%4 == 2:
			address.Raw += 2
		default:
			continue
		}
		if address.Kind == samples.InCall {
			address.Kind = samples.Return
		}
	}
}

// android gathers the symbols that simpleperf embeds.
type android struct {
	files []*dso
	byID  map[uint64]*dso
	// split holds the pieces so far of a record that was too large for one.
	split []byte
}

func (p *reader) noteSimpleperf(r *record) error {
	p.simpleperf = true
	c, a := p.order.Cursor(r.body), &p.android
	switch r.kind {
	case recordSplit:
		a.split = append(a.split, r.body...)
	case recordSplitEnd:
		whole := a.split
		a.split = nil
		if len(whole) < headerSize {
			return errors.New("a split record ends before it begins")
		}
		joined := record{body: whole[headerSize:]}
		joined.readHeader(p.order, whole)
		if joined.kind != recordSplit && joined.kind != recordSplitEnd {
			return p.noteSimpleperf(&joined)
		}
	case recordKallsyms:
		functions := objfile.ParseKallsyms(c.Bytes(uint64(c.U32()))).Functions()
		a.files = append(a.files, &dso{path: kernelPath, kind: dsoKernel, symbols: slices.Collect(functions)})
	case recordDSO:
		kind, id := c.U64(), c.U64()
		file := &dso{kind: kind, base: c.U64(), path: readText(&c)}
		a.files = append(a.files, file)
		if a.byID == nil {
			a.byID = map[uint64]*dso{}
		}
		a.byID[id] = file
	case recordSymbol:
		start, size := c.U64(), c.U64()
		file := a.byID[c.U64()]
		if file != nil {
			file.symbols = append(file.symbols, codeindex.EmbeddedSymbol{Name: readText(&c), Start: start, Size: size})
		}
	case recordEventIDs:
		for pairs := p.order.Cursor(c.Array(c.U64(), 16)); pairs.More(); {
			index, id := pairs.U64(), pairs.U64()
			if index < uint64(len(p.attrs.all)) {
				p.attrs.byID[id] = p.attrs.all[index]
			}
		}
	}
	return checkFit(&c, "a record of simpleperf")
}

// readSimpleperfMeta reads pairs of strings. One value lists the events, a line for each attr.
func (p *reader) readSimpleperfMeta(c *cursor.Cursor) error {
	for c.More() {
		key, value := readText(c), readText(c)
		if key == "event_type_info" {
			names := map[string]string{}
			for line := range strings.SplitSeq(value, "\n") {
				name, typeAndConfig, _ := strings.Cut(line, ",")
				names[typeAndConfig] = name
			}
			for _, a := range p.attrs.all {
				a.name = names[fmt.Sprintf("%d,%d", a.kind, a.config)]
			}
		}
	}
	return nil
}
