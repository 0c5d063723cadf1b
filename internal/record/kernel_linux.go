package record

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/samples"
)

const kallsymsPath = "/proc/kallsyms"

// kernelMappings returns the kernel's image, which reaches to the end of memory, and then its
// modules. It returns nothing if their addresses are hidden.
func kernelMappings() (mappings []codeindex.Mapping) {
	add := func(m codeindex.Mapping) {
		m.PID, m.Life, m.Kernel = codeindex.EveryProcess, sinceStart, true
		mappings = append(mappings, m)
	}
	anchor, start := kernelStart()
	if start == 0 {
		return nil
	}
	add(codeindex.Mapping{Path: "[kernel.kallsyms]" + anchor, Start: start, Size: math.MaxUint64 - start, Offset: start, BuildID: objfile.KernelBuildID("")})
	modules, _ := os.ReadFile("/proc/modules") // a kernel without modules has none
	for line := range strings.Lines(string(modules)) {
		var name, users, dependents, state string
		var size uint64
		if _, err := fmt.Sscan(line, &name, &size, &users, &dependents, &state, &start); err == nil && start != 0 {
			add(codeindex.Mapping{Path: "[" + name + "]", Start: start, Size: size, BuildID: objfile.KernelBuildID(name)})
		}
	}
	return mappings
}

// kernelStart returns the symbol that begins the kernel's code. It reads no further, since the
// kernel takes tens of milliseconds to write the whole list.
func kernelStart() (name string, address uint64) {
	file, err := os.Open(kallsymsPath)
	if err != nil {
		return "", 0
	}
	defer file.Close()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if line := lines.Text(); strings.HasSuffix(line, " _text") || strings.HasSuffix(line, " _stext") {
			_, _ = fmt.Sscanf(line, "%x %s %s", &address, new(string), &name)
			break
		}
	}
	return name, address
}

// kernelFiles returns the functions of the kernel's mappings that the samples hold addresses in.
func kernelFiles(mappings []codeindex.Mapping, seen addresses) []codeindex.EmbeddedFile {
	const kernelHalf = 1 << 63
	first, _ := slices.BinarySearch(seen, kernelHalf)
	if len(mappings) == 0 || first == len(seen) {
		return nil
	}
	text, _ := os.ReadFile(kallsymsPath) // without it, the addresses stay unnamed
	kallsyms := objfile.ParseKallsyms(text)
	var functions []objfile.Symbol
	for _, address := range seen[first:] {
		for _, kind := range [...]samples.Kind{samples.Return, samples.Exact} {
			if function, ok := kallsyms.Function(samples.Address{Raw: address, Kind: kind}.Attribution()); ok {
				functions = append(functions, function)
			}
		}
	}
	files := make([]codeindex.EmbeddedFile, len(mappings))
	for _, f := range slices.Compact(functions) {
		module := 1 + slices.IndexFunc(mappings[1:], func(m codeindex.Mapping) bool { return f.Start-m.Start < m.Size })
		files[module].Path = mappings[module].Path
		files[module].Symbols = append(files[module].Symbols, f)
	}
	return slices.DeleteFunc(files, func(f codeindex.EmbeddedFile) bool { return len(f.Symbols) == 0 })
}
