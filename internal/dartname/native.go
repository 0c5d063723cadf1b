package dartname

import "strings"

// Native returns the name for one of the VM's own C++ functions, as its profiler and the SDK's lists
// of symbols give it. Like other C++ names it has no return type and no template arguments.
//
// The SDK cuts each name at its first parenthesis, to drop the parameters. That leaves only "bssl::"
// of a function in "bssl::(anonymous namespace)", which is then shown as "bssl::[unknown]".
func Native(name string) string {
	qualifier, operator, isOperator := strings.Cut(name, "operator")
	isOperator = isOperator && isOperatorName(qualifier, operator)
	if !isOperator {
		qualifier = name
	}
	path, isOpen := withoutTemplateArguments(qualifier)
	path, hasReturnType := withoutReturnType(path)
	switch {
	case isOperator && operator == "":
		return path + "operator()"
	case isOperator:
		return path + "operator" + operator
	case isOpen && !hasReturnType:
		// Only a function template shows its return type, so the cut is in a class's arguments.
		return path + "::[unknown]"
	case path == "" || strings.HasSuffix(path, "::"):
		return path + "[unknown]"
	}
	return path
}

// isOperatorName reports whether the word "operator" stands alone between two texts.
func isOperatorName(before, after string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" + digits
	return before == strings.TrimRight(before, letters) && after == strings.TrimLeft(after, letters)
}

// withoutTemplateArguments also reports whether the name ends in the middle of some.
func withoutTemplateArguments(name string) (rest string, isOpen bool) {
	var kept strings.Builder
	depth := 0
	for _, r := range name {
		switch {
		case r == '<':
			depth++
		case r == '>' && depth > 0:
			depth--
		case depth == 0:
			kept.WriteRune(r)
		}
	}
	return kept.String(), depth > 0
}

func withoutReturnType(name string) (rest string, had bool) {
	space := strings.LastIndexByte(name, ' ')
	if space < 0 || strings.Contains(name, "thunk to ") || strings.Contains(name, "(") {
		return name, false
	}
	return name[space+1:], true
}
