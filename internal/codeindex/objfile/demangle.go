package objfile

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ianlancetaylor/demangle"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/rustname"
)

// maxNameBits limits a demangled name to 2^12 bytes. A few substitutions can make it grow without
// bound.
const maxNameBits = 12

// Demangle returns the name to show for a linker's name: for C++ and Rust the function's path, with
// no parameters, template arguments or hash. A part or a clone of a function, such as "parse.cold"
// or "parse.constprop.0", has the function's name.
func Demangle(name string) string {
	if target, ok := strings.CutSuffix(name, pltSuffix); ok {
		return Demangle(target) + pltSuffix
	}
	if !isMangled(name) {
		return withoutCloneSuffixes(name)
	}
	if path, ok := rustname.Path(name); ok {
		return path
	}
	shown, err := demangle.ToString(name, demangle.NoParams, demangle.NoEnclosingParams, demangle.NoTemplateParams,
		demangle.MaxLength(maxNameBits))
	if err != nil {
		return withoutCloneSuffixes(name)
	}
	return abiTag().ReplaceAllString(shown, "")
}

// signature returns what tells a function from all others. The variants of a C++ constructor or
// destructor, which are mostly aliases, have the same.
func signature(name string) string {
	if _, isRust := rustname.Path(name); !isRust {
		return demangle.Filter(name, demangle.MaxLength(maxNameBits))
	}
	return name
}

var abiTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[abi:\w+\]`) })

func isMangled(name string) bool {
	return strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "_R")
}

// cloneKinds are the words that GCC and LLVM put after a dot, often with a number after another.
var cloneKinds = []string{
	"cold", "part", "isra", "constprop", "lto_priv", "localalias", "clone",
	"llvm", "__uniq", "__part", "specialized", "argprom", "argelim", "cfi",
}

func withoutCloneSuffixes(name string) string {
	base, suffixes, _ := strings.Cut(name, ".")
	if base == "" || suffixes == "" {
		return name
	}
	for suffix := range strings.SplitSeq(suffixes, ".") {
		if strings.Trim(suffix, "0123456789") != "" && !slices.Contains(cloneKinds, suffix) {
			return name
		}
	}
	return base
}
