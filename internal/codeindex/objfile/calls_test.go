package objfile_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
)

// afterBranches returns the addresses of the instructions that follow a function's calls and jumps,
// by the target's name, as objdump shows them.
func (w workshop) afterBranches(binary, function string) map[string]uint64 {
	after := map[string]uint64{}
	for line := range strings.Lines(w.run("objdump --insn-width=16 --disassemble=" + function + " @" + binary)) {
		columns := strings.Split(line, "\t")
		_, target, isBranch := strings.Cut(line, " <")
		if isBranch && len(columns) == 3 {
			address, err := strconv.ParseUint(strings.Trim(columns[0], " :"), 16, 64)
			must(w, err)
			after[strings.TrimSuffix(target, ">\n")] = address + uint64(len(strings.Fields(columns[1])))
		}
	}
	return after
}

func TestCallSitesFromADebugFileAlone(t *testing.T) {
	const jumpSize = 5
	for _, compiler := range []string{"gcc -gdwarf-5", "gcc -gdwarf-4", "clang -gdwarf-5", "clang -gdwarf-4"} {
		t.Run(compiler, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			w.run(compiler+" -O2 -Wl,--build-id -o @program testdata/relay.c"+strings.TrimPrefix(tally, " -O2 -g"),
				"objcopy --only-keep-debug @program @dir/debug")
			file := open(t, objfile.Search{DebugDirs: []string{w.path("dir")}}, objfile.Ref{Path: "/gone", BuildID: w.buildID("program")})
			sites, complete := file.CallSites(w.symbol("program", "relay").Value + 1)
			var got, want []string
			for _, s := range sites {
				got = append(got, fmt.Sprintf("%s %x tail=%t to %x", s.Callee, cmp.Or(s.Return, s.PC+jumpSize), s.Tail, s.Target))
			}
			after := w.afterBranches("program", "relay")
			for callee, tail := range map[string]bool{"near": false, "tally": true} {
				// objdump may show tally under its alias.
				end := cmp.Or(after[callee], after["__tally_internal"])
				want = append(want, fmt.Sprintf("%s %x tail=%t to %x", callee, end, tail, w.symbol("program", callee).Value))
			}
			slices.Sort(got)
			slices.Sort(want)
			if !slices.Equal(got, want) || !complete {
				t.Errorf("got %q, complete: %t; want %q", got, complete, want)
			}
		})
	}
}
