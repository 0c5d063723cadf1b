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
	// distinct returns the sink of a value that key identifies, or nil if the form has it already.
	distinct(key []byte) sink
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

// Writer writes a buffer as a stream, with exactly the values that it is given. After
// [Writer.WriteHeader], its other methods may be called in any order and many times. After an error,
// each returns that error. A Writer is not safe for concurrent use.
type Writer struct {
	// Version is the least version that the header states. If a record needs more, an info record
	// raises it.
	Version int64
	// Frames are the named frames so far.
	Frames []samples.Frame

	form   form
	tables *tables
	events []samples.Event
	sample []sampleRecord
	err    error
}

func newWriter(f form) *Writer {
	return &Writer{Version: Version, form: f, tables: records(), sample: []sampleRecord{{outgoing: new(outgoing)}}}
}

// NewJSONLinesWriter returns a writer of the text form.
func NewJSONLinesWriter(w io.Writer) *Writer {
	return newWriter(&jsonForm{out: w})
}

// NewArrowWriter returns a writer of the columnar form, which compresses everything.
func NewArrowWriter(w io.Writer) *Writer {
	return newWriter(newArrowForm(w))
}

// NewFastArrowWriter is like [NewArrowWriter], but does not compress deep stack copies. The buffer
// is several times as large if it has any, and as many times faster to read.
func NewFastArrowWriter(w io.Writer) *Writer {
	form := newArrowForm(w)
	form.members["stack"].plainIfDeep = true
	return newWriter(form)
}

// WriteHeader begins the buffer with all that source says, apart from its name. The events of
// later samples index source.Events.
func (w *Writer) WriteHeader(source *samples.Source) error {
	w.events = source.Events
	if len(w.events) == 0 {
		w.events = []samples.Event{defaultEvent}
	}
	h := header{arch: cmp.Or(string(source.Arch), unknownArch), series: source.Series, event: w.events[0], info: infoOf(source)}
	if source.KernelWalked {
		h.walkedBy = walkedByKernel
	}
	w.Version = max(w.Version, w.tables.buffer.versionOf(&h))
	h.version = w.Version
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
	i := info{clock: source.Clock, lostSamples: source.LostSamples, lostRecords: source.LostRecords}
	i.host.Name, i.finished, i.duration = source.Host, source.Finished, source.Duration
	if source.WallOffset != nil {
		i.wallOffset = some(*source.WallOffset)
	}
	return i
}

// WriteLog adds code events and named frames to those written before, and updates what log.Host gives.
func (w *Writer) WriteLog(log *codeindex.Log) error {
	w.Frames = append(w.Frames, log.Frames...)
	if len(log.Moves) > 0 || log.Host.KernelRelease != "" { // from a release, version 1 guesses who walked the chains
		w.require(2)
	}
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
	for _, move := range log.Moves {
		if move.Free {
			write(w, w.tables.free, move)
		} else {
			write(w, w.tables.move, move)
		}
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
	for i := 0; i < batch.Len() && w.err == nil; i++ {
		w.err = w.WriteSample(batch.Row(i))
	}
	return w.err
}

// WriteSample adds one sample.
func (w *Writer) WriteSample(s samples.Sample) error {
	w.sample[0].set(s, w.events, w.Frames)
	write(w, w.tables.sample, w.sample...)
	return w.err
}

// require raises the version if need be.
func (w *Writer) require(version int64) {
	if w.Version < version {
		w.Version = version
		write(w, w.tables.info, header{info: info{version: version}})
	}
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
		if w.Version < Version {
			w.require(t.versionOf(&records[i]))
		}
		w.form.beginObject()
		w.form.member(typeField).text(t.name)
		t.write(w.form, &records[i])
		w.form.endObject()
		w.err = w.form.endRecord()
	}
}

// set leaves out what a reader assumes anyway.
func (o *outgoing) set(s samples.Sample, events []samples.Event, named []samples.Frame) {
	o.named, o.hasNamed = named, false
	o.Sample, o.event, o.hasEvent = s, events[s.Event].Name, s.Event != 0
	o.hasWeight = s.Weight != defaultWeight(events[s.Event])
	o.kinds, o.spaces = o.kinds[:0], o.spaces[:0]
	for i, a := range s.Chain {
		if a.Kind == samples.Named {
			o.hasNamed = true
			a.Kind = usualKind(i) // its letter is not read
		}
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

// usualKind returns the kind that a reader assumes at a place in a chain.
func usualKind(place int) samples.Kind {
	if place == 0 {
		return samples.Exact
	}
	return samples.Return
}

// frameItems returns the sample's "frames", which are valid until the next call.
func (o *outgoing) frameItems() []frameItem {
	o.items = o.items[:0]
	for _, a := range o.Chain {
		if a.Kind == samples.Named {
			o.items = appendItems(o.items, &o.named[a.Raw])
		} else {
			o.items = append(o.items, frameItem{address: some(a.Raw)})
		}
	}
	return o.items
}

func withoutRepeatedEnd(letters []byte) []byte {
	for n := len(letters); n > 1 && letters[n-1] == letters[n-2]; n-- {
		letters = letters[:n-1]
	}
	return letters
}
