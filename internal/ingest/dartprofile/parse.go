package dartprofile

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
)

// maxWrappers is how deep in other objects a profile is looked for. JSON-RPC puts it under
// "result", and DevTools under the name of a screen, in old versions with "cpuProfile" below that.
const maxWrappers = 3

// parser streams through a document, so that only one sample at a time is held as JSON.
type parser struct {
	in        *json.Decoder
	keepGoing bool
	// found is the first object with a profile's fields.
	found *candidate
	// isolate is the id of one that the document names beside the profile.
	isolate string
	// refusal is the message of a JSON-RPC error.
	refusal string
	// isolateIsGone is set if the service answered that it has no such isolate.
	isolateIsGone bool
	warnings      []string
}

// candidate is an object that may turn out to be a profile.
type candidate struct {
	*profile
	hasFunctions bool
	// trace is the Perfetto trace that the object carries, or nil.
	trace []byte
	// isAnswer is set if the object answers a request for the samples of one isolate.
	isAnswer bool
}

var errNoSamplesOfIsolate = errors.New("the VM had no samples of this isolate; it keeps only the latest, so ask while the isolate is busy")

// explainTraceError says that offsets are not the file's, and fits the advice to what was asked for.
func (c *candidate) explainTraceError(err error) error {
	switch {
	case !errors.Is(err, errNoSamplesInTrace):
		return fmt.Errorf("in the trace that it carries: %w", err)
	case c.isAnswer:
		return errNoSamplesOfIsolate
	}
	return errors.New("this timeline holds no CPU samples; save the VM service's answer to getPerfettoCpuSamples, " +
		"or export from DevTools' CPU Profiler screen")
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
	object := &candidate{profile: newProfile()}
	err := p.each(func(key string) error { return p.field(object, key, depth) })
	// An export can hold a profile beside a timeline, which need not have samples.
	if object.hasFunctions && (p.found == nil || !p.found.hasFunctions) {
		object.trace = nil
		p.found = object
	} else if object.trace != nil && p.found == nil {
		p.found = object
	}
	return err
}

func (p *parser) field(into *candidate, key string, depth int) error {
	switch key {
	case "pid":
		return wholeNumber(p, key, &into.pid)
	case "samplePeriod":
		return wholeNumber(p, key, &into.periodMicros)
	case "stackDepth", "maxStackDepth":
		return wholeNumber(p, key, &into.depthLimit)
	case "functions":
		into.hasFunctions = true
		return p.each(decoding(p, into.addServiceFunction))
	case "samples":
		into.isAnswer = true
		return p.samples(into)
	case "trace", "traceBinary":
		// The service writes base64, and DevTools an array of numbers.
		return p.in.Decode(&into.trace)
	case "isolate", "isolateId":
		return p.isolateID()
	case "stackFrames":
		into.hasFunctions = true
		return p.each(decoding(p, into.addDevToolsFrame))
	case "traceEvents":
		return p.each(decoding(p, into.addDevToolsEvent))
	case "valueAsString":
		// Only a Sentinel has this at the top of an answer.
		p.isolateIsGone = p.isolateIsGone || depth <= 1
		return p.skip()
	case "error":
		return p.rpcError()
	case "":
		return p.skip()
	}
	return p.value(depth + 1)
}

// wholeNumber reads a number, which a tool that rewrote the file may have given a decimal point.
func wholeNumber[T int | int64](p *parser, key string, into *T) error {
	const exact = 1 << 53
	var number float64
	err := p.in.Decode(&number)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped || math.Abs(number) > exact {
		return fmt.Errorf("%q must be a whole number", key)
	}
	*into = T(number)
	return err
}

// samples reads an array of samples, or the Perfetto trace that stands in its place.
func (p *parser) samples(into *candidate) error {
	opening, err := p.in.Token()
	if encoded, isTrace := opening.(string); isTrace {
		into.trace, err = base64.StdEncoding.AppendDecode([]byte{}, []byte(encoded))
		return err
	}
	if err != nil {
		return err
	}
	return p.members(opening, decoding(p, into.addServiceSample))
}

// isolateID reads an id, or an @Isolate such as the service's events have.
func (p *parser) isolateID() error {
	var value any
	err := p.in.Decode(&value)
	if isolate, isObject := value.(map[string]any); isObject {
		value = isolate["id"]
	}
	p.isolate, _ = value.(string)
	return err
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
	if err != nil {
		return err
	}
	return p.members(opening, member)
}

// members is each for a value whose first token has been read.
func (p *parser) members(opening json.Token, member func(key string) error) error {
	if _, isNested := opening.(json.Delim); !isNested {
		return nil
	}
	for p.in.More() {
		key := ""
		if opening == json.Delim('{') {
			token, err := p.in.Token()
			if err != nil {
				return err
			}
			key, _ = token.(string)
		}
		if err := member(key); err != nil {
			return err
		}
	}
	_, err := p.in.Token()
	return err
}

// decoding returns a reader of members that decodes each, and hands it to add. A member with a field
// of the wrong type goes to add too, with the error, since it may be one that does not matter.
func decoding[T any](p *parser, add func(key string, member *T, mistyped error) error) func(key string) error {
	return func(key string) error {
		var member T
		err := p.in.Decode(&member)
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%q cannot be of type %s", wrong.Field, wrong.Value)
		} else if err != nil {
			return err
		}
		err = add(key, &member, err)
		if err == nil || !p.keepGoing {
			return err
		}
		if len(p.warnings) == 0 {
			p.warnings = append(p.warnings, fmt.Sprintf("offset %#x: %v; left out all damaged records", p.in.InputOffset(), err))
		}
		return nil
	}
}
