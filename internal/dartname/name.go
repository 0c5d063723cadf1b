package dartname

import (
	"cmp"
	"net/url"
	"strings"
)

const anonymous = "<anonymous closure>"

// Symbol returns the name for one in the symbols or the DWARF of an AOT snapshot, or in a Perfetto
// trace.
func Symbol(name string) string {
	if stub, ok := stubOfSymbol(name); ok {
		return stub
	}
	// A forwarder for dynamic calls keeps its internal name: "List.dyn:get:length".
	if owner, forwarded, ok := strings.Cut(name, "dyn:"); ok {
		return owner + withoutAccessor(forwarded, ":")
	}
	// So does an extension's member, in the debug file of obfuscated code: "Ext|get#twice".
	if extension, member := cutExtension(name); extension != "" {
		member, inner, _ := strings.Cut(member, ".")
		name = extension + "." + withoutAccessor(strings.TrimPrefix(member, "constructor#"), "#") + "." + inner
		name = strings.TrimSuffix(name, ".")
	}
	// The unnamed constructor of an extension type is "Meters.".
	return strings.TrimSuffix(strings.Replace(name, "..", ".", 1), ".")
}

// Member returns the name of a function, given the parts that the VM service has: its class, which
// is empty at top level, and then the functions from the outermost in.
func Member(class string, functions ...string) string {
	name := strings.Join(functions, ".")
	switch first, _, _ := strings.Cut(name, "."); {
	case class == "" || class == "::":
		return Symbol(name)
	case first == class:
		// Only a constructor can have the name of its class.
		return "new " + Symbol(name)
	}
	return Symbol(declarer(class) + "." + name)
}

// DevTools returns the name for that of a Dart frame in an export of DevTools, which puts the class
// in front of whatever the VM service calls the function.
func DevTools(name string) string {
	name = strings.ReplaceAll(name, "<closure>", anonymous)
	class, function, ok := strings.Cut(name, ".")
	if _, isStub := stubOfSymbol(name); isStub || !ok || class == anonymous {
		return Symbol(name)
	}
	return Member(class, function)
}

// Script returns the path of a source file, which Dart gives as a URL. Those of other schemes than
// file, such as "package:path/path.dart", stay as they are.
func Script(address string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.Scheme == "file" {
		return parsed.Path
	}
	return address
}

// cutExtension splits "Ext|twice", and leaves the operator in "Flags.|" alone.
func cutExtension(name string) (extension, member string) {
	if bar := strings.IndexAny(name, "|."); bar > 0 && name[bar] == '|' {
		return name[:bar], name[bar+1:]
	}
	return "", name
}

// withoutAccessor turns "get:x" into "x" and "set:x" into "x=". Recorders differ in the separator.
func withoutAccessor(name, separator string) string {
	if field, ok := strings.CutPrefix(name, "set"+separator); ok && field != "" {
		return field + "="
	}
	return cmp.Or(strings.TrimPrefix(name, "get"+separator), name)
}

// withoutKeys drops the library's key from each private name: "_Map@3099033" is "_Map".
func withoutKeys(name string) string {
	parts := strings.Split(name, "@")
	for i := 1; i < len(parts); i++ {
		parts[i] = strings.TrimLeft(parts[i], digits)
	}
	return strings.Join(parts, "")
}

const digits = "0123456789"
