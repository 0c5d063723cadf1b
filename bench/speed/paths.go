//go:build linux

package main

import (
	"slices"

	"github.com/stackmend/stackmend/bench/internal/corpus"
)

// paths returns the rows for what no peer does. Most are set against turning perf.data into pprof.
func paths() []pair {
	pairs := []pair{
		{name: "many-files", sides: [2]side{recorded(corpus.CPP1M), recorded(corpus.CPPFiles)}},
		{name: "wall", sides: [2]side{recorded(corpus.RedisCPU), recorded(corpus.RedisWall)}},
		{name: "perfetto-aot", sides: [2]side{recorded(corpus.TraceAOTShort), recorded(corpus.TraceAOTLong)}},
		{name: "perfetto-jit", sides: [2]side{recorded(corpus.TraceJITShort), recorded(corpus.TraceJITLong)}},
	}
	return slices.Concat(pairs, pathsOf("small", corpus.CPP2K), pathsOf("large", corpus.CPP1M))
}

// pathsOf returns a row for each other thing that can be done with a recording's samples.
func pathsOf(size string, recording corpus.Recording) (pairs []pair) {
	add := func(name, label, extension string, command func(b *bench, files []string) []string) {
		pairs = append(pairs, pair{name: name + "-" + size, sides: [2]side{recorded(recording), running(label, recording, extension, command)}})
	}
	for _, out := range []output{{name: "page", extension: ".html"}, {name: "firefox", extension: ".json.gz"}} {
		add(out.name, "to "+out.extension, "", func(b *bench, files []string) []string { return b.process(files, out) })
	}
	add("top", "top", "", func(b *bench, files []string) []string { return []string{b.command, "top", files[0]} })
	add("diff", "diff with itself", "", func(b *bench, files []string) []string { return []string{b.command, "diff", files[0], files[0]} })
	for _, form := range append([]output{{name: "buffer", extension: ".buffer"}}, outputs...) {
		add("from-"+form.name, "from "+form.extension, form.extension, toPprof)
	}
	return pairs
}
