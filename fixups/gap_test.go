package fixups_test

import (
	"fmt"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
)

// shapes has a function for each way in which a call can lead to a frameless one.
const shapes = `
main: { call:a call:lonely call:either call:mixed call:split call:thunk call:fork call:wrapped call:both call:virtual call:sorter call:deep call:leaf call:relay call:passer call:twice call:compiler call:* work } ret
leaf: work ret
other: work ret
a: { work call:leaf } ret
b: { work call:leaf } ret
c: { work call:other } ret
thunk: work jump:a
fork: maybe jump:a maybe jump:b jump:c
wrapped: { call:wrapper } ret
wrapper: push work call:leaf pop ret
both: { call:leaf call:wrapper } ret
virtual: { work call:* } ret
dispatcher: { work call:* } ret
sorter: { call:library } ret
library: push call:* clobber work call:a pop ret
deep: { call:deep } ret
compiler: { work call:* } jump:*
mixed: { call:* call:library } ret
top: { call:sorter } ret
split: { call:leaf maybe jump:cold } ret
cold: useframe call:leaf jump:split
either: maybe jump:wrapped jump:rewrapped
rewrapped: { call:wrapper } ret
lonely: { call:a } ret
relay: work jump:thunk
hop: work jump:leaf
passer: { call:hop } ret
twice: { call:hop call:leaf } ret
script: { call:Builtins_Call_Any } ret
Builtins_Call_Any: work jump:a
`

