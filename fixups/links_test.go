package fixups_test

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors/visitortest"
)

const withoutEnds = "[missing-caller, symbolize]"

func (p *program) samples(chains ...string) (all []samples.Sample) {
	for _, chain := range chains {
		all = append(all, p.sample(chain))
	}
	return all
}

func TestEachLinkIsCheckedOrSaysWhyNot(t *testing.T) {
	tests := []struct{ name, options, chain, want string }{
		{"frame records", "", "a@work lonely@call:a main@call:lonely", "checked checked none"},
		{"a caller that was put back", "", "leaf@work main@call:a", "checked checked none"},
		{"a tail call", "", "a@work main@call:thunk", "checked checked none"},
		{"several callers", "", "leaf@work main@call:fork", "none several-callers none"},
		{"no caller fits", "", "other@work main@call:a", "none hidden-caller none"},
		{"half of the way", "", "leaf@work main@call:either", "checked none several-callers none"},
		{"fp in use", "", "library@work main@call:virtual", "none no-frame-pointer none"},
		{"an odd address", "", "a@work 0x777777 main@call:lonely", "none odd-address none"},
		{"a gap with no placeholder", "placeholder: false", "leaf@work main@call:fork", "several-callers none"},
		{"an odd address with no placeholder", "placeholder: false", "a@work 0x777777 main@call:lonely", "odd-address odd-address none"},
	}
	p := assemble(samples.AMD64, shapes)
	for _, test := range tests {
		if r := p.run(t, "[missing-caller: {"+test.options+"}, symbolize]", p.sample(test.chain)); r.checks != test.want {
			t.Errorf("%s: %s is %q, want %q", test.name, r.stack, r.checks, test.want)
		}
	}
}

func TestKernelFramesAreTakenAtTheirWord(t *testing.T) {
	p := assemble(samples.AMD64, shapes)
	s := p.sample("a@work main@call:a")
	s.Chain = append([]samples.Address{{Raw: 1 << 63, Kind: samples.Exact, Mode: samples.Kernel}, {Raw: 1<<63 + 8, Mode: samples.Kernel}}, s.Chain...)
	if r := p.run(t, withoutEnds, s); r.checks != "checked checked checked none" {
		t.Errorf("%s is %q", r.stack, r.checks)
	}
}

// A caller that no sample shows is ruled out only where the leaf runs once for each call.
func TestALoopMayHaveACallerThatIsNeverSampled(t *testing.T) {
	const source = `
main: { call:both call:fork call:table } ret
spin: work again ret
wrapper: push call:spin pop ret
both: { call:spin call:wrapper } ret
fork: maybe jump:a jump:b
a: { work call:spin } ret
b: { work call:spin } ret`
	tests := []struct{ name, chains, want string }{
		{"outside the loop, a wrapper would be sampled", "spin@ret main@call:both", "spin both main"},
		{"a wrapper in between", "spin@work main@call:both", "spin [missing caller] both main"},
		{"outside the loop, a rival would be sampled", "spin@ret main@call:fork,a@work", "spin a fork main"},
		{"a rival", "spin@work main@call:fork,a@work", "spin [missing caller] main"},
		{"outside the loop, at a virtual call", "spin@ret main@call:table,a@work main@call:table", "spin a main"},
		{"a virtual call", "spin@work main@call:table,a@work main@call:table", "spin [missing caller] main"},
	}
	for _, arch := range architectures {
		p := assemble(arch, source)
		for _, test := range tests {
			t.Run(string(arch)+"/"+test.name, func(t *testing.T) {
				p.run(t, "", p.samples(strings.Split(test.chains, ",")...)...).expect(t, test.want, "")
			})
		}
	}
}

func TestAResumedBodyOwnsTheFrameThatTheStubBuilt(t *testing.T) {
	const source = `
main: { call:resume } ret
resume: push setfp work jump:*
leaf: work ret
body: { work call:leaf } ret
other: { work } ret`
	for _, arch := range architectures {
		p := assemble(arch, source)
		all := p.samples("leaf@work main@call:resume", "body@work main@call:resume", "other@work main@call:resume")
		p.run(t, "", all...).expect(t, "leaf body main", "")
	}
}

