package dartprofile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// maxWrappers is how deep in other objects a profile is looked for. JSON-RPC puts it under
// "result", and DevTools under the name of a screen, in old versions with "cpuProfile" below that.
const maxWrappers = 3

// parser streams through a document, so that only one sample at a time is held as JSON.
type parser struct {
	in        *json.Decoder
	keepGoing bool
	// found is the first object with a profile's fields.
	found *profile
	// refusal is the message of a JSON-RPC error.
	refusal  string
	warnings []string
}

func (p *parser) document() error {
	if err := p.value(0); err != nil {
		return err
	}
	if _, err := p.in.Token(); !errors.Is(err, io.EOF) {
		return errors.New("more follows the profile; put each profile in a file of its own")
	}
	return nil
}

// value reads any value, and looks for a profile in it if it is an object.
func (p *parser) value(depth int) error {
	if depth > maxWrappers {
		return p.skip()
	}
	candidate := newProfile()
	err := p.each(func(key string) error { return p.field(candidate, key, depth) })
	if p.found == nil && candidate.hasFunctions {
		p.found = candidate
	}
	return err
}

func (p *parser) field(into *profile, key string, depth int) error {
	switch key {
	case "pid":
		return p.in.Decode(&into.pid)
	case "samplePeriod":
		return p.in.Decode(&into.periodMicros)
	case "stackDepth":
		return p.in.Decode(&into.depthLimit)
	case "functions":
		into.hasFunctions = true
		return eachOf(p, into.addServiceFunction)
	case "samples":
		return eachOf(p, into.addServiceSample)
	case "stackFrames":
		into.hasFunctions = true
		return eachOf(p, into.addDevToolsFrame)
	case "traceEvents":
		return eachOf(p, into.addDevToolsEvent)
	case "error":
		return p.rpcError()
	case "":
		return p.skip()
	}
	return p.value(depth + 1)
}

func (p *parser) rpcError() error {
	var rpc struct {
		Message string
		Data    struct{ Details string }
	}
	err := p.in.Decode(&rpc)
	p.refusal = cmp.Or(rpc.Data.Details, rpc.Message)
	return err
}

func (p *parser) skip() error { return p.in.Decode(new(json.RawMessage)) }

// each reads a value, and has member read each of its members: those of an object with their keys,
// and those of an array with an empty one.
func (p *parser) each(member func(key string) error) error {
	opening, err := p.in.Token()
	if _, isNested := opening.(json.Delim); !isNested {
		return err
	}
	for p.in.More() {
		var token json.Token
		if opening == json.Delim('{') {
			if token, err = p.in.Token(); err != nil {
				return err
			}
		}
		key, _ := token.(string)
		if err := member(key); err != nil {
			return err
		}
	}
	_, err = p.in.Token()
	return err
}

// eachOf decodes each member of an array or object, and hands it to add. A member with a field of
// the wrong type goes to add too, with the error, since it may be one that does not matter.
func eachOf[T any](p *parser, add func(key string, member *T, mistyped error) error) error {
	return p.each(func(key string) error {
		var member T
		err := p.in.Decode(&member)
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%q cannot be of type %s", wrong.Field, wrong.Value)
		} else if err != nil {
			return err
		}
		if err = add(key, &member, err); err != nil && p.keepGoing {
			if len(p.warnings) == 0 {
				p.warnings = append(p.warnings, fmt.Sprintf("offset %#x: %v; left out all damaged records", p.in.InputOffset(), err))
			}
			return nil
		}
		return err
	})
}
