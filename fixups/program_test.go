package fixups_test

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/visitors/chain"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
	"github.com/stackmend/stackmend/visitors/visitortest"
)

// instructions are the encodings of the tests' assembly language. Beside them are call:NAME and
// jump:NAME. "again" makes a loop of the "work" before it.
var instructions = map[samples.Arch]map[string]string{
	samples.AMD64: {
		"push": "\x55", "setfp": "\x48\x89\xe5", "pop": "\x5d", "ret": "\xc3", "work": "\x31\xc0",
		"clobber": "\x31\xed", "call:*": "\xff\xd0", "jump:*": "\xff\xe0", "maybe": "\x74\x05",
		"realign": "\x48\x83\xe4\xe0", "useframe": "\x48\x8b\x45\xf8", "again": "\x75\xfc", "call:table": "\xff\x50\x10",
		"sigreturn": "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05",
	},
	samples.ARM64: {
		"push": "\xfd\x7b\xbf\xa9", "setfp": "\xfd\x03\x00\x91", "pop": "\xfd\x7b\xc1\xa8", "ret": "\xc0\x03\x5f\xd6",
		"work": "\x00\x00\x80\xd2", "clobber": "\x1d\x00\x80\xd2", "call:*": "\x00\x00\x3f\xd6", "jump:*": "\x00\x00\x1f\xd6",
		"maybe": "\x40\x00\x00\x54", "useframe": "\xa0\x83\x5f\xf8",
		"again": "\xe1\xff\xff\x54", "call:table": "\x00\x08\x40\xf9\x00\x00\x3f\xd6", "sign": "\x3f\x23\x03\xd5", "auth": "\xbf\x23\x03\xd5",
	},
}

var architectures = []samples.Arch{samples.AMD64, samples.ARM64}

// program is some functions, as code objects with bytes in a process whose mappings are known.
type program struct {
	arch samples.Arch
	log  codeindex.Log
	// byKernel makes the samples a perf recording's, and not a VM's own.
	byKernel bool
	// spans gives the bounds of each "function@instruction", the first of its kind there.
	spans map[string][2]uint64
}

// assemble reads lines such as "f: { call:g } ret", where the braces build a frame and pop it.
func assemble(arch samples.Arch, source string) *program {
	const spacing = 0x1000
	p := &program{arch: arch, spans: map[string][2]uint64{}}
	p.log.Mappings = []codeindex.Mapping{{Path: "//anon", Start: 1 << 30, Size: spacing, PID: codeindex.EveryProcess, Life: codeindex.Always}}
	lines := strings.Split(strings.TrimSpace(strings.NewReplacer("{", "push setfp", "}", "pop").Replace(source)), "\n")
	startOf := func(name string) uint64 {
		return spacing * uint64(1+slices.IndexFunc(lines, func(l string) bool { return strings.Fields(l)[0] == name+":" }))
	}
	for _, line := range lines {
		words := strings.Fields(line)
		name := strings.TrimSuffix(words[0], ":")
		code := codeindex.Code{Name: name, Start: startOf(name), Kind: codeindex.Native, PID: codeindex.EveryProcess, Life: codeindex.Always}
		for _, word := range words[1:] {
			at := code.Start + uint64(len(code.Bytes))
			if bytes, ok := instructions[arch][word]; ok {
				code.Bytes = append(code.Bytes, bytes...)
			} else {
				op, target, _ := strings.Cut(word, ":")
				code.Bytes = p.appendTransfer(code.Bytes, op, uint32(startOf(target)-at))
			}
			if _, taken := p.spans[name+"@"+word]; !taken {
				p.spans[name+"@"+word] = [2]uint64{at, code.Start + uint64(len(code.Bytes))}
			}
		}
		code.Size = uint64(len(code.Bytes))
		p.log.Code = append(p.log.Code, code)
	}
	return p
}