func TestCodeThatOnlyAPerfMapNames(t *testing.T) {
	const source = `
outer: { call:mid } ret
mid: { work call:tiny } ret
walk: { call:tiny work call:walk } ret
tiny: { work } ret`
	tests := []struct {
		name, chains, want, checks string
		byKernel                   bool
	}{
		{"another callee stands there", "tiny@push outer@call:mid,mid@work outer@call:mid", "tiny [missing caller] outer", "none no-code-bytes none", true},
		{"the only callee", "tiny@work mid@call:tiny outer@call:mid", "tiny mid outer", "no-code-bytes no-code-bytes none", true},
		{
			"the leaf stands there in mid-stack too", "mid@work outer@call:mid,tiny@push outer@call:mid,tiny@work mid@call:tiny outer@call:mid",
			"mid outer", "no-code-bytes none", true,
		},
		{"recursion, before any call", "walk@push walk@call:walk,tiny@work walk@call:tiny walk@call:walk", "walk [missing caller] walk", "none no-code-bytes none", true},
		{"recursion, between two calls", "walk@work walk@call:walk,tiny@work walk@call:tiny walk@call:walk walk@call:walk", "walk walk", "no-code-bytes none", true},
		{"a VM's own samples", "tiny@push outer@call:mid,mid@work outer@call:mid", "tiny outer", "checked none", false},
	}
	p := assemble(samples.AMD64, source)
	for i := range p.log.Code {
		p.log.Code[i].Kind, p.log.Code[i].Bytes = codeindex.VM, nil
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			p.byKernel = test.byKernel
			r := p.run(t, withoutEnds, p.samples(strings.Split(test.chains, ",")...)...)
			r.expect(t, test.want, "")
			if r.checks != test.checks {
				t.Errorf("got %q, want %q", r.checks, test.checks)
			}
		})
	}
}

func TestOnStackReplacementHidesTheCaller(t *testing.T) {
	p := assemble(samples.AMD64, shapes)
	s := p.sample("b@work a@call:leaf main@call:lonely")
	first, replacement := p.code("a"), p.code("b")
	first.Name, replacement.Name, replacement.Tier = "Hot", "Hot", "OptimizedTier1OSR"
	p.run(t, "", s).expect(t, "Hot [missing caller] main", "on-stack replacement")
}

func TestAnExceptionsHandlerMayOwnTheSavedFP(t *testing.T) {
	p := assemble(samples.AMD64, shapes+"_Unwind_Resume: { work } ret\ncleanup: { call:_Unwind_Resume } ret\ntry: { call:cleanup } ret")
	p.run(t, withoutEnds, p.sample("_Unwind_Resume@work cleanup@call:_Unwind_Resume main@call:*")).expect(t, "_Unwind_Resume cleanup [missing caller] main", "")
	p.run(t, withoutEnds, p.sample("_Unwind_Resume@work cleanup@call:_Unwind_Resume try@call:cleanup")).expect(t, "_Unwind_Resume cleanup try", "")
}

func TestASampleIsReportedOnceWhateverTheOrderOfSources(t *testing.T) {
	p := assemble(samples.AMD64, shapes)
	p.code("leaf").Bytes = nil
	s := p.sample("leaf@work main@call:a")
	s.Has = samples.HasMarker
	for _, sources := range []string{"[marker, call-site]", "[call-site, marker]"} {
		lines := strings.Split(p.run(t, "[missing-caller: {sources: "+sources+"}]", s).reported, "\n")
		lines = slices.DeleteFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "frame state unknown") })
		if len(lines) != 1 {
			t.Errorf("%s: reported %q", sources, lines)
		}
	}
}

func TestALinkThatTheCallContradictsIsMarked(t *testing.T) {
	const chain = "[missing-caller, symbolize]"
	dir := t.TempDir()
	source, app := filepath.Join(dir, "app.c"), filepath.Join(dir, "app")
	// After a longjmp has begun, a frame can return to a call that never entered it. So does stray here.
	text := `
__attribute__((noinline)) void callee(void) { __asm__ volatile(""); }
__attribute__((noinline)) void caller(void) { callee(); __asm__ volatile("afterCall: nop"); }
__attribute__((noinline)) void stray(void) { callee(); __asm__ volatile("inStray: nop"); }
int main(void) { caller(); stray(); }`
	if err := os.WriteFile(source, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		testenv.Lacks(t, "Linux on x86-64")
	}
	testenv.Run(t, "gcc", "-O0", "-no-pie", "-o", app, source)
	const base = 0x400000
	addressOf := func(label string) uint64 {
		for line := range strings.Lines(testenv.Run(t, "nm", app)) {
			if fields := strings.Fields(line); fields[len(fields)-1] == label {
				address, _ := strconv.ParseUint(fields[0], 16, 64)
				return address
			}
		}
		t.Fatalf("no label %s", label)
		return 0
	}
	log := &codeindex.Log{Mappings: []codeindex.Mapping{{Path: app, Start: base, Size: 0x2000, PID: codeindex.EveryProcess, Life: codeindex.Always}}}
	sample := samples.Sample{Chain: []samples.Address{{Raw: addressOf("inStray"), Kind: samples.Exact}, {Raw: addressOf("afterCall")}}}
	if got, want := visitortest.RunSample(t, chain, log, sample), "stray [missing caller] caller"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
