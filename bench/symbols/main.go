//go:build linux

// Symbols compares stackmend's lines and inline chains with llvm-symbolizer's, and what each takes
// to resolve them as a whole process.
//
//	go run ./bench/symbols [-profile FILE.pb.gz] [-count 5000] [-show 5] BINARY
//	go run ./bench/symbols -names [-show 5] BINARY
//
// The addresses are those that a profile from `stackmend process` has in the binary or, with no
// profile, are spread evenly over its code, which touches far more of it than a profile does.
// With -names it compares the demangled names of all functions with llvm-cxxfilt's.
package main

import (
	"bufio"
	"context"
	"debug/elf"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/stackmend/stackmend/bench/internal/measure"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/codeindex/objfile/symbolizertest"
)

var (
	profilePath = flag.String("profile", "", "take the addresses from this pprof `FILE`")
	count       = flag.Int("count", 5000, "how many addresses to take if there is no profile")
	show        = flag.Int("show", 5, "how many differences to print")
	namesOnly   = flag.Bool("names", false, "compare demangled names, not lines")
	resolveOnly = flag.Bool("resolve", false, "only print the lines of the addresses on standard input")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != 1 {
		log.Fatal("usage: symbols [flags] BINARY")
	}
	file, err := objfile.NewLibrary(objfile.Search{}).Open(objfile.Ref{Path: flag.Arg(0)})
	switch {
	case err != nil:
	case *namesOnly:
		err = compareNames(context.Background(), flag.Arg(0))
	case *resolveOnly:
		err = resolve(file)
	default:
		err = compare(context.Background(), file, flag.Arg(0))
	}
	if err != nil {
		log.Fatalf("%s: %v", flag.Arg(0), err)
	}
}

func resolve(file *objfile.File) error {
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	output := bufio.NewWriter(os.Stdout)
	for word := range strings.FieldsSeq(string(input)) {
		address, err := strconv.ParseUint(word, 0, 64)
		if err != nil {
			return err
		}
		for _, line := range file.Lines(address, true) {
			fmt.Fprintf(output, "%s\n%s:%d\n", line.Function, line.File, line.Line)
		}
	}
	return output.Flush()
}

func compare(ctx context.Context, file *objfile.File, binary string) error {
	addresses, err := chooseAddresses(file, binary)
	if err != nil {
		return err
	}
	if len(addresses) == 0 {
		return errors.New("the profile has no addresses in it")
	}
	// Costs come first, while this process is still small.
	if err := printCosts(ctx, binary, addresses); err != nil {
		return err
	}
	differences, err := symbolizertest.Compare(ctx, file, binary, addresses)
	if err != nil {
		return err
	}
	equal := len(addresses) - len(differences)
	fmt.Printf("equal: %d of %d addresses (%.2f%%)\n", equal, len(addresses), 100*float64(equal)/float64(len(addresses)))
	for _, d := range differences[:min(*show, len(differences))] {
		fmt.Print(d)
	}
	return nil
}

func printCosts(ctx context.Context, binary string, addresses []uint64) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	input, err := os.CreateTemp("", "addresses")
	if err != nil {
		return err
	}
	defer os.Remove(input.Name())
	if _, err := input.Write(symbolizertest.Listing(addresses)); errors.Join(err, input.Close()) != nil {
		return fmt.Errorf("cannot write %s", input.Name())
	}
	redirected := func(command ...string) []string {
		return append([]string{"sh", "-c", `exec "$@" <"$0"`, input.Name()}, command...)
	}
	costs, errs := measure.Medians(ctx, 4*time.Second, redirected(self, "-resolve", binary), redirected("llvm-symbolizer", "--obj", binary))
	if err := errors.Join(errs...); err != nil {
		return err
	}
	fmt.Printf("stackmend: %v\nllvm-symbolizer: %v\n", costs[0], costs[1])
	return nil
}

func chooseAddresses(file *objfile.File, binary string) ([]uint64, error) {
	if *profilePath == "" {
		return spreadOver(binary)
	}
	data, err := os.ReadFile(*profilePath)
	if err != nil {
		return nil, err
	}
	p, err := profile.ParseData(data)
	if err != nil {
		return nil, err
	}
	var addresses []uint64
	for _, l := range p.Location {
		if m := l.Mapping; m != nil && filepath.Base(m.File) == filepath.Base(binary) {
			if address, ok := file.Address(l.Address - m.Start + m.Offset); ok && l.Address != 0 {
				addresses = append(addresses, address)
			}
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses), nil
}

func spreadOver(binary string) ([]uint64, error) {
	headers, err := elf.Open(binary)
	if err != nil {
		return nil, err
	}
	defer headers.Close()
	text := headers.Section(".text")
	if text == nil {
		return nil, errors.New("no .text section")
	}
	addresses := make([]uint64, *count)
	for i := range addresses {
		addresses[i] = text.Addr + text.Size*uint64(i)/uint64(*count)
	}
	return slices.Compact(addresses), nil
}
