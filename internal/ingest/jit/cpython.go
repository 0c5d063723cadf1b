package jit

import (
	"bytes"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/codeindex"
)

// cPython is the Python interpreter. It calls each function through a trampoline of its own, which
// it names as in "py::Parser.parse:/app/x.py". The name is the function's qualified one.
var cPython = runtime{
	recognizes: func(name string) bool { return strings.HasPrefix(name, "py::") },
	undecorate: func(code *codeindex.Code) {
		if rest, ok := strings.CutPrefix(code.Name, "py::"); ok {
			code.Name, code.File, _ = strings.Cut(rest, ":")
			code.Tier = "interpreted"
		}
	},
	amend: dropSaltedBytes,
}

// dropSaltedBytes drops code bytes that are not the real ones. All trampolines are copies of one,
// but CPython 3.15 writes other bytes for each, so that perf gives each a build id of its own.
func dropSaltedBytes(code []codeindex.Code) {
	differs := func(c codeindex.Code) bool { return !bytes.Equal(c.Bytes, code[0].Bytes) }
	if len(code) == 1 || slices.ContainsFunc(code, differs) {
		for i := range code {
			code[i].Bytes = nil
		}
	}
}
