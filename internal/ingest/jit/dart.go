package jit

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/dartname"
)

// dart is the Dart VM. It marks optimized code with a star: "*dart.core__StringBase@0150898_split".
var dart = runtime{
	recognizes: func(name string) bool {
		name = strings.TrimPrefix(name, "*")
		return name == "JumpToFrame" || strings.HasPrefix(name, "::_") || strings.HasPrefix(name, "dart.core_")
	},
	undecorate: func(code *codeindex.Code) {
		code.Tier = "unoptimized"
		if name, isOptimized := strings.CutPrefix(code.Name, "*"); isOptimized {
			code.Name, code.Tier = name, "optimized"
		}
		// To deoptimize a frame, the VM puts these in place of a return address.
		if code.Name == "DeoptimizeLazyFromReturn" || code.Name == "DeoptimizeLazyFromThrow" {
			code.Kind = codeindex.Trampoline
		}
	},
	amend:    nameDartCode,
	lateness: dartLateness,
}

// isDartComments recognizes the files of the compiler's comments, into which the VM's line tables point.
func isDartComments(file []byte) bool { return bytes.HasSuffix(file, []byte(".cmts")) }

// nameDartCode works on a whole file, because it takes the other names to find the parts of one.
func nameDartCode(loads []codeindex.Code) {
	announced := make([]dartname.Load, len(loads))
	for i := range loads {
		announced[i] = dartname.Load{Name: loads[i].Name, Code: loads[i].Bytes}
	}
	names := dartname.NewJIT(announced)
	for i := range loads {
		code := &loads[i]
		code.SystemName = cmp.Or(code.SystemName, code.Name)
		code.Name = cmp.Or(names.Name(code.Name), code.Name)
		if dartname.IsStub(code.Name) {
			code.Tier = "stub"
		}
	}
}

// dartLateness allows for the background compiler, which installs code, lets the program go on,
// and announces the code only when it gets the processor again. On a busy machine that takes long,
// but the compiler cannot have begun before the function had unoptimized code.
func dartLateness(loads []codeindex.Code) []time.Duration {
	const most = 500 * time.Millisecond
	lateness := make([]time.Duration, len(loads))
	unoptimizedAt := map[string]int64{}
	for i, code := range loads {
		lateness[i] = preemption
		if code.Tier == "optimized" {
			lateness[i] = min(max(time.Duration(code.Life.From-unoptimizedAt[code.Name]), preemption), most)
		} else {
			unoptimizedAt[code.Name] = code.Life.From
		}
	}
	return lateness
}
