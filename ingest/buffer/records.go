package buffer

import (
	"cmp"
	"strings"
	"sync"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
)

// version is the newest version of the format. A field may be added within a version if a reader
// that ignores it gives no wrong result.
const version = 1

// typeField names the kind of a record.
const typeField = "type"

// tables describes all records. A name has the same type in each, as they share one Arrow table.
type tables struct {
	sample       *table[sampleRecord]
	buffer, info *table[header]
	event        *table[samples.Event]
	code         *table[codeindex.Code]
	mapping      *table[codeindex.Mapping]
	fork         *table[codeindex.Fork]
	thread       *table[codeindex.ThreadName]
	file         *table[codeindex.EmbeddedFile]
}

var records = sync.OnceValue(func() *tables {
	return &tables{
		sampleTable(), bufferTable(), newTable("info", header{}, infoFields()...), eventTable(),
		codeTable(), mappingTable(), forkTable(), threadTable(), fileTable(),
	}
})

// header is a buffer record or, in part, an info record.
type header struct {
	version int64
	arch    string
	// event is the event of samples that name none.
	event samples.Event
	info
}

// info is what a writer may learn only as it goes.
type info struct {
	clock                    string
	wallOffset               *int64
	host                     codeindex.Host
	lostSamples, lostRecords int64
	hasJITCode               bool
}

// update takes over what later gives.
func (i *info) update(later info) {
	*i = info{
		clock:      cmp.Or(later.clock, i.clock),
		wallOffset: cmp.Or(later.wallOffset, i.wallOffset),
		host: codeindex.Host{
			Name:          cmp.Or(later.host.Name, i.host.Name),
			KernelRelease: cmp.Or(later.host.KernelRelease, i.host.KernelRelease),
			RecordedAt:    cmp.Or(later.host.RecordedAt, i.host.RecordedAt),
		},
		lostSamples: cmp.Or(later.lostSamples, i.lostSamples),
		lostRecords: cmp.Or(later.lostRecords, i.lostRecords),
		hasJITCode:  later.hasJITCode || i.hasJITCode,
	}
}

// unknownArch is the arch of an input that does not say.
const unknownArch = "unknown"

func parseArch(name string) samples.Arch {
	switch strings.ToLower(name) {
	case "x86_64", "x86-64", "amd64", "x64":
		return samples.AMD64
	case "arm64", "aarch64":
		return samples.ARM64
	case unknownArch:
		return ""
	}
	return samples.Arch(name)
}

var defaultEvent = samples.Event{Name: "events", Unit: "count", Period: 1}

func bufferTable() *table[header] {
	return newTable("buffer", header{event: defaultEvent}, append([]field[header]{
		required("version", integer[int64](), func(h *header) *int64 { return &h.version }),
		optional("arch", text(), func(h *header) *string { return &h.arch }),
		optional("event", text(), func(h *header) *string { return &h.event.Name }),
		optional("unit", text(), func(h *header) *string { return &h.event.Unit }),
		optional("period", count(), func(h *header) *int64 { return &h.event.Period }),
	}, infoFields()...)...)
}

func infoFields() []field[header] {
	return []field[header]{
		optional("clock", text(), func(h *header) *string { return &h.clock }),
		optional("wall_offset", pointerTo(integer[int64]()), func(h *header) **int64 { return &h.wallOffset }),
		optional("host", text(), func(h *header) *string { return &h.host.Name }),
		optional("kernel_release", text(), func(h *header) *string { return &h.host.KernelRelease }),
		optional("recorded_until", integer[int64](), func(h *header) *int64 { return &h.host.RecordedAt }),
		optional("lost_samples", count(), func(h *header) *int64 { return &h.lostSamples }),
		optional("lost_records", count(), func(h *header) *int64 { return &h.lostRecords }),
		optional("has_jit_code", boolean(), func(h *header) *bool { return &h.hasJITCode }),
	}
}

func eventTable() *table[samples.Event] {
	type event = samples.Event
	return newTable("event", defaultEvent,
		required("name", text(), func(e *event) *string { return &e.Name }),
		optional("unit", text(), func(e *event) *string { return &e.Unit }),
		optional("period", count(), func(e *event) *int64 { return &e.Period }),
	)
}

