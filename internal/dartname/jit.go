package dartname

import (
	"slices"
	"strings"
)

// JIT names the code in one jitdump or perf map.
//
// There the VM joins library, class, enclosing functions and function with underscores, writes "::"
// for no class, and turns "get:", "set:", "init:" and "dyn:" into "get_" and so on:
//
//	dart.core__Uri@0150898_get_path           _Uri.path
//	my_app_::_parse_skip_<anonymous closure>  parse.skip.<anonymous closure>
//
// Names can hold underscores too, so one name alone does not show where its parts end. The others
// mostly do: they tell which libraries and classes there are, and a function is always compiled
// before those inside it.
type JIT struct {
	// libraries have their closing underscore, and classes their private keys.
	libraries, classes map[string]bool
	// members holds what follows the class in each function's name, and closures those of them
	// whose code is a closure's.
	members  map[scope]map[string]bool
	closures map[scope]map[string]bool
	// snakeCase holds the scopes whose authors put underscores between words.
	snakeCase map[scope]bool
}

// scope is a class, or the top level of a library.
type scope struct{ library, class string }

const topLevel = "::"

// Load is a piece of code that a run announced.
type Load struct {
	// Name lacks the star of optimized code.
	Name string
	// Code is empty in a perf map.
	Code []byte
}

// NewJIT learns from all the code of a run.
func NewJIT(loads []Load) *JIT {
	j := &JIT{
		libraries: map[string]bool{}, classes: map[string]bool{}, snakeCase: map[scope]bool{},
		members: map[scope]map[string]bool{}, closures: map[scope]map[string]bool{},
	}
	for _, load := range loads {
		if class, ok := allocatedClass(load.Name); ok {
			j.classes[class] = true
		} else if library, _, ok := strings.Cut(load.Name, topLevel+"_"); ok {
			j.libraries[library] = true
		}
	}
	for _, load := range loads {
		if _, isStub := stubOfJIT(load.Name); !isStub {
			j.add(load)
		}
	}
	for in, members := range j.members {
		for member := range members {
			j.snakeCase[in] = j.snakeCase[in] || j.isSnakeCase(in, member)
		}
	}
	return j
}

func (j *JIT) add(load Load) {
	in, member := j.split(load.Name)
	if j.members[in] == nil {
		j.members[in], j.closures[in] = map[string]bool{}, map[string]bool{}
	}
	j.members[in][member] = true
	if loadsClosureContext(load.Code) {
		j.closures[in][member] = true
	}
}

// loadsClosureContext reports whether unoptimized x86-64 code begins as a closure's does: it copies
// the context from the closure, which is its first argument, to a local variable.
func loadsClosureContext(code []byte) bool {
	const prologueSize, loadsSize = 112, 12
	for at := range min(len(code)-loadsSize, prologueSize) {
		if string(code[at:at+3]) == "\x48\x8b\x45" && // mov rax, [rbp+argument]
			string(code[at+4:at+7]) == "\x48\x8b\x48" && // mov rcx, [rax+context]
			string(code[at+8:at+11]) == "\x48\x89\x4d" { // mov [rbp-variable], rcx
			return true
		}
	}
	return false
}

// Name returns the name for an announced one.
func (j *JIT) Name(announced string) string {
	if stub, ok := stubOfJIT(announced); ok {
		return stub
	}
	in, member := j.split(announced)
	functions := j.nesting(in, member)
	functions[0] = j.declared(in, functions[0])
	return Member(withoutKeys(in.class), functions...)
}

// split takes library and class off a name.
func (j *JIT) split(name string) (in scope, member string) {
	if library, member, ok := strings.Cut(name, topLevel+"_"); ok {
		return scope{library, topLevel}, member
	}
	start := j.classStart(name)
	end := start + j.classLength(name[start:])
	if end+1 >= len(name) {
		return scope{}, name
	}
	return scope{name[:start], name[start:end]}, name[end+1:]
}

// classStart returns where the library's name ends. Most libraries have none.
func (j *JIT) classStart(name string) int {
	// Libraries are in lower case by custom, and classes are not.
	start := 0
	if capital := strings.IndexFunc(name, isCapital); capital > 0 {
		library := strings.TrimRight(name[:capital], "_")
		if library != "" && len(library) < capital {
			start = len(library) + 1
		}
	}
	if j.knownClassLength(name[start:]) > 0 {
		return start
	}
	for _, end := range slices.Backward(underscores(name)) {
		isLibrary := j.libraries[name[:end+1]]
		if isLibrary && (start <= end+1 || !beginsLikeClass(name[start:]) || j.knownClassLength(name[end+1:]) > 0) {
			return end + 1
		}
	}
	return start
}

// classLength returns the length of the class that a name begins with.
func (j *JIT) classLength(name string) int {
	if length := j.knownClassLength(name); length > 0 {
		return length
	}
	if key := strings.IndexByte(name, '@'); key > 0 && name[0] == '_' {
		return len(name) - len(strings.TrimLeft(name[key+1:], digits))
	}
	for _, end := range underscores(name) {
		if name[end-1] != '&' && name[end-1] != '_' {
			return end
		}
	}
	return len(name)
}

// knownClassLength returns the length of the longest class with instances that a name begins with.
func (j *JIT) knownClassLength(name string) int {
	for _, end := range slices.Backward(underscores(name)) {
		if j.classes[name[:end]] {
			return end
		}
	}
	return 0
}

// underscores returns the places in a name that could be separators.
func underscores(name string) (places []int) {
	// A bound keeps the work linear in the length of a name.
	const most = 64
	for i := 1; i < len(name)-1 && len(places) < most; i++ {
		if name[i] == '_' {
			places = append(places, i)
		}
	}
	return places
}
