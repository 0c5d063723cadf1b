package buffer

import (
	"cmp"
	"io"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
)

// sink takes a value in one of the forms.
type sink interface {
	null()
	boolean(bool)
	signed(int64)
	unsigned(uint64)
	address(uint64)
	text(string)
	binary([]byte)
	addresses([]samples.Address)
	labels(samples.Labels)
	// beginList returns the sink of the list's items.
	beginList() sink
	endList()
	beginObject()
	// member returns the sink of a field of the object that has begun.
	member(name string) sink
	endObject()
}

// form is a sink for records.
type form interface {
	sink
	// endRecord follows a record's endObject.
	endRecord() error
	flush() error
	close() error
}

// Writer writes a buffer as a stream. After [Writer.WriteHeader], its other methods may be called
// in any order and many times. After an error, each returns that error. A Writer is not safe for
// concurrent use.
type Writer struct {
	form   form
	tables *tables
	events []samples.Event
	sample outgoing
	err    error
}

// NewJSONLinesWriter returns a writer of the text form.
func NewJSONLinesWriter(w io.Writer) *Writer {
	return &Writer{form: &jsonForm{out: w}, tables: records()}
}

// NewArrowWriter returns a writer of the columnar form, which compresses everything.
func NewArrowWriter(w io.Writer) *Writer {
	return &Writer{form: newArrowForm(w), tables: records()}
}

// NewFastArrowWriter is like [NewArrowWriter], but does not compress deep stack copies. The buffer
// is several times as large if it has any, and as many times faster to read.
func NewFastArrowWriter(w io.Writer) *Writer {
	form := newArrowForm(w)
	form.members["stack"].plainIfDeep = true
	return &Writer{form: form, tables: records()}
}

// WriteHeader begins the buffer with all that source says, apart from its name. The events of
// later samples index source.Events.
func (w *Writer) WriteHeader(source *samples.Source) error {
	if w.events = source.Events; len(w.events) == 0 {
		w.events = []samples.Event{defaultEvent}
	}
	h := header{version, cmp.Or(string(source.Arch), unknownArch), w.events[0], infoOf(source)}
	write(w, w.tables.buffer, h)
	if len(w.events) > 1 {
		write(w, w.tables.event, w.events...)
	}
	return w.err
}

// WriteInfo updates what a recorder learns as it goes: the clock, the wall offset and the totals
// of what was lost. HasJITCode says that the buffer holds all that runtimes' side files announce.
func (w *Writer) WriteInfo(source *samples.Source, hasJITCode bool) error {
	h := header{info: infoOf(source)}
	h.hasJITCode = hasJITCode
	if h.info != (info{}) {
		write(w, w.tables.info, h)
	}
	return w.err
}

func infoOf(source *samples.Source) info {
	return info{clock: source.Clock, wallOffset: source.WallOffset, lostSamples: source.LostSamples, lostRecords: source.LostRecords}
}

// WriteLog adds code events to those written before, and updates what log.Host gives.
func (w *Writer) WriteLog(log *codeindex.Log) error {
	if log.Host != (codeindex.Host{}) {
		write(w, w.tables.info, header{info: info{host: log.Host}})
	}
	write(w, w.tables.fork, log.Forks...)
	write(w, w.tables.thread, log.Names...)
	for _, mapping := range log.Mappings {
		mapping.Life = forwards(mapping.Life)
		write(w, w.tables.mapping, mapping)
	}
	for _, code := range log.Code {
		code.Life = forwards(code.Life)
		write(w, w.tables.code, code)
	}
	write(w, w.tables.file, log.Files...)
	return w.err
}

// forwards gives an empty life the one form that a reader does not take for a mistake.
func forwards(life codeindex.Span) codeindex.Span {
	return codeindex.Span{From: life.From, Until: max(life.From, life.Until)}
}

// WriteBatch adds samples. The batch may be reused when it returns.
func (w *Writer) WriteBatch(batch *samples.Batch) error {
	record := []sampleRecord{{outgoing: &w.sample}}
	for i := range batch.Len() {
		w.sample.set(batch.Row(i), w.events)
		write(w, w.tables.sample, record...)
	}
	return w.err
}

// Flush writes out what is buffered, so that all records so far can be read even if no more follow.
func (w *Writer) Flush() error {
	if w.err == nil {
		w.err = w.form.flush()
	}
	return w.err
}

// Close ends the buffer. It does not close the underlying writer.
func (w *Writer) Close() error {
	if w.Flush() == nil {
		w.err = w.form.close()
	}
	return w.err
}

func write[T any](w *Writer, t *table[T], records ...T) {
	for i := 0; i < len(records) && w.err == nil; i++ {
		w.form.beginObject()
		w.form.member(typeField).text(t.name)
		t.write(w.form, &records[i])
		w.form.endObject()
		w.err = w.form.endRecord()
	}
}

// set leaves out what a reader assumes anyway.
func (o *outgoing) set(s samples.Sample, events []samples.Event) {
	o.Sample, o.event, o.hasEvent = s, events[s.Event].Name, s.Event != 0
	o.hasWeight = s.Weight != defaultWeight(events[s.Event])
	o.kinds, o.spaces = o.kinds[:0], o.spaces[:0]
	for _, a := range s.Chain {
		o.kinds, o.spaces = append(o.kinds, kindLetters[a.Kind]), append(o.spaces, spaceLetters[a.Mode])
	}
	o.kinds, o.spaces = withoutRepeatedEnd(o.kinds), withoutRepeatedEnd(o.spaces)
	o.pcIsReturn = string(o.kinds) == "r"
	if o.pcIsReturn || string(o.kinds) == "er"[:min(2, len(s.Chain))] {
		o.kinds = o.kinds[:0]
	}
	if string(o.spaces) == "u" {
		o.spaces = o.spaces[:0]
	}
}

func withoutRepeatedEnd(letters []byte) []byte {
	for n := len(letters); n > 1 && letters[n-1] == letters[n-2]; n-- {
		letters = letters[:n-1]
	}
	return letters
}
