package diff

import (
	"regexp"
	"strings"
	"sync"

	"github.com/stackmend/stackmend/internal/validtext"
)

type rewrite struct {
	pattern *regexp.Regexp
	with    string
}

// rewrites take out of a name what a rebuild or another run may change, although the function is
// the same.
var rewrites = sync.OnceValue(func() []rewrite {
	rule := func(pattern, with string) rewrite { return rewrite{regexp.MustCompile(pattern), with} }
	return []rewrite{
		// The copies and parts that GCC and LLVM make of a function.
		rule(` \[clone [^\]]*\]`, ""),
		rule(`(\.(isra|part|constprop|lto_priv|llvm|__uniq|specialized)\.\d+|\.cold(\.\d+)?)+$`, ""),
		// Rust's hashes.
		rule(`::h[0-9a-f]{16}$`, ""),
		rule(`(\w)\[[0-9a-f]{12,16}\]`, "$1"),
		// The numbers of C++ lambdas and Rust closures.
		rule(`(\{(?:lambda|closure)[^#{}]*)#\d+\}`, "$1}"),
		rule(`::\$_\d+`, "::$$_"),
		// HotSpot's classes for lambdas.
		rule(`\$\$Lambda(\$\d+)?[/.](0x[0-9a-f]+|\d+)`, "$$$$Lambda"),
		// Code with no name is known only by its module, whatever its offset and the module's version.
		rule(`^\[(.+)\+0x[0-9a-f]+\]$`, "[$1]"),
		rule(`^\[(.+\.so)[.\d]+\]$`, "[$1]"),
	}
})

// StableName returns the name by which a function is matched across builds.
func StableName(name string) string {
	name = validtext.String(name)
	if !strings.ContainsAny(name, "0123456789") && !strings.Contains(name, ".cold") {
		return name
	}
	for _, r := range rewrites() {
		name = r.pattern.ReplaceAllString(name, r.with)
	}
	return name
}
