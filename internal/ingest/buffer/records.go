package buffer

import (
	"cmp"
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
