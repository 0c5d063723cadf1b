package buffer

import (
	"errors"
	"fmt"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// record decodes the fields of a record, none of which is null.
func (d *decoder) record(fields []member) error {
	var name []byte
	if v := lookUp(fields, typeField); v != nil && (v.kind == textKind || v.kind == binaryKind) {
		name = v.data
	}
	switch t := d.tables; string(name) {
	case "sample":
		if err := d.addSample(fields); err != nil {
			return fmt.Errorf("sample: %w", err)
		}
		return nil
	case "buffer":
		return d.beginBuffer(fields)
	case "info":
		return d.addInfo(fields)
	case "move":
		return d.addMove(t.move, fields)
	case "free":
		return d.addMove(t.free, fields)
	case "event":
		return decode(d, t.event, fields, func(e samples.Event) error {
			d.events = append(d.events, located[samples.Event]{d.length, e})
			return nil
		})
	case "code":
		return decode(d, t.code, fields, d.addCode)
	case "mapping":
		return decode(d, t.mapping, fields, d.addMapping)
	case "fork":
		return decode(d, t.fork, fields, appendTo(&d.log.Forks))
	case "thread":
		return decode(d, t.thread, fields, appendTo(&d.log.Names))
	case "file":
		return decode(d, t.file, fields, appendTo(&d.log.Files))
	}
	return unknownType(string(name), fields)
}

func lookUp(fields []member, key string) *value {
	for i := range fields {
		if string(fields[i].key) == key {
			return &fields[i].value
		}
	}
	return nil
}

func decode[T any](d *decoder, t *table[T], fields []member, add func(T) error) error {
	var record T
	err := t.read(d, &record, fields)
	if err == nil {
		err = add(record)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.name, err)
	}
	return nil
}

func appendTo[T any](list *[]T) func(T) error {
	return func(record T) error {
		*list = append(*list, record)
		return nil
	}
}

// beginBuffer looks at the version first, because a later one may change any other field.
func (d *decoder) beginBuffer(fields []member) error {
	if d.length > 0 {
		return errNextBuffer
	}
	if v := lookUp(fields, "version"); v != nil {
		switch n, err := readInteger[int64](d, v); {
		case n > Version:
			return newerVersion(n)
		case err == nil && n < 1:
			return fatalError{fmt.Errorf("there is no buffer version %d; the first is 1", n)}
		default:
			d.version = n
		}
	}
	err := decode(d, d.tables.buffer, fields, func(h header) error {
		d.header, d.info = &h, h.info
		return nil
	})
	if err != nil {
		return fatalError{err}
	}
	return nil
}

func newerVersion(n int64) error {
	return fatalError{fmt.Errorf("the buffer has version %d, which is newer than this stackmend reads (%d); update stackmend", n, Version)}
}

// addInfo may raise the version, for a writer that finds out late what it needs.
func (d *decoder) addInfo(fields []member) error {
	if v := lookUp(fields, "version"); v != nil && v.kind != textKind {
		if n, _ := readInteger[int64](d, v); n == Version {
			d.version = n
			clear(d.verdicts)
		}
	}
	return decode(d, d.tables.info, fields, func(h header) error {
		if h.version > Version {
			return newerVersion(h.version)
		}
		d.info.update(h.info)
		return nil
	})
}

func (d *decoder) addSample(fields []member) error {
	if err := d.tables.sample.read(d, &d.sample, fields); err != nil {
		return err
	}
	if !d.hasStack() && lookUp(fields, "frames") != nil && !d.hasVersion(2) {
		return errors.New(`"frames" ` + needsVersion2)
	}
	return d.spoolSample()
}

func (d *decoder) hasStack() bool {
	return d.sample.row[flagsWord]&hasPCFlag != 0 || d.sample.row[framesWord] != 0
}

// spoolSample adds the sample whose fields have been read.
func (d *decoder) spoolSample() error {
	r := &d.sample.row
	hasPC, hasFrames := r[flagsWord]&hasPCFlag != 0, r[framesWord] != 0
	switch {
	case hasFrames && (hasPC || r[callersWord] != 0):
		return errors.New(`"frames" takes the place of "pc" and "callers"; give addresses among the frames, as {"address":"0x10"}`)
	case hasPC || hasFrames:
		d.samples.add(r)
		return nil
	case d.hasVersion(2):
		return errors.New(`"pc" is missing, and there are no "frames" in its place`)
	}
	return errors.New(`"pc" is missing`)
}

func (d *decoder) addCode(code codeindex.Code) error {
	if err := checkCode(&code); err != nil {
		return err
	}
	d.hasCodeBytes = d.hasCodeBytes || len(code.Bytes) > 0
	d.log.Code = memo.Append(d.log.Code, code)
	return nil
}

func (d *decoder) addMapping(mapping codeindex.Mapping) error {
	if err := checkMapping(&mapping); err != nil {
		return err
	}
	d.log.Mappings = append(d.log.Mappings, mapping)
	return nil
}

func (d *decoder) addMove(t *table[codeindex.Move], fields []member) error {
	if !d.hasVersion(2) {
		return fmt.Errorf("a %q record %s", t.name, needsVersion2)
	}
	return decode(d, t, fields, appendTo(&d.log.Moves))
}
