package dartprofile

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/stackmend/stackmend/internal/dartname"
	"github.com/stackmend/stackmend/internal/ingest/perfetto"
)

// defaultDepthLimit is the VM's --max-profile-depth, which a trace does not record.
const defaultDepthLimit = 128

var errNoSamplesInTrace = errors.New("this Perfetto trace holds no CPU samples; " +
	"record with NativeRuntime.streamTimelineTo(TimelineRecorder.perfetto, path: ..., enableProfiler: true), " +
	"or run with --profiler and save the VM service's answer to getPerfettoCpuSamples")

var errCompressedTrace = errors.New("this Perfetto trace has its packets compressed; unpack them with `traceconv decompress_packets`")

// addTrace adds the samples of a Perfetto trace. The path is that of its file, or empty.
func (p *profile) addTrace(data []byte, path string, keepGoing bool) error {
	trace, err := perfetto.Read(data, keepGoing)
	switch {
	case err != nil:
		return err
	case len(trace.Samples) == 0 && trace.IsCompressed:
		return errCompressedTrace
	case len(trace.Samples) == 0 && len(trace.Warnings) > 0:
		return errors.New("no sample comes before " + strings.Split(trace.Warnings[0], ";")[0])
	case len(trace.Samples) == 0:
		return errNoSamplesInTrace
	}
	p.warnings = append(p.warnings, trace.Warnings...)
	p.cutOff = cmp.Or(p.cutOff, trace.CutOff)
	p.depthLimit = cmp.Or(p.depthLimit, defaultDepthLimit)
	if !trace.IsMonotonic {
		p.clock = ""
	}
	for _, thread := range trace.Threads {
		// The first thread is called after what the VM first did on it, which is no name for the process.
		if thread.TID != thread.PID || thread.Name != "Dart_Initialize" {
			p.log.Names = append(p.log.Names, thread)
		}
	}

	code := newSnapshotCode(trace)
	frames, leaves := map[*perfetto.Frame]int32{}, map[*perfetto.Stack]int32{}
	untagged := p.tagSet(tags{})
	p.samples = slices.Grow(p.samples, len(trace.Samples))
	for _, s := range trace.Samples {
		leaf, ok := leaves[s.Stack]
		if !ok {
			leaf = noNode
			for _, f := range s.Stack.Frames {
				if _, ok := frames[f]; !ok {
					frames[f] = p.addFrame(traceFrame(f))
					code.note(f, s.PID)
				}
				leaf = p.child(leaf, frames[f])
			}
			leaves[s.Stack] = leaf
		}
		p.samples = append(p.samples, sample{time: s.Time, pid: s.PID, tid: s.TID, leaf: leaf, tags: untagged})
	}
	p.log.Mappings, p.log.Files = code.mappings(path)
	return nil
}

// position matches the line and column behind a script's URL, which the JIT gives as a mapping's path.
var position = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`:(-?\d+):-?\d+$`) })

func traceFrame(f *perfetto.Frame) frame {
	script := f.Mapping.Path
	switch {
	case isInSnapshot(f):
		return frame{kind: snapshotPC, pc: f.Mapping.Start + f.PC}
	case script == "":
		other := frameWithoutScript(f.Function)
		if other.kind == dartFunction && f.PC != 0 {
			other.kind = nativeCode
		}
		return other
	case f.Mapping.End != 0:
		// Other recorders than the Dart VM have real mappings.
		native := frame{kind: nativeCode, library: script}
		if f.Function != "" {
			native.line = nativeFrame(f.Function).line
		}
		return native
	}
	line := 0
	if match := position().FindStringSubmatch(script); match != nil {
		script = strings.TrimSuffix(script, match[0])
		line, _ = strconv.Atoi(match[1])
	}
	return dartFrame(dartname.Symbol(f.Function), f.Function, script, line)
}
