package dartprofile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/perfetto"
)

// Service is an answer of the VM service, bare or in its JSON-RPC envelope.
var Service = ingest.Format{
	Name: "Dart CPU samples",
	// In base64, a trace begins with C.
	Recognizes: objectWith(`"(CpuSamples|PerfettoCpuSamples|PerfettoTimeline|exclusiveTicks|jsonrpc)"`, `"(samples|trace)":\s*"C`),
	Read:       readJSON,
}

// DevTools is a CPU profile as Dart DevTools exports it.
var DevTools = ingest.Format{
	Name:       "DevTools CPU profile",
	Recognizes: objectWith(`"(devToolsSnapshot|dartDevToolsScreen|_CpuProfileTimeline|resolvedUrl|traceBinary)"`),
	Read:       readJSON,
}

// Perfetto is a trace as the VM streams it to a file.
var Perfetto = ingest.Format{
	Name:       "Perfetto trace",
	Extensions: []string{".pftrace", ".perfetto-trace"},
	Recognizes: perfetto.Recognizes,
	Read:       readTrace,
}

// objectWith recognizes a JSON object by what one of the patterns matches near its beginning.
func objectWith(patterns ...string) func(head []byte) bool {
	giveaway := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) })
	return func(head []byte) bool {
		head, _, _ = transform.Bytes(asUTF8(), head)
		return bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) && giveaway().Match(head)
	}
}

func asUTF8() transform.Transformer { return unicode.BOMOverride(encoding.Nop.NewDecoder()) }

func readTrace(file *ingest.File, options ingest.Options) (*ingest.Recording, error) {
	data, release, err := file.View(0, file.Size)
	if err != nil {
		return nil, err
	}
	defer release()
	p := newProfile()
	if err := p.addTrace(data, file.Path, options.KeepGoing); err != nil {
		return nil, err
	}
	return p.recording(options.KeepGoing)
}

func readJSON(file *ingest.File, options ingest.Options) (*ingest.Recording, error) {
	p := &parser{in: json.NewDecoder(transform.NewReader(io.NewSectionReader(file, 0, file.Size), asUTF8())), keepGoing: options.KeepGoing}
	err := p.document()
	isCutOff := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if isCutOff {
		err = errors.New("cut off")
		p.keepGoing = true
	}
	switch {
	case err != nil && (!p.keepGoing || p.found == nil):
		return nil, fmt.Errorf("offset %#x: %w", p.in.InputOffset(), err)
	case err != nil:
		p.warnings = append(p.warnings, fmt.Sprintf("offset %#x: %v; the samples before it were read", p.in.InputOffset(), err))
	case p.refusal != "":
		return nil, serviceError(p.refusal)
	case p.found == nil && p.isolateIsGone:
		return nil, errors.New("the VM service answered that the isolate has ended or never was; ask while it runs, with an id that getVM lists")
	case p.found == nil:
		return nil, errors.New("holds no CPU profile; save the answer to getCpuSamples, or export from DevTools' CPU Profiler screen")
	}
	found := p.found
	found.warnings = p.warnings
	if isCutOff {
		found.cutOff = p.warnings[len(p.warnings)-1]
	}
	// An answer has the samples of one isolate, but does not say which.
	if found.isAnswer {
		found.isolate = cmp.Or(p.isolate, stem(file.Path))
	}
	if found.trace != nil {
		if err := found.addTrace(found.trace, file.Path, options.KeepGoing); err != nil {
			return nil, found.explainTraceError(err)
		}
	}
	return found.recording(options.KeepGoing)
}

func serviceError(message string) error {
	advice := ""
	if strings.Contains(strings.ToLower(message), "profiler is disabled") {
		advice = "; start the VM with --profiler"
	}
	return fmt.Errorf("the VM service answered with an error, not with samples: %q%s", message, advice)
}

// stem returns a file's name up to its first dot.
func stem(path string) string {
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	return name
}
