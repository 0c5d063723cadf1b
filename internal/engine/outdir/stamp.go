package outdir

import (
	"encoding/json"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/ingest"
	"github.com/zeebo/xxh3"
)

// stampDir is hidden, so that neither a glob nor an input's search finds it.
const stampDir = ".stackmend"

// stamp says what a result was made from.
type stamp struct {
	// Origin stands for the input's state and the recipe, and Result for the result's own state.
	Origin, Result string
	// Series are those that the input belongs to. Any new buffer of one may change its code.
	Series []string `json:",omitempty"`
	// LacksNames is set if symbols could still improve the result. Wanted are then files that would
	// bring some, and Tried the states of the symbol files that there were.
	LacksNames    bool     `json:",omitempty"`
	Wanted, Tried []string `json:",omitempty"`
}

func stampOf(result string) string {
	return filepath.Join(filepath.Dir(result), stampDir, filepath.Base(result)+".json")
}

// Origin stands for all that a file's result would now be made from. Take it before the file is
// read, as a recording may still grow.
func (d *Dir) Origin(in ingest.Input) string { return digest(d.recipe, in.Name, stateOf(in.Path)) }

// IsUpToDate reports whether a result was made from this origin and has not been touched since, and
// no symbols have turned up that it lacks. Symbols that have gone are no reason to make it worse.
// It also returns the series whose code the result was made with.
func (d *Dir) IsUpToDate(result, origin string) (isUpToDate bool, series []string) {
	var s stamp
	text, err := os.ReadFile(stampOf(result))
	if err != nil || json.Unmarshal(text, &s) != nil || s.Origin != origin || s.Result != stateOf(result) {
		return false, nil
	}
	isNew := func(state string) bool { return !slices.Contains(s.Tried, state) }
	return !s.LacksNames || !slices.ContainsFunc(d.helpFrom(s.Wanted), isNew), s.Series
}

// Stamp notes that a result was just made. SideFiles are the paths at which its input's jitdumps
// and perf maps are looked for.
func (d *Dir) Stamp(result, origin string, report *export.Report, sideFiles, series []string) error {
	s := stamp{Origin: origin, Result: stateOf(result), Series: series, LacksNames: len(report.Unnamed) > 0}
	if s.LacksNames {
		s.Wanted = slices.Concat(sideFiles, wantedFor(report.Unnamed))
		s.Tried = d.helpFrom(s.Wanted)
	}
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(stampOf(result)), 0o777); err != nil {
		return err
	}
	return os.WriteFile(stampOf(result), text, 0o666) // a stamp that is cut short only costs a rerun
}

// wantedFor lists where the system keeps the debug files of modules, and the modules themselves.
func wantedFor(unnamed []*export.Cause) (paths []string) {
	for _, m := range unnamed {
		if len(m.BuildID) > 2 {
			paths = append(paths, filepath.Join("/usr/lib/debug/.build-id", m.BuildID[:2], m.BuildID[2:]+".debug"))
		}
		if filepath.IsAbs(m.Module) {
			paths = append(paths, m.Module)
		}
	}
	return paths
}

// helpFrom returns a word for each source of symbols that there is now. Of a wanted file only the
// presence counts: a binary that has been rebuilt is no help.
func (d *Dir) helpFrom(wanted []string) []string {
	help := slices.Clone(d.help())
	for _, path := range wanted {
		for _, path := range slices.Compact([]string{path, filepath.Join(d.cfg.Sysroot, path)}) {
			if d.isPresent.Get(path, func() bool { return exists(path) }) {
				help = append(help, digest(path))
			}
		}
	}
	return help
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// givenHelp returns the states of the symbol files and directories that the user has named.
func (d *Dir) givenHelp() (help []string) {
	cfg := d.cfg
	for _, path := range slices.Concat(cfg.DebugDirs, cfg.Jitdumps, cfg.PerfMaps, []string{cfg.Kallsyms, cfg.Vmlinux}) {
		if exists(path) {
			help = append(help, stateOf(path, cfg.OutputDir))
		}
	}
	if cfg.Debuginfod {
		help = append(help, digest("debuginfod", os.Getenv("DEBUGINFOD_URLS")))
	}
	return help
}

// stateOf stands for the sizes and times of a file, or of the files below a directory but for those
// in the skipped ones.
func stateOf(path string, skipped ...string) string {
	var states []any
	path, _ = filepath.EvalSymlinks(path)
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, _ error) error {
		info, err := os.Stat(name)
		switch {
		case err != nil:
		case !entry.IsDir():
			states = append(states, strings.TrimPrefix(name, path), info.Size(), info.ModTime().UnixNano())
		case slices.ContainsFunc(skipped, func(dir string) bool { return isSameFile(info, dir) }):
			return filepath.SkipDir
		}
		return nil
	})
	return digest(states...)
}

func isSameFile(info fs.FileInfo, path string) bool {
	other, err := os.Stat(path)
	return err == nil && os.SameFile(info, other)
}

// recipeOf stands for the running program, and for the settings that shape a result but for those
// that only bring symbols.
func recipeOf(cfg *config.Config) (string, error) {
	shaping := *cfg
	shaping.OutputDir, shaping.Report, shaping.Format, shaping.SourceNames = "", "", "", nil
	shaping.Cores, shaping.Quiet, shaping.KeepGoing, shaping.Debuginfod = 0, false, false, false
	shaping.DebugDirs, shaping.Jitdumps, shaping.PerfMaps = nil, nil, nil
	shaping.Sysroot, shaping.Kallsyms, shaping.Vmlinux = "", "", ""
	settings, err := shaping.YAML()
	return digest(programHash(), string(settings)), err
}

// programHash tells versions apart that have no number, such as one with a user's own visitor. A
// program that cannot read itself takes no result as up to date.
var programHash = sync.OnceValue(func() uint64 {
	path, _ := os.Executable()
	file, err := os.Open(path)
	if err != nil {
		return rand.Uint64()
	}
	defer file.Close()
	hash := xxh3.New()
	if _, err := io.Copy(hash, file); err != nil {
		return rand.Uint64()
	}
	return hash.Sum64()
})
