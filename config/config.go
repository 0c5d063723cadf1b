package config

import (
	"runtime"

	"github.com/stackmend/stackmend/visitors"
)

// Config is a chain with the settings around it. Start from [Default], [Parse] or [Load].
type Config struct {
	Visitors visitors.Chain `yaml:"visitors" doc:"the chain; in a list here, the word default stands for the default one"`

	Outputs   []string          `yaml:"outputs" flag:"output,o" doc:"write to this file, in the format of its extension, or to - with --format"`
	OutputDir string            `yaml:"output-dir" flag:"output-dir" doc:"write one result for each input into this directory, unless it is up to date"`
	Format    string            `yaml:"format" flag:"format" doc:"the format where no extension names it: pprof, arrow, parquet, folded, html or firefox"`
	Event     string            `yaml:"event" flag:"event" doc:"the event for an output with room for one (default: the first with samples)"`
	GroupBy   []string          `yaml:"group-by" flag:"group-by" split:"," doc:"write a row for each distinct stack and these columns, not for each sample"`
	Labels    map[string]string `yaml:"labels" flag:"label" doc:"attach this key=value to every sample"`
	Report    string            `yaml:"report" flag:"report" doc:"write all counts to this JSON file"`

	WithSource bool `yaml:"with-source" flag:"with-source" doc:"put the source text around each sampled line into an HTML page"`

	SourceNames map[string]string `yaml:"source-names" flag:"source-name" doc:"path=name: call this input by another name in the results"`

	DebugDirs  []string `yaml:"debug-dirs" flag:"debug-dir" doc:"look for debug files and unstripped binaries in this directory"`
	Sysroot    string   `yaml:"sysroot" flag:"sysroot" doc:"look for the recorded machine's files below this directory"`
	Kallsyms   string   `yaml:"kallsyms" flag:"kallsyms" doc:"a copy of the recorded machine's /proc/kallsyms"`
	Vmlinux    string   `yaml:"vmlinux" flag:"vmlinux" doc:"the recorded machine's kernel image"`
	Debuginfod bool     `yaml:"debuginfod" flag:"debuginfod" doc:"fetch missing debug files and binaries from the servers in DEBUGINFOD_URLS"`
	Jitdumps   []string `yaml:"jitdumps" flag:"jitdump" doc:"read generated code from this jitdump"`
	PerfMaps   []string `yaml:"perf-maps" flag:"perf-map" doc:"read generated code from this perf map"`

	KeepGoing bool `yaml:"keep-going" flag:"keep-going" doc:"carry on past damaged records and unreadable inputs, and list them"`
	Cores     uint `yaml:"cores" flag:"cores" doc:"use this many cores (default: all)"`
	Quiet     bool `yaml:"quiet" flag:"quiet,q" doc:"print no summary and no progress, only warnings and errors"`

	// Embed makes a packed buffer hold the sampled binaries and their debug files.
	Embed bool
	// File is the chain file that [Load] read, if any.
	File string
}

// Default returns the configuration that holds when the user gives none.
func Default() *Config { return &Config{Visitors: visitors.Default()} }

// Workers returns the number of goroutines to keep busy.
func (c *Config) Workers() int {
	const most = 1024
	if c.Cores > 0 {
		return int(min(c.Cores, most))
	}
	return runtime.GOMAXPROCS(0)
}
