//go:build linux

package main

import (
	"context"
	"debug/elf"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
)

// legacyRust matches the names whose escapes llvm-cxxfilt leaves. GNU's c++filt is the reference.
var legacyRust = regexp.MustCompile(`^_ZN.*17h[0-9a-f]{16}E`)

// compareNames checks the shown name of every mangled function of a binary.
func compareNames(ctx context.Context, binary string) error {
	file, err := elf.Open(binary)
	if err != nil {
		return err
	}
	defer file.Close()
	symbols, _ := file.Symbols()
	exported, _ := file.DynamicSymbols()
	byReference := map[string][]string{}
	for _, s := range append(symbols, exported...) {
		name, _, _ := strings.Cut(s.Name, "@")
		switch {
		case elf.ST_TYPE(s.Info) != elf.STT_FUNC:
		case legacyRust.MatchString(name):
			byReference["c++filt"] = append(byReference["c++filt"], name)
		case strings.HasPrefix(name, "_Z"), strings.HasPrefix(name, "_R"):
			byReference["llvm-cxxfilt"] = append(byReference["llvm-cxxfilt"], name)
		}
	}
	for _, reference := range []string{"llvm-cxxfilt", "c++filt"} {
		slices.Sort(byReference[reference])
		if err := compareWith(ctx, reference, slices.Compact(byReference[reference])); err != nil {
			return err
		}
	}
	return nil
}

func compareWith(ctx context.Context, reference string, names []string) error {
	cmd := exec.CommandContext(ctx, reference)
	cmd.Stdin = strings.NewReader(strings.Join(names, "\n") + "\n")
	output, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", reference, err)
	}
	var different, unknown int
	for i, theirs := range strings.Split(string(output), "\n")[:len(names)] {
		ours := objfile.Demangle(names[i])
		if theirs == names[i] {
			unknown++
		} else if !sameFunction(names[i], ours, theirs) {
			different++
			if different <= *show {
				fmt.Printf("%.300s\n  stackmend %.300s\n  reference %.300s\n", names[i], ours, theirs)
			}
		}
	}
	fmt.Printf("%s: %d names, %d different, %d that it cannot read\n", reference, len(names), different, unknown)
	return nil
}

var (
	rustSuffix = regexp.MustCompile(`(::h[0-9a-f]{16})?( \(\..*\))?$`)
	lifetimes  = regexp.MustCompile(`for<[^>]*> |'[a-z] `)
	// Each demangler has its own words for what has no name, and for the standard abbreviations.
	spellings = strings.NewReplacer("std::string", "std::basic_string", "std::ostream", "std::basic_ostream",
		"std::istream", "std::basic_istream", "std::iostream", "std::basic_iostream", "->", "_arrow",
		"operator<<", "operator_shl", "operator>>", "operator_shr", "operator<=>", "operator_cmp",
		"operator<", "operator_less", "operator>", "operator_more", "operator()", "operator_call")
	unnamed    = regexp.MustCompile(`'(lambda|unnamed)\d*'|\{(lambda|unnamed type)#\d+\}`)
	qualifiers = regexp.MustCompile(` (const|volatile)\b| &+|\[abi:\w+\]`)
)

// sameFunction compares two names without what stackmend leaves out.
func sameFunction(symbol, ours, theirs string) bool {
	if legacyRust.MatchString(symbol) {
		return ours == rustSuffix.ReplaceAllString(theirs, "")
	}
	if strings.HasPrefix(symbol, "_R") {
		theirs = strings.ReplaceAll(lifetimes.ReplaceAllString(rustSuffix.ReplaceAllString(theirs, ""), ""), "->", "_arrow")
		return withoutGenerics(strings.ReplaceAll(ours, "->", "_arrow")) == withoutGenerics(theirs)
	}
	bare := func(name string) string {
		name = qualifiers.ReplaceAllString(outsideBrackets(spellings.Replace(name)), "")
		return strings.TrimSpace(unnamed.ReplaceAllString(name, "?"))
	}
	if strings.HasSuffix(ours, "operator<") { // llvm-cxxfilt puts no space before template arguments
		theirs = strings.Replace(theirs, "operator<<", "operator< <", 1)
	}
	// A template's name has its return type in front.
	return bare(ours) == bare(theirs) || strings.HasSuffix(bare(theirs), " "+bare(ours))
}

func outsideBrackets(name string) string {
	var outside strings.Builder
	depth := 0
	for _, r := range name {
		switch {
		case r == '<' || r == '(':
			depth++
		case r == '>' || r == ')':
			depth--
		case depth == 0:
			outside.WriteRune(r)
		}
	}
	return outside.String()
}

// withoutGenerics drops the brackets that follow a name, and keeps those of "<T as Trait>".
func withoutGenerics(name string) string {
	var kept []byte
	depth := 0
	for i, c := range []byte(name) {
		switch {
		case c == '<' && (depth > 0 || i > 0 && !strings.ContainsRune(" <([&", rune(name[i-1]))):
			depth++
		case c == '>' && depth > 0:
			depth--
			if depth == 0 {
				kept = []byte(strings.TrimSuffix(string(kept), "::"))
			}
		case depth == 0:
			kept = append(kept, c)
		}
	}
	return string(kept)
}
