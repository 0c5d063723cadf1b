package objfile

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Demangle returns the name to show for a linker's name.
func Demangle(name string) string {
	if readable, err := demangle.ToString(name, demangle.NoParams, demangle.NoTemplateParams, demangle.MaxLength(12)); err == nil {
		return readable
	}
	return strings.TrimSuffix(name, ".cold")
}