func codeTable() *table[codeindex.Code] {
	type code = codeindex.Code
	type line = codeindex.CodeLine
	lines := newTable("line", line{},
		required("offset", integer[uint32](), func(l *line) *uint32 { return &l.Offset }),
		required("line", integer[int32](), func(l *line) *int32 { return &l.Line }),
		optional("file", text(), func(l *line) *string { return &l.File }),
	)
	kinds := oneOf[codeindex.CodeKind]("vm", "native", "kernel", "trampoline")
	return newTable("code", code{PID: codeindex.EveryProcess, Life: codeindex.Always},
		required("name", text(), func(c *code) *string { return &c.Name }),
		required("start", address(), func(c *code) *uint64 { return &c.Start }),
		required("size", integer[uint64](), func(c *code) *uint64 { return &c.Size }),
		optional("pid", integer[int64](), func(c *code) *int64 { return &c.PID }),
		optional("kind", kinds, func(c *code) *codeindex.CodeKind { return &c.Kind }),
		optional("compiled_at", integer[int64](), func(c *code) *int64 { return &c.Life.From }),
		optional("freed_at", integer[int64](), func(c *code) *int64 { return &c.Life.Until }),
		optional("system_name", text(), func(c *code) *string { return &c.SystemName }),
		optional("file", text(), func(c *code) *string { return &c.File }),
		optional("line", integer[int](), func(c *code) *int { return &c.Line }),
		optional("tier", text(), func(c *code) *string { return &c.Tier }),
		optional("line_table", listOf(lines), func(c *code) *[]line { return &c.Lines }),
		optional("bytes", binaryData(), func(c *code) *[]byte { return &c.Bytes }),
	)
}

func mappingTable() *table[codeindex.Mapping] {
	type mapping = codeindex.Mapping
	return newTable("mapping", mapping{PID: codeindex.EveryProcess, Life: codeindex.Always},
		required("path", text(), func(m *mapping) *string { return &m.Path }),
		required("start", address(), func(m *mapping) *uint64 { return &m.Start }),
		required("size", integer[uint64](), func(m *mapping) *uint64 { return &m.Size }),
		optional("pid", integer[int64](), func(m *mapping) *int64 { return &m.PID }),
		optional("offset", address(), func(m *mapping) *uint64 { return &m.Offset }),
		optional("build_id", buildID(), func(m *mapping) *string { return &m.BuildID }),
		optional("mapped_at", integer[int64](), func(m *mapping) *int64 { return &m.Life.From }),
		optional("unmapped_at", integer[int64](), func(m *mapping) *int64 { return &m.Life.Until }),
		optional("device", address(), func(m *mapping) *uint64 { return &m.Device }),
		optional("inode", address(), func(m *mapping) *uint64 { return &m.Inode }),
		optional("generation", address(), func(m *mapping) *uint64 { return &m.Generation }),
		optional("kernel", boolean(), func(m *mapping) *bool { return &m.Kernel }),
	)
}

func forkTable() *table[codeindex.Fork] {
	type fork = codeindex.Fork
	return newTable("fork", fork{},
		required("time", integer[int64](), func(f *fork) *int64 { return &f.Time }),
		required("pid", integer[int64](), func(f *fork) *int64 { return &f.PID }),
		required("tid", integer[int64](), func(f *fork) *int64 { return &f.TID }),
		required("parent_pid", integer[int64](), func(f *fork) *int64 { return &f.ParentPID }),
		required("parent_tid", integer[int64](), func(f *fork) *int64 { return &f.ParentTID }),
		optional("exec", boolean(), func(f *fork) *bool { return &f.Exec }),
	)
}

func threadTable() *table[codeindex.ThreadName] {
	type thread = codeindex.ThreadName
	return newTable("thread", thread{Time: codeindex.Always.From},
		optional("time", integer[int64](), func(t *thread) *int64 { return &t.Time }),
		required("pid", integer[int64](), func(t *thread) *int64 { return &t.PID }),
		required("tid", integer[int64](), func(t *thread) *int64 { return &t.TID }),
		required("name", text(), func(t *thread) *string { return &t.Name }),
	)
}

func fileTable() *table[codeindex.EmbeddedFile] {
	type file = codeindex.EmbeddedFile
	type symbol = codeindex.EmbeddedSymbol
	symbols := newTable("symbol", symbol{},
		required("name", text(), func(s *symbol) *string { return &s.Name }),
		required("start", address(), func(s *symbol) *uint64 { return &s.Start }),
		required("size", integer[uint64](), func(s *symbol) *uint64 { return &s.Size }),
	)
	return newTable("file", file{},
		required("path", text(), func(f *file) *string { return &f.Path }),
		optional("build_id", buildID(), func(f *file) *string { return &f.BuildID }),
		optional("image", binaryData(), func(f *file) *[]byte { return &f.Image }),
		optional("symbols", listOf(symbols), func(f *file) *[]symbol { return &f.Symbols }),
	)
}
