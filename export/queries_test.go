package export_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

// release spends seconds in a recursive parser, in malloc below it, and in malloc below main.
func release() *input {
	const second = 1_000_000_000
	in := newInput("app", clock, cycles)
	at := func(time, seconds int64) samples.Sample {
		return samples.Sample{Time: time * second, Weight: seconds * second}
	}
	marked := named("parse")
	marked.Origin = samples.Marker
	in.add(at(5, 6), samples.Names{Thread: "a"}, named("parse"), named("parse"), named("main"))
	in.add(at(5, 3), samples.Names{Thread: "b"}, named("malloc"), marked, named("main"))
	in.add(at(7, 1), samples.Names{Thread: "a"}, named("malloc"), named("main"))
	return in.calls(1, 77, "main", "malloc")
}

func TestTheManualsQueries(t *testing.T) {
	page, err := os.ReadFile(testenv.Repo("docs", "exports.md"))
	must(t, err)
	code := func(language string) (blocks []string) {
		for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1) {
			blocks = append(blocks, string(match[1]))
		}
		return blocks
	}
	t.Chdir(t.TempDir())
	for path, in := range map[string]*input{
		"samples.parquet": release(), "samples.arrow": release(),
	} {
		f, err := export.FormatOf(path, "")
		must(t, err)
		must(t, os.WriteFile(path, encode(t, f.Name, export.Options{}, in), 0o600))
	}

	equal(t, "results", tidy(testenv.Run(t, "duckdb", "-csv", "-c", strings.Join(code("sql"), ""))), tidy(`
		event,unit,samples,weight
			cpu-clock,nanoseconds,3,10000000000
			cycles,count,1,77
		function,self_s,total_s
			parse,6.0,9.0
			malloc,4.0,4.0
			main,0.0,10.0
		caller,seconds
			parse,3.0
			main,1.0
		source,second,thread,cores
			app,0,a,6.0
			app,0,b,3.0
			app,2,a,1.0
		origin,percent_of_cpu
			marker,30.0`))
	heaviest, _, _ := strings.Cut(testenv.Python(t, "pyarrow", code("python")[0]), "}")
	equal(t, "heaviest leaf", heaviest, "[{'event': 'cpu-clock', 'leaf': 'parse', 'weight_sum': 6000000000")
}
