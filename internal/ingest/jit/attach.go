package jit

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
)

// Options are the settings of [Attach].
type Options struct {
	// Jitdumps and PerfMaps name files to use in place of those that would be found.
	Jitdumps, PerfMaps []string
	// KeepGoing makes a warning of damage in a file, and keeps what comes before it.
	KeepGoing bool
	// Locate, if set, returns where a file that a process wrote can be read now, or "". A recorder
	// knows that of processes whose mount namespace is gone.
	Locate func(pid int64, recorded string) string
}

// Attach appends the code of a recording's side files to its log, unless rec.HasJITCode says that
// it is there already. The input's path is empty for a stream.
func Attach(rec *ingest.Recording, inputPath string, options Options) error {
	if rec.HasJITCode {
		if len(options.Jitdumps)+len(options.PerfMaps) > 0 {
			rec.Warnings = append(rec.Warnings, "the input holds its JIT code, so the given jitdumps and perf maps are not used")
		}
		return nil
	}
	a := &attacher{rec: rec, spaces: spacesOf(&rec.Log), finder: newFinder(inputPath), keepGoing: options.KeepGoing}
	a.finder.locate = options.Locate
	for _, path := range options.Jitdumps {
		if err := a.takeGiven(path, readJitdump); err != nil {
			return err
		}
	}
	for _, path := range options.PerfMaps {
		if err := a.takeGiven(path, readPerfMap); err != nil {
			return err
		}
	}
	for _, lead := range a.finder.leads(a.spaces) {
		if err := a.follow(lead); err != nil {
			return err
		}
	}
	return a.date()
}

// WantedNames lists the names that [Attach] would look for beside the input, there or not.
func WantedNames(rec *ingest.Recording) (names []string) {
	if rec.HasJITCode {
		return nil
	}
	for _, lead := range newFinder(".").leads(spacesOf(&rec.Log)) {
		for _, place := range lead.places {
			names = append(names, filepath.Base(place.path))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// sideFile is the content of a jitdump or a perf map.
type sideFile struct {
	path string
	// pid is the writer's own idea of its pid, or 0.
	pid int64
	// code has the writer's pids. Where the file has a clock, it is sorted by its lives' stamps.
	code    []codeindex.Code
	clock   clock
	runtime *runtime
	// flaw says what was cut off or skipped, if anything.
	flaw string
}

// claim is a side file, or a child process's part of one, with the address space that it describes.
type claim struct {
	*sideFile
	space *space
}

type attacher struct {
	rec       *ingest.Recording
	spaces    *spaces
	finder    *finder
	keepGoing bool
	claims    []claim
}

func (a *attacher) warn(format string, args ...any) {
	a.rec.Warnings = append(a.rec.Warnings, fmt.Sprintf(format, args...))
}

// takeGiven uses a file that the user named, for the process that it suits.
func (a *attacher) takeGiven(path string, read reader) error {
	opened, _, err := openRegular(path)
	if err != nil {
		return err
	}
	file, err := a.load(opened, read)
	if err != nil {
		return err
	}
	owner, err := a.ownerOf(file)
	switch {
	case err != nil:
		return err
	case owner == nil || a.predates(file, owner):
		a.warn("%s is not used: it describes none of the recorded processes", path)
	case owner.source != givenDump || file.clock != untimed:
		a.take(file, owner, givenMap, givenDump)
	}
	return nil
}

// follow uses the first of a lead's files that may be trusted and is this run's.
func (a *attacher) follow(lead lead) error {
	if lead.isCovered() {
		return nil
	}
	var refusals []string
	for _, place := range lead.places {
		opened, err := a.finder.open(place.path)
		if err != nil {
			if !isAbsent(err) && (lead.isMapped || !place.isGuess) {
				refusals = append(refusals, err.Error())
			}
			continue
		}
		isOld := !place.isCopy && a.isOlder(opened, lead.spaces[0])
		file, err := a.load(opened, lead.read)
		if err != nil {
			return err
		}
		owner, fit := bestFit(file, lead.spaces)
		switch {
		case isOld || fit == conflicts || a.predates(file, owner):
			refusals = append(refusals, fmt.Sprintf("%s is not used: it comes from another run", place.path))
		case fit > 0 || place.isCopy || lead.isMapped:
			a.take(file, owner, foundMap, foundDump)
			return nil
		case !place.isGuess && len(file.code) > 0:
			refusals = append(refusals, fmt.Sprintf("%s is not used: nothing shows that it is this run's; name it with --perf-map to use it", place.path))
		}
	}
	if lead.isMapped && len(refusals) == 0 {
		a.warn("cannot find %s, so its code has no names: copy it beside the input, or give --jitdump", lead.recorded)
	}
	a.rec.Warnings = append(a.rec.Warnings, refusals...)
	return nil
}

// load reads a file and closes it.
func (a *attacher) load(opened openFile, read reader) (*sideFile, error) {
	defer opened.Close()
	file := &sideFile{path: opened.Name()}
	file.pid, _ = pidInName(file.path)
	if err := read(file, opened, opened.size); err != nil {
		if !a.keepGoing {
			return nil, fmt.Errorf("%s: %w", file.path, err)
		}
		file.flaw = fmt.Sprintf("%v; the rest is left out", err)
	}
	file.undecorate()
	return file, nil
}

// take records that a file describes an address space. A forked child that went on writing to its
// parent's jitdump gets its own records.
func (a *attacher) take(file *sideFile, owner *space, asMap, asDump source) {
	if file.flaw != "" {
		a.warn("%s: %s", file.path, file.flaw)
	}
	if file.clock == untimed {
		owner.source = max(owner.source, asMap)
	} else {
		owner.source = max(owner.source, asDump)
	}
	parts := map[*space]*sideFile{}
	file.code = slices.DeleteFunc(file.code, func(code codeindex.Code) bool {
		child := a.spaces.childOf(owner, code.PID)
		if child == nil || file.pid != owner.pid {
			return false
		}
		if parts[child] == nil {
			parts[child] = &sideFile{path: file.path, clock: file.clock, runtime: file.runtime}
			a.claims = append(a.claims, claim{parts[child], child})
		}
		parts[child].code = append(parts[child].code, code)
		return true
	})
	a.claims = append(a.claims, claim{file, owner})
}

// date gives all claimed code its process and its life, and appends it to the log.
func (a *attacher) date() error {
	timelines := make([]*timeline, len(a.claims))
	for i, c := range a.claims {
		timelines[i] = newTimeline(c, a.rec)
	}
	if err := alignClocks(timelines, a.rec); err != nil {
		return err
	}
	for _, t := range timelines {
		if doubt := t.doubt(); doubt != "" {
			a.warn("%s: %s", t.path, doubt)
		}
		a.rec.Log.Code = t.appendCode(a.rec.Log.Code)
		a.rec.HasJITCode = true
	}
	return nil
}
