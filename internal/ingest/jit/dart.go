package jit

import (
	"strings"
	"time"

	"github.com/stackmend/stackmend/codeindex"
)

// dart is the Dart VM. It joins library, class and function with underscores, writes "::" for no
// class, puts the library's key after each private name, and marks optimized code with a star:
// "*dart.core__StringBase@0150898_split". An AOT snapshot would call that "_StringBase.split".
var dart = runtime{
	recognizes: func(name string) bool {
		name = strings.TrimPrefix(name, "*")
		return name == "JumpToFrame" || strings.HasPrefix(name, "::_") || strings.HasPrefix(name, "dart.core_")
	},
	undecorate: func(code *codeindex.Code) {
		// The line tables point into files of the compiler's comments.
		code.Lines = nil
		name, isOptimized := strings.CutPrefix(dropPrivateKeys(code.Name), "*")
		function, isFunction := dartFunction(name)
		function = strings.ReplaceAll(function, "_<anonymous closure>", ".<anonymous closure>")
		switch {
		case isOptimized:
			code.Name, code.Tier = function, "optimized"
		case isFunction:
			code.Name, code.Tier = function, "unoptimized"
		default:
			code.Name, code.Tier = function, "stub"
		}
		// To deoptimize a frame, the VM puts these in place of a return address.
		if name == "DeoptimizeLazyFromReturn" || name == "DeoptimizeLazyFromThrow" {
			code.Kind = codeindex.Trampoline
		}
	},
	lateness: dartLateness,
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

func dropPrivateKeys(name string) string {
	parts := strings.Split(name, "@")
	for i := 1; i < len(parts); i++ {
		parts[i] = strings.TrimLeft(parts[i], "0123456789")
	}
	return strings.Join(parts, "")
}

// dartFunction drops the library from a function's name, and puts a dot after the class. Names can
// hold underscores too, so it relies on libraries being in lower case, and classes not.
func dartFunction(name string) (function string, ok bool) {
	if _, class, ok := strings.Cut(name, "' Class: "); ok {
		return "Allocate " + class, false
	}
	if _, function, ok := strings.Cut(name, "::_"); ok {
		return function, true
	}
	capital := strings.IndexFunc(name, func(r rune) bool { return 'A' <= r && r <= 'Z' || r == '$' })
	if capital < 0 {
		return name, false
	}
	class := len(strings.TrimRight(name[:capital], "_"))
	if class == capital && class > 0 {
		return name, strings.Contains(name, "_")
	} else if class > 0 {
		class++
	}
	// In the name of a mixin application, an underscore after "&" begins a private name.
	for end := capital + 1; end < len(name)-1; end++ {
		if name[end] == '_' && name[end-1] != '&' {
			// A constructor's own name begins with the class and a dot.
			prefix := name[class:end] + "."
			return strings.TrimSuffix(prefix+strings.TrimPrefix(name[end+1:], prefix), "."), true
		}
	}
	return name, false
}