func TestCallSite(t *testing.T) {
	tests := []struct {
		name, chain, want string
		// others are the input's other samples.
		others   []string
		reported string
	}{
		{name: "frameless leaf", chain: "leaf@work main@call:a", want: "leaf a main", reported: "calls 0x4000"},
		{name: "function with its frame", chain: "a@work main@call:a", want: "a main"},
		{name: "first instruction", chain: "a@push main@call:lonely", want: "a lonely main"},
		{name: "after the push", chain: "a@setfp main@call:lonely", want: "a lonely main"},
		{name: "on the return", chain: "a@ret main@call:lonely", want: "a lonely main"},
		{name: "recursion in the prologue", chain: "deep@push main@call:deep", want: "deep deep main"},
		{name: "tail jump", chain: "leaf@work main@call:thunk", want: "leaf a thunk main"},
		{name: "one of the tail jumps leads to the leaf", chain: "other@work main@call:fork", want: "other c fork main"},
		{name: "two tail jumps lead to the leaf", chain: "leaf@work main@call:fork", want: "leaf [missing caller] main", reported: "several callers"},
		{name: "only one of the two ever runs", chain: "leaf@work main@call:fork", others: []string{"b@work"}, want: "leaf b fork main"},
		{name: "frameless function in between", chain: "leaf@work main@call:wrapped", want: "leaf wrapper wrapped main"},
		{name: "two callers that agree on the last step", chain: "leaf@work main@call:either", want: "leaf wrapper [missing caller] main"},
		{name: "two ways down", chain: "leaf@work main@call:both", others: []string{"wrapper@work"}, want: "leaf [missing caller] both main"},
		{name: "the second way is never taken", chain: "leaf@work main@call:both", want: "leaf both main"},
		{name: "the callee cannot lead to the leaf", chain: "other@work main@call:a", want: "other [missing caller] main", reported: "no callee"},
		{name: "the chain is right already", chain: "leaf@work main@call:leaf", want: "leaf main", reported: "already has the caller"},
		{name: "the leaf was called indirectly", chain: "leaf@work main@call:virtual", want: "leaf virtual main"},
		{name: "indirect call, nothing seen", chain: "leaf@work main@call:*", want: "leaf [missing caller] main", reported: "is indirect"},
		{name: "indirect call, one callee seen", chain: "leaf@work main@call:*", others: []string{"b@work main@call:*"}, want: "leaf b main"},
		{name: "a frameless sample shows no callee", chain: "leaf@work main@call:*", others: []string{"b@push main@call:*"}, want: "leaf [missing caller] main"},
		{
			name: "indirect call, one of the callees names the leaf", chain: "leaf@work main@call:*", want: "leaf b main",
			others: []string{"b@work main@call:*", "c@work main@call:*", "virtual@work main@call:*"},
		},
		{
			name: "indirect call, two callees name the leaf", chain: "leaf@work main@call:*", want: "leaf [missing caller] main",
			others: []string{"a@work main@call:*", "b@work main@call:*"},
		},
		{
			name: "two callees call indirectly", chain: "a@push main@call:*", want: "a [missing caller] main",
			others: []string{"virtual@work main@call:*", "dispatcher@work main@call:*"},
		},
		{
			name: "only one of them was seen to call the function", chain: "a@push main@call:*", want: "a virtual main",
			others: []string{"a@work virtual@call:* main@call:*", "dispatcher@work main@call:*"},
		},
		{
			name: "a stub that passes calls on is no rival", chain: "leaf@work main@call:*", want: "leaf virtual main",
			others: []string{"compiler@work main@call:*", "virtual@work main@call:*"},
		},
		{name: "an indirect call in between", chain: "other@work main@call:mixed", others: []string{"library@push"}, want: "other [missing caller] mixed main"},
		{name: "a cold part is no rival", chain: "leaf@work main@call:split", want: "leaf split main"},
		{name: "a function that may use fp, and was seen not to", chain: "a@push main@call:sorter", others: []string{"library@work main@call:sorter"}, want: "a library sorter main"},
		{name: "gap in mid-stack", chain: "b@work library@call:* main@call:sorter", want: "b library sorter main"},
		{name: "two gaps", chain: "leaf@work library@call:* main@call:sorter", others: []string{"b@work library@call:*"}, want: "leaf b library sorter main"},

		{name: "fp in use, no callers", chain: "library@work", want: "library [truncated]"},
		{name: "fp in use, junk in no code", chain: "library@work 0x777777 a@call:leaf", want: "library [truncated]", reported: "cut the chain"},
		{name: "fp in use, junk that follows no call", chain: "library@work a@work", want: "library [truncated]", reported: "follows no call"},
		{name: "fp in use, but the code links the two", chain: "library@work top@call:sorter", want: "library sorter top"},
		{name: "fp in use, and only an indirect call links the two", chain: "library@work main@call:virtual", want: "library [missing caller] main"},
		{name: "fp in use, unrelated return address", chain: "library@work a@call:leaf", want: "library [missing caller] a [truncated]"},
		{name: "junk further up a doubted chain", chain: "library@work a@call:leaf b@work", want: "library [missing caller] a [truncated]"},
		{name: "fp in use in mid-stack", chain: "a@work library@call:a 0x777777", want: "a library [truncated]"},
		{name: "the caller had clobbered fp", chain: "leaf@work 0x777777", want: "leaf [truncated]"},
		{name: "the caller's fp led to a function pointer", chain: "leaf@work a@work", want: "leaf [truncated]"},
		{name: "an odd address in a whole chain", chain: "leaf@work a@work main@call:a", want: "leaf [missing caller] main", reported: "dropped an address"},
		{name: "junk in a trampoline's record", chain: "a@work 0x777777 0 virtual@call:* main@call:virtual", want: "a [missing caller] virtual main"},
		{name: "junk before the trampoline's own caller", chain: "a@work 0x777777 lonely@call:a main@call:lonely", want: "a lonely main"},
		{name: "two sound frames behind the junk", chain: "b@work 0x777777 lonely@call:a top@call:sorter", want: "b [missing caller] lonely top"},

		{name: "tail call", chain: "a@work main@call:thunk", want: "a thunk main", reported: "made a tail call"},
		{name: "V8's dispatcher stays out", chain: "a@work script@call:Builtins_Call_Any", want: "a script"},
		{name: "two tail calls", chain: "a@work main@call:relay", want: "a thunk relay main"},
		{name: "a JIT's stub that jumps through a pointer", chain: "c@work main@call:compiler", want: "c main"},
		{name: "tail call to a frameless leaf", chain: "leaf@work main@call:passer", want: "leaf hop passer main"},
		{name: "the leaf is called with and without a tail call", chain: "leaf@work main@call:twice", want: "leaf twice main"},
		{name: "a cold part makes no tail call", chain: "b@work cold@call:leaf main@call:split", want: "b cold main"},
	}
	for _, arch := range architectures {
		p := assemble(arch, shapes)
		for _, test := range tests {
			t.Run(string(arch)+"/"+test.name, func(t *testing.T) {
				all := []samples.Sample{p.sample(test.chain)}
				for _, other := range test.others {
					all = append(all, p.sample(other))
				}
				p.run(t, "", all...).expect(t, test.want, test.reported)
			})
		}
	}
}

