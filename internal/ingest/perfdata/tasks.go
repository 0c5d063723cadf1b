package perfdata

import (
	"cmp"
	"encoding/hex"
	"math"
	"path"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/cursor"
	"github.com/stackmend/stackmend/samples"
)

// tasks gathers what the kernel's records say of processes, threads and code.
type tasks struct {
	log codeindex.Log
	// ksymbols holds the announcements and withdrawals of kernel code. The latter have no size.
	ksymbols []codeindex.Code
	turns    []Turn
	// hasSwitches is set if turns has more than exits, and isSystemWide if it has those of every thread.
	hasSwitches, isSystemWide bool
	// paths lets mappings of one file share its name.
	paths map[string]string
	// fields reads the record at hand. As a local, it would be allocated for each.
	fields cursor.Cursor

	lostRecords, lostSamples int64
	// recounted is the part of lostRecords that lostSamples counts too.
	recounted int64
}

// note reads one of the kernel's records, if it is of interest.
func (t *tasks) note(d *dialect, r *record) error {
	var read func(*tasks, *dialect, *record, *cursor.Cursor, trailer)
	var what string
	switch r.kind {
	case recordMmap, recordMmap2:
		read, what = (*tasks).readMapping, "a mapping"
	case recordComm:
		read, what = (*tasks).readName, "a thread's name"
	case recordFork:
		read, what = (*tasks).readFork, "a fork"
	case recordExit:
		read, what = (*tasks).readExit, "an exit"
	case recordSwitch, recordSwitchCPUWide:
		read, what = (*tasks).readSwitch, "a context switch"
	case recordKsymbol:
		read, what = (*tasks).readKsymbol, "a kernel symbol"
	case recordLost, recordLostSamples:
		read, what = (*tasks).readLoss, "a count of lost records"
	default:
		return nil
	}
	var end trailer
	t.fields, end = d.attrs.cutTrailer(d.order, r.body)
	if !end.attr.has(sampleTime) {
		end.time = r.offset
	}
	read(t, d, r, &t.fields, end)
	return checkFit(&t.fields, what)
}

// readMapping reads MMAP or MMAP2: pid, tid, start, size, file offset, and the path. Before the
// path, MMAP2 has 24 bytes that identify the file, u32 prot and u32 flags.
func (t *tasks) readMapping(d *dialect, r *record, c *cursor.Cursor, end trailer) {
	m := codeindex.Mapping{PID: readTaskID(c), Life: from(end.time), Kernel: r.mode() == samples.Kernel}
	c.Skip(4)
	m.Start, m.Size, m.Offset = c.U64(), c.U64(), c.U64()
	m.Size = min(m.Size, math.MaxUint64-m.Start)
	if r.kind == recordMmap2 {
		identity := d.order.Cursor(c.Bytes(24))
		if r.misc&miscMmapBuildID == 0 {
			m.Device = uint64(identity.U32())<<32 | uint64(identity.U32())
			m.Inode, m.Generation = identity.U64(), identity.U64()
		} else if !c.Failed() {
			m.BuildID = hex.EncodeToString(identity.Data()[4:][:min(identity.Data()[0], buildIDSize)])
		}
		if prot := c.U32(); d.simpleperf && prot&protJITSymfile != 0 {
			m.Offset = m.Start
		}
		c.Skip(4)
	}
	m.Path = t.intern(readText(c))
	if m.Kernel {
		m.PID = codeindex.EveryProcess
	}
	// Android runs bytecode from mappings that are not executable.
	holdsCode := r.misc&miscMmapData == 0 || d.simpleperf || path.Ext(m.Path) == ".dump"
	hasOwner := m.Kernel || m.PID != codeindex.EveryProcess
	if holdsCode && hasOwner && r.mode() != samples.Guest && !c.Failed() {
		t.log.Mappings = append(t.log.Mappings, m)
	}
}

func (t *tasks) intern(path string) string {
	if known, ok := t.paths[path]; ok {
		return known
	}
	if t.paths == nil {
		t.paths = map[string]string{}
	}
	t.paths[path] = path
	return path
}

// readName reads COMM: pid, tid, name.
func (t *tasks) readName(_ *dialect, r *record, c *cursor.Cursor, end trailer) {
	pid, tid, name := readTaskID(c), readTaskID(c), readText(c)
	if c.Failed() {
		return
	}
	if r.misc&miscCommExec != 0 {
		t.log.Forks = append(t.log.Forks, codeindex.Fork{Time: end.time, PID: pid, TID: tid, ParentPID: pid, ParentTID: tid, Exec: true})
	}
	t.log.Names = append(t.log.Names, codeindex.ThreadName{Time: end.time, PID: pid, TID: tid, Name: name})
}

// readFork reads FORK: pid, parent's pid, tid, parent's tid, time.
func (t *tasks) readFork(_ *dialect, r *record, c *cursor.Cursor, end trailer) {
	f := codeindex.Fork{PID: readTaskID(c), ParentPID: readTaskID(c), TID: readTaskID(c), ParentTID: readTaskID(c), Time: end.time}
	// The recorder makes up a fork for each task that it finds running, and then lists its
	// mappings and name. Such a task inherits nothing.
	madeUp := r.misc&miscForkExec != 0 || c.U64() == 0
	if !madeUp && !c.Failed() {
		t.log.Forks = append(t.log.Forks, f)
	}
}

// readKsymbol reads KSYMBOL: address, u32 size, u16 type, u16 flags, name.
func (t *tasks) readKsymbol(_ *dialect, _ *record, c *cursor.Cursor, end trailer) {
	const withdrawn = 1
	code := codeindex.Code{PID: codeindex.EveryProcess, Kind: codeindex.Kernel, Life: from(end.time)}
	code.Start, code.Size = c.U64(), uint64(c.U32())
	c.Skip(2)
	if c.U16()&withdrawn != 0 {
		code.Size = 0
	}
	code.Name = readText(c)
	if !c.Failed() {
		t.ksymbols = append(t.ksymbols, code)
	}
}

// kernelCode returns the announced kernel code, each piece living until it was withdrawn.
func (t *tasks) kernelCode() (code []codeindex.Code) {
	slices.SortStableFunc(t.ksymbols, func(a, b codeindex.Code) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Life.From, b.Life.From))
	})
	for i, symbol := range t.ksymbols {
		if symbol.Size == 0 {
			continue
		}
		if i+1 < len(t.ksymbols) && t.ksymbols[i+1].Start == symbol.Start {
			symbol.Life.Until = t.ksymbols[i+1].Life.From
		}
		code = append(code, symbol)
	}
	return code
}

// readLoss reads LOST (id, count) or LOST_SAMPLES (count).
func (t *tasks) readLoss(_ *dialect, r *record, c *cursor.Cursor, end trailer) {
	count := func() int64 { return int64(min(c.U64(), math.MaxUint32)) }
	// When it ends, perf writes each event's share of the lost records, with no time.
	isTotal := end.attr.readFormat&readLost != 0 && end.time == 0
	switch {
	case r.kind == recordLost:
		c.Skip(8)
		t.lostRecords += count()
	case r.misc&miscLostByBPF != 0: // the user's filter dropped these
	case !isTotal:
		t.lostSamples += count()
	case !end.attr.isDummy():
		n := count()
		t.lostSamples += n
		t.recounted += n
	}
}

func (t *tasks) countLosses(source *samples.Source) {
	source.LostSamples, source.LostRecords = t.lostSamples, max(t.lostRecords-t.recounted, 0)
}

func from(time int64) codeindex.Span { return codeindex.Span{From: time, Until: math.MaxInt64} }
