//go:build linux

// Diff tries `stackmend diff` on real programs in C++ and Dart. It builds each three times: twice
// alike, and once with a function parse that does 30% more work. Each trial records five runs of
// every build, in turns, and compares the first build with the other two.
//
//	go run ./bench/diff [-trials 20] [-run REGEXP] [-keep DIR]
//
// A trial takes about ten seconds for each program. It needs perf, g++ and the Dart SDK.
package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/stackmend/stackmend/bench/internal/measure"
	"github.com/stackmend/stackmend/bench/internal/workload"
	"github.com/stackmend/stackmend/internal/testenv"
)

const runsPerSide = 5

// compilers lack the definition of PARSE_PASSES, the output and the source.
var compilers = []struct {
	source  string
	command []string
}{
	{"service.cc", []string{"g++", "-O2", "-g", "-fno-omit-frame-pointer"}},
	{"service.dart", []string{"dart", "compile", "exe"}},
}

var builds = []struct {
	name   string
	passes int
}{{"old", 10}, {"equal", 10}, {"slower", 13}}

func main() {
	trials := flag.Int("trials", 20, "compare this many sets of runs")
	keep := flag.String("keep", "", "work in `DIR`, and leave the last trial's runs there")
	selected := regexp.MustCompile("")
	flag.TextVar(selected, "run", selected, "try only the programs whose files match `REGEXP`")
	workload.Main(func(ctx context.Context) error {
		dir, err := os.MkdirTemp(*keep, "stackmend-diff")
		if err != nil {
			return err
		}
		if *keep == "" {
			defer os.RemoveAll(dir)
		}
		dir, err = filepath.Abs(dir)
		if err != nil {
			return err
		}
		return run(ctx, dir, selected, *trials)
	})
}

func run(ctx context.Context, dir string, selected *regexp.Regexp, trials int) error {
	stackmend, err := measure.Build(ctx, dir, "cmd/stackmend")
	if err != nil {
		return err
	}
	fmt.Println("| Program | Trials | Equal: any change | Equal: fails at 10% | Slower: parse found, and first | Slower: fails at 10% |")
	fmt.Println("| --- | --- | --- | --- | --- | --- |")
	for _, c := range compilers {
		if !selected.MatchString(c.source) {
			continue
		}
		p := program{stackmend: stackmend, dir: filepath.Join(dir, c.source)}
		if err := p.build(ctx, c.command, testenv.Repo("bench", "diff", "testdata", c.source)); err != nil {
			return err
		}
		for range trials {
			if err := p.try(ctx); err != nil {
				return err
			}
		}
		fmt.Printf("| %s | %d | %d | %d | %d | %d |\n", c.source, trials, p.falseAlarms, p.falseFailures, p.found, p.failures)
	}
	return nil
}

// program has a directory for each build, with the executable and a directory of runs in it.
type program struct {
	stackmend, dir                              string
	falseAlarms, falseFailures, found, failures int
}

func (p *program) build(ctx context.Context, compiler []string, source string) error {
	for _, b := range builds {
		dir := filepath.Join(p.dir, b.name)
		if err := os.MkdirAll(filepath.Join(dir, "runs"), 0o755); err != nil {
			return err
		}
		command := append(slices.Clip(compiler), "-DPARSE_PASSES="+strconv.Itoa(b.passes), "-o", "service", source)
		if err := workload.Run(ctx, dir, command); err != nil {
			return err
		}
	}
	return nil
}

func (p *program) try(ctx context.Context) error {
	for i := range runsPerSide {
		for _, b := range builds {
			dir := filepath.Join(p.dir, b.name)
			record := []string{p.stackmend, "record", "-q", "-F", "10000", "-o", fmt.Sprintf("runs/%d.pb.gz", i), "--", "./service"}
			if err := workload.Run(ctx, dir, record); err != nil {
				return err
			}
		}
	}
	_, verdict, fails, err := p.compareWith(ctx, "equal")
	if err != nil {
		return err
	}
	p.falseAlarms += oneIf(verdict != "noise")
	p.falseFailures += oneIf(fails)

	first, verdict, fails, err := p.compareWith(ctx, "slower")
	p.found += oneIf(first == "parse" && verdict == "slower")
	p.failures += oneIf(fails)
	return err
}

// compareWith returns the function that ranks first, with its verdict.
func (p *program) compareWith(ctx context.Context, build string) (first, verdict string, fails bool, err error) {
	cmd := exec.CommandContext(ctx, p.stackmend, "diff", "old/runs", build+"/runs", "--csv", "--fail-above", "10%")
	cmd.Dir = p.dir
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		fails, err = true, nil
		if exit.ExitCode() != 3 {
			err = fmt.Errorf("%s: %s", cmd, exit.Stderr)
		}
	}
	if err != nil {
		return "", "", false, err
	}
	rows, err := csv.NewReader(bytes.NewReader(out)).ReadAll()
	if err != nil {
		return "", "", false, err
	}
	log.Printf("%s against old: %v", build, rows[1][:8])
	return rows[1][0], rows[1][1], fails, nil
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
