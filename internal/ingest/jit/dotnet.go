package jit

import (
	"strings"

	"github.com/stackmend/stackmend/codeindex"
)

// dotNet is CoreCLR. It puts the tier after a method's signature, as in
// "void [App] App.Program::Main(string[])[QuickJitted]".
var dotNet = runtime{
	recognizes: func(name string) bool {
		return strings.Contains(name, " [System.Private.CoreLib] ")
	},
	undecorate: func(code *codeindex.Code) {
		if end := strings.LastIndex(code.Name, ")["); end >= 0 && strings.HasSuffix(code.Name, "]") {
			code.Name, code.Tier = code.Name[:end+1], code.Name[end+2:len(code.Name)-1]
		}
	},
}
