package dartname

import (
	"slices"
	"strings"
)

// nesting returns the functions that a member's name is made of, from the outermost in.
func (j *JIT) nesting(in scope, member string) []string {
	for _, end := range slices.Backward(underscores(member)) {
		outer, inner := member[:end], member[end+1:]
		switch {
		case outer == inner && (j.members[in][outer] || !isAccessor(outer)):
			// A tear-off is a closure inside its function, and has that function's name.
			return []string{outer}
		case j.encloses(in, outer, inner):
			return append(j.nesting(in, outer), inner)
		}
	}
	return []string{member}
}

// encloses reports whether inner is a function inside outer, and not the rest of outer's name.
func (j *JIT) encloses(in scope, outer, inner string) bool {
	switch {
	case inner == anonymous || inner[0] == '#':
		return true
	case strings.HasSuffix(outer, anonymous):
		return true
	case !j.members[in][outer] || isAccessor(outer):
		return false
	case strings.Contains(inner, "@"):
		// Only members have keys, so this is the end of a private one.
		return false
	case j.closures[in][outer+"_"+inner]:
		return true
	}
	// Where names are like parse_header, that is no proof of a function header inside parse.
	_, function := cutExtension(strings.TrimPrefix(outer, in.class+"."))
	return !j.snakeCase[in] || strings.Contains(function, "@") || strings.ContainsFunc(function+inner, isCapital)
}

// isSnakeCase reports whether a member has an underscore that can only be part of its name.
func (j *JIT) isSnakeCase(in scope, member string) bool {
	for _, accessor := range accessors {
		member = strings.TrimPrefix(member, accessor+"_")
	}
	first, _, hasUnderscore := strings.Cut(strings.TrimLeft(member, "_"), "_")
	if !hasUnderscore || strings.ContainsAny(first, "@|.") || strings.ContainsFunc(first, isCapital) {
		return false
	}
	return !j.members[in][first] && !j.members[in]["get_"+first] && !j.members[in]["set_"+first] && !j.members[in]["init_"+first]
}

// declared returns the name in the source of a function that is inside no other.
func (j *JIT) declared(in scope, function string) string {
	function = strings.TrimPrefix(function, "dyn_")
	// An initializer runs from its field's getter. With no such getter, init_ is part of the name.
	if field, ok := strings.CutPrefix(function, "init_"); ok && j.members[in]["get_"+field] {
		function = "get_" + field
	}
	return withoutKeys(withoutAccessor(function, "_"))
}

// accessors are the words that the VM puts in front of a name, with a colon that becomes an underscore.
var accessors = []string{"dyn", "get", "set", "init"}

func isAccessor(word string) bool { return slices.Contains(accessors, word) }
