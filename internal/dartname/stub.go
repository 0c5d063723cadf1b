package dartname

import "strings"

const stubPrefix = "[Stub] "

// IsStub reports whether a name that this package returned is a stub's.
func IsStub(name string) bool { return strings.HasPrefix(name, stubPrefix) }

// Allocator returns the name of the stub that allocates the instances of a class.
func Allocator(class string) string { return stubPrefix + "Allocate " + shownClass(class) }

// typeTest returns the name of the stub that tests for a type. Type arguments are left out, as a
// jitdump garbles them.
func typeTest(typeName string) string {
	if end := strings.IndexAny(typeName, "<?*"); end > 0 {
		typeName = typeName[:end]
	}
	return stubPrefix + "Type Test " + shownClass(typeName)
}

// stubOfSymbol recognizes the spellings of snapshots and of the VM's profiler.
func stubOfSymbol(name string) (stub string, ok bool) {
	if name == "[unknown stub]" {
		return stubPrefix + "[unknown]", true
	}
	if class, ok := strings.CutPrefix(name, stubPrefix+"Allocate "); ok {
		return Allocator(class), true
	}
	for _, prefix := range [...]string{"assert type is ", "[Stub] Type Test Type: ", "[Stub] Type Test "} {
		if typeName, ok := strings.CutPrefix(name, prefix); ok {
			return typeTest(typeName), true
		}
	}
	for _, prefix := range [...]string{"stub ", stubPrefix} {
		if stub, ok := strings.CutPrefix(name, prefix); ok {
			return plainStub(stub), true
		}
	}
	return "", false
}

// plainStub gives one name to a stub of the VM and to the copy that an isolate group has of it:
// "AllocateObject" and "_iso_stub_AllocateObjectStub".
func plainStub(name string) string {
	if copied, ok := strings.CutPrefix(name, "_iso_stub_"); ok {
		name = strings.TrimSuffix(copied, "Stub")
	}
	return stubPrefix + withoutKeys(name)
}

// stubOfJIT recognizes the spellings of jitdumps and perf maps.
func stubOfJIT(name string) (stub string, ok bool) {
	if class, ok := allocatedClass(name); ok {
		return Allocator(class), true
	}
	if mangled, ok := strings.CutPrefix(name, "TypeTestingStub_"); ok {
		return typeTest(testedClass(mangled)), true
	}
	// Code that came from a snapshot is announced as the profiler spells it.
	if stub, ok := stubOfSymbol(name); ok {
		return stub, true
	}
	return plainStub(name), !strings.Contains(name, "_") || strings.HasPrefix(name, "_iso_stub_")
}

// allocatedClass returns the class in "Library:'dart:core' Class: Duration".
func allocatedClass(announced string) (class string, ok bool) {
	_, class, ok = strings.Cut(announced, "' Class: ")
	return class, ok
}

// testedClass finds the class in a type whose punctuation has all become underscores. The library's
// URL comes first, and two underscores come before each type argument:
// "dart_core_List__dart_core_int", "package_kernel_ast_dart_Name".
func testedClass(mangled string) string {
	class := mangled
	if library, ok := strings.CutPrefix(mangled, "dart_"); ok {
		for _, special := range [...]string{"_compact_hash", "typed_data"} {
			library = strings.Replace(library, special+"_", "library_", 1)
		}
		_, class, _ = strings.Cut(strings.TrimPrefix(library, "_"), "_")
	} else if end := endOfURL(mangled); end > 0 {
		class = mangled[end:]
	}
	name := strings.TrimLeft(class, "_")
	if arguments := strings.Index(name, "__"); arguments > 0 {
		return class[:len(class)-len(name)+arguments]
	}
	return class
}

// endOfURL returns the index behind the first mangled ".dart" that a class follows, or 0. A
// directory may be called dart too, but what follows it is in lower case.
func endOfURL(mangled string) int {
	const extension = "_dart_"
	end := 0
	for {
		next := strings.Index(mangled[end:], extension)
		if next < 0 {
			return end
		}
		end += next + len(extension)
		if beginsLikeClass(mangled[end:]) {
			return end
		}
	}
}

// beginsLikeClass reports whether a name begins with a capital, after any underscores.
func beginsLikeClass(name string) bool {
	name = strings.TrimLeft(name, "_")
	return name != "" && isCapital(rune(name[0]))
}

func isCapital(r rune) bool { return 'A' <= r && r <= 'Z' || r == '$' }
