package fixups_test

import (
	"strings"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
)

const threads = `
f: { work call:f } ret
main: { call:f } ret
start_thread: { call:f } ret
_start: call:main
runtime.goexit: work work
_Z4loopv: { call:f } ret
leaf: work ret
`

func TestRoots(t *testing.T) {
	cut := func(_ *program, s *samples.Sample) { s.ChainIsCut = true }
	tests := []struct {
		name, chain, roots string
		change             func(*program, *samples.Sample)
		want               string
	}{
		{name: "junk beyond the root", chain: "f@work start_thread@call:f f@call:f", want: "f start_thread"},
		{name: "the innermost root", chain: "f@work start_thread@call:f _start@call:main", want: "f start_thread"},
		{name: "a root whose call is its last instruction", chain: "main@call:f _start@call:main f@call:f", want: "main _start"},
		{
			name: "VM code of the same name", chain: "f@work start_thread@call:f f@call:f", want: "f start_thread f",
			change: func(p *program, _ *samples.Sample) { p.code("start_thread").Kind = codeindex.VM },
		},
		{
			name: "stale code", chain: "f@work start_thread@call:f f@call:f", want: "f [stale] start_thread f",
			change: func(p *program, _ *samples.Sample) { p.code("start_thread").Life.Until = -1 },
		},
		{name: "a root by its linker's name", roots: "_Z4loopv", chain: "f@work _Z4loopv@call:f main@call:f", want: "f loop"},
		{name: "a root by its displayed name", roots: "loop", chain: "f@work _Z4loopv@call:f main@call:f", want: "f loop"},
		{name: "callers in no code", chain: "f@work 0x777 f@call:f 0x777 0x888", want: "f [unknown] f"},
		{
			name: "callers in no code, with no mappings known", chain: "f@work 0x777", want: "f [unknown]",
			change: func(p *program, _ *samples.Sample) { p.log.Mappings = nil },
		},
		{name: "no root is no sign of a cut", chain: "f@work f@call:f", want: "f f"},
		{name: "the chain ends in a function with no frame", chain: "leaf@work", want: "leaf [truncated]"},
		{name: "depth limit", chain: "f@work f@call:f", change: cut, want: "f f [truncated]"},
		{name: "depth limit behind junk", chain: "f@work 0x777", change: cut, want: "f [truncated]"},
		{name: "depth limit at a root", chain: "f@work start_thread@call:f", change: cut, want: "f start_thread"},
		{name: "depth limit beyond main", chain: "f@work main@call:f f@call:f", change: cut, want: "f main f"},
		{name: "a goroutine's start", chain: "f@work runtime.goexit@work", want: "f runtime.goexit"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			p := assemble(samples.AMD64, threads)
			s := p.sample(test.chain)
			if test.change != nil {
				test.change(p, &s)
			}
			p.run(t, "[symbolize, root-truncation: {roots: ["+test.roots+"]}]", s).expect(t, test.want, "")
		})
	}
}

func TestGoexitFollowsNoCallAndIsNoJunk(t *testing.T) {
	p := assemble(samples.AMD64, threads)
	p.run(t, "", p.sample("f@push runtime.goexit@work"), p.sample("f@work runtime.goexit@work")).expect(t, "f f runtime.goexit", "")
}

// starts has the first functions of threads in several runtimes.
const starts = threads + `runtime.mstart: { call:f } ret
libc_start_main_stage2: { call:main } ret
_ZL15__pthread_startPv.__uniq.67: { call:f } ret
_ZN4dartL11ThreadStartEPv: { call:f } ret
_ZN7CorUnix10CPalThread11ThreadEntryEPv: { call:f } ret
pythread_wrapper: { call:f } ret
kthread: { call:f } ret
do_syscall_64: { call:f } ret
`

func TestEndsOfKernelChains(t *testing.T) {
	inKernel := func(_ *program, s *samples.Sample) {
		for i := range s.Chain {
			s.Chain[i].Mode = samples.Kernel
		}
	}
	tests := []struct {
		name, chain string
		change      func(*program, *samples.Sample)
		// want is how the last frame is checked, or why a placeholder stands there.
		want string
	}{
		{name: "main", chain: "f@work main@call:f", want: "checked"},
		{name: "glibc", chain: "f@work start_thread@call:f f@call:f", want: "checked"},
		{name: "musl", chain: "main@call:f libc_start_main_stage2@call:main", want: "checked"},
		{name: "bionic", chain: "f@work _ZL15__pthread_startPv.__uniq.67@call:f", want: "checked"},
		{name: "Go's scheduler", chain: "f@work runtime.mstart@call:f", want: "checked"},
		{name: "Dart", chain: "f@work _ZN4dartL11ThreadStartEPv@call:f", want: "checked"},
		{name: ".NET", chain: "f@work _ZN7CorUnix10CPalThread11ThreadEntryEPv@call:f", want: "checked"},
		{name: "CPython", chain: "f@work pythread_wrapper@call:f", want: "checked"},
		{name: "a kernel thread", chain: "f@work kthread@call:f", change: inKernel, want: "checked"},
		{name: "a system call with no user frames", chain: "f@work do_syscall_64@call:f", change: inKernel, want: "no-thread-start"},
		{name: "in mid-air", chain: "f@work f@call:f", want: "no-thread-start"},
		{name: "in a function with no frame record", chain: "leaf@work", want: "no-frame-pointer"},
		{
			name: "in code that only a perf map names", chain: "f@work f@call:f", want: "no-code-bytes",
			change: func(p *program, _ *samples.Sample) { p.code("f").Bytes = nil },
		},
		{
			name: "a script's own main", chain: "f@work main@call:f", want: "no-thread-start",
			change: func(p *program, _ *samples.Sample) { p.code("main").Kind = codeindex.VM },
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			p := assemble(samples.AMD64, starts)
			p.byKernel = true
			s := p.sample(test.chain)
			if test.change != nil {
				test.change(p, &s)
			}
			r := p.run(t, "[symbolize, root-truncation]", s)
			if !strings.HasSuffix(r.checks, test.want) || strings.HasSuffix(r.stack, samples.Truncated) == (test.want == "checked") {
				t.Errorf("%s: %s, want %s at the end", r.stack, r.checks, test.want)
			}
		})
	}
}
