package dartprofile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/stackmend/stackmend/ingest"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Service is the VM service's CpuSamples object, bare or in its JSON-RPC envelope.
var Service = ingest.Format{
	Name:       "Dart CPU samples",
	Recognizes: hasAnyString("CpuSamples", "exclusiveTicks", "jsonrpc"),
	Read:       read,
}

// DevTools is a CPU profile as Dart DevTools exports it.
var DevTools = ingest.Format{
	Name:       "DevTools CPU profile",
	Recognizes: hasAnyString("devToolsSnapshot", "dartDevToolsScreen", "_CpuProfileTimeline", "resolvedUrl"),
	Read:       read,
}

func hasAnyString(words ...string) func(head []byte) bool {
	return func(head []byte) bool {
		head, _, _ = transform.Bytes(asUTF8(), head)
		return bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) &&
			slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(head, []byte(`"`+word+`"`)) })
	}
}

func asUTF8() transform.Transformer { return unicode.BOMOverride(encoding.Nop.NewDecoder()) }

func read(file *ingest.File, options ingest.Options) (*ingest.Recording, error) {
	p := &parser{in: json.NewDecoder(transform.NewReader(file.Reader(), asUTF8())), keepGoing: options.KeepGoing}
	err := p.document()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New(ingest.CutOff)
		p.keepGoing = true
	}
	switch {
	case err != nil && (!p.keepGoing || p.found == nil):
		return nil, fmt.Errorf("offset %#x: %w", p.in.InputOffset(), err)
	case err != nil:
		p.warnings = append(p.warnings, fmt.Sprintf("offset %#x: %v; the samples before it were read", p.in.InputOffset(), err))
	case p.refusal != "":
		return nil, fmt.Errorf("the VM service answered with an error, not with samples: %q", p.refusal)
	case p.found == nil:
		return nil, errors.New("holds no CPU profile; save the answer to getCpuSamples, or export from DevTools' CPU Profiler screen")
	}
	recording, err := p.found.recording(options.KeepGoing)
	if err != nil {
		return nil, err
	}
	recording.Warnings = append(p.warnings, recording.Warnings...)
	return recording, nil
}