func TestGapsByKindOfFrame(t *testing.T) {
	inKernel := []samples.Address{{Raw: 1 << 63, Kind: samples.Exact, Mode: samples.Kernel}, {Raw: 1<<63 + 8, Mode: samples.Kernel}}
	tests := []struct {
		name           string
		change         func(*program, *samples.Sample)
		want, reported string
	}{
		{"under a system call", func(_ *program, s *samples.Sample) { s.Chain = append(inKernel, s.Chain...) }, "[unknown] [unknown] leaf a main", ""},
		{"a sampler that needs no frame pointers", func(_ *program, s *samples.Sample) { s.Chain[1].Kind = samples.InCall; s.Chain[1].Raw-- }, "leaf main", ""},
		{"no bytes of the leaf", func(p *program, _ *samples.Sample) { p.code("leaf").Bytes = nil }, "leaf main", "the code is not at hand"},
		{"no bytes of the call", func(p *program, _ *samples.Sample) { p.code("main").Bytes = nil }, "leaf [missing caller] main", ""},
		{"the callee was freed", func(p *program, _ *samples.Sample) { p.code("a").Life.Until = -5 }, "leaf [missing caller] main", "was not live"},
		{"the leaf was freed", func(p *program, _ *samples.Sample) { p.code("leaf").Life.Until = -5 }, "[collected] main", ""},
		{"a VM has rewritten the return address", func(p *program, s *samples.Sample) {
			p.code("main").Kind, s.Chain[1].Raw = codeindex.VM, p.after("main@work")
		}, "leaf [missing caller] main", ""},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			p := assemble(samples.AMD64, shapes)
			s := p.sample("leaf@work main@call:a")
			test.change(p, &s)
			p.run(t, "", s).expect(t, test.want, test.reported)
		})
	}
}

func TestVersionsOfOneFunctionAreOneCaller(t *testing.T) {
	p := assemble(samples.AMD64, shapes)
	old, young := p.code("a"), p.code("b")
	old.Name, young.Name, young.Life.From = "f", "f", 100
	for _, time := range []int64{50, 150} {
		s, other := p.sample("leaf@work main@call:*"), p.sample("b@work main@call:*")
		s.Time, other.Time = time, 100
		p.run(t, "", s, other, p.sample("a@work main@call:*")).expect(t, "leaf f main", "")
	}
}

func TestCrowdedCallTellsNothing(t *testing.T) {
	source := shapes
	chains := []string{"leaf@work main@call:*", "a@work main@call:*"}
	for i := range 130 {
		source += fmt.Sprintf("f%d: { work } ret\n", i)
		chains = append(chains, fmt.Sprintf("f%d@work main@call:*", i))
	}
	p := assemble(samples.AMD64, source)
	var all []samples.Sample
	for _, chain := range chains {
		all = append(all, p.sample(chain))
	}
	p.run(t, "", all...).expect(t, "leaf [missing caller] main", "several callers")
}

func TestSameChainShowsAnotherCalleeOnceTheAddressIsReused(t *testing.T) {
	p := assemble(samples.AMD64, shapes)
	successor := *p.code("a")
	successor.Name, successor.Life.From = "successor", 100
	p.code("a").Bytes = p.code("virtual").Bytes
	p.log.Code = append(p.log.Code, successor)
	s, before, after := p.sample("leaf@work main@call:*"), p.sample("a@work main@call:*"), p.sample("a@work main@call:*")
	s.Time, after.Time = 200, 200
	p.run(t, "", s, before, after).expect(t, "leaf successor main", "")
}

func TestSignalHidesTheInterruptedFunction(t *testing.T) {
	p := assemble(samples.AMD64, shapes+"__restore_rt: sigreturn")
	s := p.sample("b@work 0 main@call:a")
	s.Chain[1].Raw = p.code("__restore_rt").Start
	p.run(t, "", s).expect(t, "b __restore_rt [missing caller] main", "a signal interrupted")
}

func TestMissingCallerOptions(t *testing.T) {
	tests := []struct{ options, chain, want, origins string }{
		{"{}", "leaf@work main@call:a", "leaf b main", "sampled marker sampled"},
		{"{sources: [call-site, marker]}", "leaf@work main@call:a", "leaf a main", "sampled call-site sampled"},
		{"{sources: [call-site, marker]}", "leaf@work main@call:*", "leaf b main", "sampled marker sampled"},
		{"{sources: []}", "leaf@work main@call:a", "leaf [missing caller] main", "sampled gap sampled"},
		{"{sources: [call-site], placeholder: false}", "leaf@work main@call:*", "leaf main", "sampled sampled"},
	}
	p := assemble(samples.AMD64, shapes)
	p.code("leaf").Kind, p.code("b").Kind = codeindex.VM, codeindex.VM
	for _, test := range tests {
		t.Run(test.options, func(t *testing.T) {
			s := p.sample(test.chain)
			s.Has, s.SP, s.FP, s.Marker = samples.HasSP|samples.HasFP|samples.HasMarker, 8, 32, p.code("b").Start
			r := p.run(t, "[missing-caller: "+test.options+", symbolize]", s)
			r.expect(t, test.want, "")
			if r.origins != test.origins {
				t.Errorf("origins %q, want %q", r.origins, test.origins)
			}
		})
	}
}
