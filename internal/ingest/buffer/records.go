package buffer

import (
	"cmp"
	"strings"
	"sync"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
)

// Version is the newest version of the format.
const Version = 2

// typeField names the kind of a record.
const typeField = "type"

// tables describes all records. A name has the same type in each, as they share one Arrow table.
type tables struct {
	sample       *table[sampleRecord]
	frame        *table[frameItem]
	buffer, info *table[header]
	move, free   *table[codeindex.Move]
	event        *table[samples.Event]
	code         *table[codeindex.Code]
	mapping      *table[codeindex.Mapping]
	fork         *table[codeindex.Fork]
	thread       *table[codeindex.ThreadName]
	file         *table[codeindex.EmbeddedFile]
}

var records = sync.OnceValue(func() *tables {
	frame := frameTable()
	return &tables{
		sample: sampleTable(frame), frame: frame, buffer: bufferTable(), info: infoTable(), move: moveTable(), free: freeTable(),
		event: eventTable(), code: codeTable(), mapping: mappingTable(), fork: forkTable(), thread: threadTable(), file: fileTable(),
	}
})

// header is a buffer record or, in part, an info record.
type header struct {
	arch, series string
	// event is the event of samples that name none.
	event samples.Event
	info
}

// info is what a writer may learn only as it goes.
type info struct {
	version                  int64
	walkedBy                 walker
	clock                    string
	wallOffset               maybe[int64]
	host                     codeindex.Host
	lostSamples, lostRecords int64
	hasJITCode, finished     bool
	duration                 int64
}

// walker says who walked the chains.
type walker uint8

const (
	unknownWalker walker = iota
	walkedByKernel
	walkedByVM
)

// update takes over what later gives.
func (i *info) update(later info) {
	*i = info{
		version:    max(later.version, i.version),
		walkedBy:   cmp.Or(later.walkedBy, i.walkedBy),
		clock:      cmp.Or(later.clock, i.clock),
		wallOffset: cmp.Or(later.wallOffset, i.wallOffset),
		host: codeindex.Host{
			Name:          cmp.Or(later.host.Name, i.host.Name),
			KernelRelease: cmp.Or(later.host.KernelRelease, i.host.KernelRelease),
			RecordedAt:    cmp.Or(later.host.RecordedAt, i.host.RecordedAt),
			LastTime:      cmp.Or(later.host.LastTime, i.host.LastTime),
		},
		lostSamples: cmp.Or(later.lostSamples, i.lostSamples),
		lostRecords: cmp.Or(later.lostRecords, i.lostRecords),
		hasJITCode:  later.hasJITCode || i.hasJITCode,
		finished:    later.finished || i.finished,
		duration:    cmp.Or(later.duration, i.duration),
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
		sinceVersion2(optional("series", text(), func(h *header) *string { return &h.series })),
	}, infoFields()...)...)
}

func infoTable() *table[header] {
	version := sinceVersion2(optional("version", integer[int64](), func(h *header) *int64 { return &h.version }))
	return newTable("info", header{}, append(infoFields(), version)...)
}

func infoFields() []field[header] {
	return []field[header]{
		optional("clock", text(), func(h *header) *string { return &h.clock }),
		optional("wall_offset", maybeOf(integer[int64]()), func(h *header) *maybe[int64] { return &h.wallOffset }),
		optional("host", text(), func(h *header) *string { return &h.host.Name }),
		optional("kernel_release", text(), func(h *header) *string { return &h.host.KernelRelease }),
		optional("recorded_until", integer[int64](), func(h *header) *int64 { return &h.host.RecordedAt }),
		optional("lost_samples", count(), func(h *header) *int64 { return &h.lostSamples }),
		optional("lost_records", count(), func(h *header) *int64 { return &h.lostRecords }),
		optional("has_jit_code", boolean(), func(h *header) *bool { return &h.hasJITCode }),
		sinceVersion2(optional("walked_by", oneOf[walker]("", "kernel", "vm"), func(h *header) *walker { return &h.walkedBy })),
		sinceVersion2(optional("last_time", integer[int64](), func(h *header) *int64 { return &h.host.LastTime })),
		sinceVersion2(optional("finished", boolean(), func(h *header) *bool { return &h.finished })),
		sinceVersion2(optional("duration", count(), func(h *header) *int64 { return &h.duration })),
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
	type inline = codeindex.Inline
	inlines := newTable("inline", inline{},
		required("offset", integer[uint32](), func(i *inline) *uint32 { return &i.Offset }),
		required("size", integer[uint32](), func(i *inline) *uint32 { return &i.Size }),
		required("name", text(), func(i *inline) *string { return &i.Name }),
		optional("file", text(), func(i *inline) *string { return &i.File }),
		optional("line", integer[int](), func(i *inline) *int { return &i.Line }),
		optional("call_line", integer[int](), func(i *inline) *int { return &i.CallLine }),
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
		sinceVersion2(optional("inlines", listOf(inlines), func(c *code) *[]inline { return &c.Inlines })),
		sinceVersion2(optional("eh_frame", sharedData(), func(c *code) *[]byte { return &c.EHFrame })),
		sinceVersion2(optional("eh_frame_offset", address(), func(c *code) *uint64 { return &c.EHFrameOffset })),
	)
}

func moveTable() *table[codeindex.Move] {
	to := required("to", address(), func(m *codeindex.Move) *uint64 { return &m.To })
	return newTable("move", codeindex.Move{PID: codeindex.EveryProcess}, append(freeTable().fields, to)...)
}

func freeTable() *table[codeindex.Move] {
	type move = codeindex.Move
	return newTable("free", move{PID: codeindex.EveryProcess, Free: true},
		required("time", integer[int64](), func(m *move) *int64 { return &m.Time }),
		optional("pid", integer[int64](), func(m *move) *int64 { return &m.PID }),
		required("start", address(), func(m *move) *uint64 { return &m.Start }),
	)
}

// pathField is a file's path as text. Since a path need not be UTF-8, pathBytesField can overrule it.
func pathField[T any](at func(*T) *string) field[T] {
	f := required("path", text(), at)
	f.read = func(d *decoder, record *T, v *value) error {
		path, err := readString(d, v)
		*at(record) = cmp.Or(*at(record), path)
		return err
	}
	return f
}

func pathBytesField[T any](at func(*T) *string) field[T] {
	return sinceVersion2(optional("path_bytes", rawText(), at))
}

func mappingTable() *table[codeindex.Mapping] {
	type mapping = codeindex.Mapping
	return newTable("mapping", mapping{PID: codeindex.EveryProcess, Life: codeindex.Always},
		pathField(func(m *mapping) *string { return &m.Path }),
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
		sinceVersion2(optional("snapshot", boolean(), func(m *mapping) *bool { return &m.Snapshot })),
		pathBytesField(func(m *mapping) *string { return &m.Path }),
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
		pathField(func(f *file) *string { return &f.Path }),
		optional("build_id", buildID(), func(f *file) *string { return &f.BuildID }),
		optional("image", binaryData(), func(f *file) *[]byte { return &f.Image }),
		optional("symbols", listOf(symbols), func(f *file) *[]symbol { return &f.Symbols }),
		pathBytesField(func(f *file) *string { return &f.Path }),
		sinceVersion2(optional("debug_image", binaryData(), func(f *file) *[]byte { return &f.DebugImage })),
		sinceVersion2(optional("supplement_image", binaryData(), func(f *file) *[]byte { return &f.SupplementImage })),
	)
}