func (p *program) appendTransfer(code []byte, op string, distance uint32) []byte {
	if p.arch == samples.ARM64 {
		return binary.LittleEndian.AppendUint32(code, map[string]uint32{"call": 0x94 << 24, "jump": 0x14 << 24}[op]|distance/4&(1<<26-1))
	}
	return binary.LittleEndian.AppendUint32(append(code, map[string]byte{"call": 0xe8, "jump": 0xe9}[op]), distance-5)
}

func (p *program) code(name string) *codeindex.Code {
	return &p.log.Code[slices.IndexFunc(p.log.Code, func(c codeindex.Code) bool { return c.Name == name })]
}

// after returns a number, or the address after a "function@instruction".
func (p *program) after(place string) uint64 {
	if n, err := strconv.ParseUint(place, 0, 64); err == nil {
		return n
	}
	span, ok := p.spans[place]
	if !ok {
		panic("no such instruction: " + place)
	}
	return span[1]
}

// sample has its pc at the first of some instructions, and returns to behind the others.
func (p *program) sample(chain string) samples.Sample {
	places := strings.Fields(chain)
	s := samples.Sample{Chain: []samples.Address{{Raw: p.spans[places[0]][0], Kind: samples.Exact}}}
	for _, place := range places[1:] {
		s.Chain = append(s.Chain, samples.Address{Raw: p.after(place)})
	}
	return s
}

// result is what became of a sample.
type result struct {
	stack, origins string
	// checks has a word for each frame: "checked", its doubt, or "none".
	checks string
	// reported is all that the visitors counted and gave as evidence.
	reported string
}

// run passes samples through a chain, or the default one, and returns the first one's result. It
// checks that running each repair twice changes nothing.
func (p *program) run(t *testing.T, chain string, all ...samples.Sample) result {
	t.Helper()
	cfg := config.Default()
	if chain != "" {
		var err error
		cfg, err = config.Parse("chain", []byte("visitors: "+chain))
		if err != nil {
			t.Fatal(err)
		}
	}
	once := p.trace(cfg.Visitors, all)
	var doubled visitors.Chain
	for _, item := range cfg.Visitors {
		doubled = append(doubled, item, item)
	}
	if twice := p.trace(doubled, all); twice.stack != once.stack {
		t.Errorf("a second run turns %q into %q", once.stack, twice.stack)
	}
	return once
}

func (p *program) trace(items visitors.Chain, all []samples.Sample) (r result) {
	library := objfile.NewLibrary(objfile.Search{})
	defer library.Close()
	source := &samples.Source{Arch: p.arch, KernelWalked: p.byKernel, Events: []samples.Event{{Name: "cpu"}}}
	input := &visitors.Input{Source: source, Code: codeindex.New(&p.log, source, library)}
	b := &samples.Batch{Source: source}
	for i := range all {
		b.Append(&all[i])
	}
	run, _ := chain.Start(items, input) // the built-in visitors always start
	run.Gather(b)
	_, traces := run.Trace(&all[0])
	for _, trace := range traces {
		for _, outcome := range trace.Outcomes {
			r.reported += outcome.Text + "\n"
		}
		r.reported += strings.Join(trace.Evidence, "\n") + "\n"
	}
	stack := traces[len(traces)-1].After
	var origins, checks []string
	for _, f := range stack {
		origins = append(origins, f.Origin.String())
		if f.Checked {
			checks = append(checks, "checked")
		} else {
			checks = append(checks, doubtNames[f.Doubt])
		}
	}
	r.checks = strings.Join(checks, " ")
	r.stack, r.origins = visitortest.Text(stack), strings.Join(origins, " ")
	return r
}

func (r result) expect(t *testing.T, stack, reported string) {
	t.Helper()
	if r.stack != stack {
		t.Errorf("got  %s\nwant %s\n%s", r.stack, stack, r.reported)
	}
	if !strings.Contains(r.reported, reported) {
		t.Errorf("no report of %q in\n%s", reported, r.reported)
	}
}

var doubtNames = [...]string{
	"none", "no-binary", "no-code-bytes", "unreadable-code", "no-frame-pointer", "several-callers",
	"hidden-caller", "other-callee", "odd-address", "interrupted", "depth-limit", "end-of-stack-copy", "no-callers",
	"no-thread-start",
}
