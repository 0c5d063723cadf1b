package buffer

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/internal/nearest"
)

// privatePrefix begins the names of a writer's own fields.
const privatePrefix = "_"

// maxIgnoredFields is the most fields that the reader of version 1 warns of.
const maxIgnoredFields = 5

// synonyms has, for the words that writers reach for, the fields that they may mean.
var synonyms = map[string][]string{
	"count": {"weight"}, "samples": {"weight"}, "value": {"weight"}, "period": {"weight"}, "duration": {"weight"},
	"truncated": {"callers_truncated"}, "incomplete": {"callers_truncated"},
	"ip": {"pc"}, "callchain": {"callers"}, "backtrace": {"callers"}, "marker": {"pc_marker"},
	"timestamp": {"time", "compiled_at"}, "ts": {"time", "compiled_at"}, "time": {"compiled_at", "mapped_at"},
	"thread": {"tid"}, "thread_id": {"tid"}, "tags": {"labels"},
	"function": {"name"}, "pc": {"address"}, "address": {"start", "pc"}, "from": {"start"},
	"end": {"size"}, "length": {"size"}, "interval": {"period"}, "lines": {"line_table"},
}

// fieldName names a field of a kind of record.
type fieldName struct{ record, key string }

// verdict is what becomes of a key that is no field of its record.
type verdict struct {
	err error
	// unlessGiven has a bit for the field whose presence excuses the key.
	unlessGiven uint64
}

// checkUnknown deals with the keys that are no field of a record. Given has a bit for each field
// that the record does have.
func (t *table[T]) checkUnknown(d *decoder, members []member, given uint64) error {
	d.dependsOnVersion = true
	verdicts := d.verdicts[t.name]
	if verdicts == nil {
		verdicts = map[string]verdict{typeField: {}}
		d.verdicts[t.name] = verdicts
	}
	for m := range members {
		key := members[m].key
		v, judged := verdicts[string(key)]
		if !judged {
			v = t.judge(d, key)
			verdicts[string(key)] = v
		}
		if v.err != nil && given&v.unlessGiven == 0 {
			return v.err
		}
	}
	return nil
}

// judge refuses a key, since to ignore it might give wrong stacks or weights. Version 1 promised to
// ignore all but misspelled ones, so there it only warns.
func (t *table[T]) judge(d *decoder, key []byte) verdict {
	var names []string
	for _, f := range t.fields {
		if d.hasVersion(f.since) {
			names = append(names, f.name)
		}
	}
	if slices.Contains(names, string(key)) || bytes.HasPrefix(key, []byte(privatePrefix)) && d.hasVersion(2) {
		return verdict{}
	}
	meant, isMisspelled := nearest.Name(string(key), names)
	advice := fmt.Sprintf("did you mean %q?", meant)
	if !isMisspelled {
		advice = t.advice(key, names)
	}
	refusal := fmt.Errorf("unknown field %.40q; %s", key, advice)
	switch {
	case d.hasVersion(2):
		return verdict{err: refusal}
	case isMisspelled:
		return verdict{refusal, 1 << t.find([]byte(meant), 0)}
	case len(d.ignored) < maxIgnoredFields && !bytes.HasPrefix(key, []byte(privatePrefix)):
		warning := fmt.Errorf("%s: ignored the %w", t.name, refusal)
		d.ignored = append(d.ignored, ignoredField{fieldName{t.name, string(key)}, located[error]{d.length, warning}})
	}
	return verdict{}
}

// ignoredField is the first use of a field that version 1 does not have.
type ignoredField struct {
	fieldName
	warning located[error]
}

// advice says what to write in place of a key that is like none of the names.
func (t *table[T]) advice(key []byte, names []string) string {
	if t.find(key, 0) >= 0 {
		return "it " + needsVersion2
	}
	for _, meant := range synonyms[strings.ToLower(string(key))] {
		if slices.Contains(names, meant) {
			return fmt.Sprintf("did you mean %q?", meant)
		}
	}
	return "a field of your own must begin with " + privatePrefix
}

const needsVersion2 = `needs "version":2 in a "buffer" record before it`

// unknownType quotes a name only if it is nearly a valid one: any other may be a piece of a stack.
func unknownType(name string, fields []member) error {
	valid := []string{"buffer", "code", "mapping", "sample", "move", "free", "event", "thread", "fork", "file", "info"}
	if meant, close := nearest.Name(name, valid); close {
		return fmt.Errorf("unknown record type %.40q; did you mean %q?", name, meant)
	}
	for _, f := range fields {
		if _, close := nearest.Name(string(f.key), []string{typeField}); close && name == "" && string(f.key) != typeField {
			return fmt.Errorf("unknown field %.40q; did you mean %q?", f.key, typeField)
		}
	}
	return fmt.Errorf(`a record's "type" must be one of %s`, strings.Join(valid, ", "))
}
