package jit

import (
	"strings"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/overlap"
)

// dotNet is CoreCLR. It gives a method's result, assembly, signature and tier, as in
// "instance void [App] Shop.Cart::Add(class Shop.Item,int32)[QuickJitted]". That is shown as
// "Shop.Cart.Add(Shop.Item,int32)" in App.dll. The parameters stay, to tell overloads apart.
var dotNet = runtime{
	recognizes: func(name string) bool {
		_, _, _, isMethod := cutDotNetMethod(name)
		return isMethod || strings.HasPrefix(name, "stub ") && strings.HasSuffix(name, ">")
	},
	undecorate: func(code *codeindex.Code) {
		assembly, method, tier, isMethod := cutDotNetMethod(code.Name)
		if !isMethod {
			code.Name, code.Tier = strings.TrimPrefix(code.Name, "stub "), "stub"
			return
		}
		code.Name, code.Tier = plainDotNetName(method), tier
		// The runtime gives no source file, unless in a line table.
		if len(code.Lines) == 0 {
			code.File = assembly + ".dll"
		}
	},
	amend: emptyFilledBlocks,
}

// cutDotNetMethod takes a method's name apart. Of the names in brackets, only its assembly's stands
// between spaces.
func cutDotNetMethod(name string) (assembly, method, tier string, ok bool) {
	head, _, _ := strings.Cut(name, "::")
	end := strings.LastIndex(head, "] ")
	start := strings.LastIndex(head[:max(end, 0)], " [")
	if start < 0 || len(head) == len(name) {
		return "", "", "", false
	}
	assembly, method = head[start+2:end], name[end+2:]
	if open := strings.LastIndex(method, ")["); open >= 0 && strings.HasSuffix(method, "]") {
		method, tier = method[:open+1], method[open+2:len(method)-1]
	}
	return assembly, method, tier, strings.HasSuffix(method, ")")
}

// plainDotNetName drops what IL puts before a type, as in "class [System.Runtime]System.String".
func plainDotNetName(method string) string {
	for _, keyword := range [...]string{"class ", "valuetype "} {
		parts := strings.Split(method, keyword)
		for i := 1; i < len(parts); i++ {
			if _, rest, ok := strings.Cut(parts[i], "]"); ok && strings.HasPrefix(parts[i], "[") {
				parts[i] = rest
			}
		}
		method = strings.Join(parts, "")
	}
	return strings.Replace(method, "::", ".", 1)
}

// emptyFilledBlocks takes the size from the blocks of stubs in which other code is announced. Both are there at
// once, which overlap would deny.
func emptyFilledBlocks(code []codeindex.Code) {
	isBlock := func(c codeindex.Code) bool { return strings.HasPrefix(c.Name, "ReportStubBlock<") }
	var others []overlap.Range
	for _, c := range code {
		if !isBlock(c) && c.Size > 0 {
			others = append(others, overlap.Of(c.Start, c.Size))
		}
	}
	index := overlap.New(len(others), func(i int) overlap.Range { return others[i] })
	for i, c := range code {
		if isBlock(c) && index.Next(overlap.Of(c.Start, c.Size), 0) != overlap.None {
			code[i].Size = 0
		}
	}
}
