package jit

import (
	"context"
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
	// KeepGoing makes a warning of damage in one of those, as it always is in a file that was found.
	KeepGoing bool
	// Locate, if set, returns where a file that a process wrote can be read now, or "". A recorder
	// knows that of processes whose mount namespace is gone.
	Locate func(pid int64, recorded string) string
}

// Attach appends the code of a recording's side files to its log, unless rec.HasJITCode says that
// it is there already. The input's path is empty for a stream.
func Attach(ctx context.Context, rec *ingest.Recording, inputPath string, options Options) error {
	if rec.HasJITCode {
		if len(options.Jitdumps)+len(options.PerfMaps) > 0 {
			rec.Warnings = append(rec.Warnings, "the input holds its JIT code, so the given jitdumps and perf maps are not used")
		}
		return doubtSnapshots(ctx, rec)
	}
	a := &attacher{rec: rec, spaces: spacesOf(&rec.Log), finder: newFinder(inputPath), keepGoing: options.KeepGoing}
	a.finder.locate = options.Locate
	for _, path := range options.Jitdumps {
		if err := a.takeGiven(ctx, path, jitdump); err != nil {
			return err
		}
	}
	for _, path := range options.PerfMaps {
		if err := a.takeGiven(ctx, path, perfMap); err != nil {
			return err
		}
	}
	for _, lead := range a.finder.leads(a.spaces) {
		a.follow(ctx, lead)
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	if err := a.date(ctx); err != nil {
		return err
	}
	return doubtSnapshots(ctx, rec)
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
func (a *attacher) takeGiven(ctx context.Context, path string, kind kind) error {
	opened, _, err := openRegular(path)
	if err != nil {
		return err
	}
	file, damage := load(ctx, opened, kind)
	if damage != nil && !a.keepGoing {
		return fmt.Errorf("%s: %w", path, damage)
	}
	owner, err := a.ownerOf(ctx, file)
	switch {
	case err != nil:
		return err
	case damage != nil && len(file.code) == 0:
		a.warn("%s is not used: %v", path, damage)
	case owner == nil || a.predates(file, owner):
		a.warn("%s is not used: it describes none of the recorded processes", path)
	default:
		owner.hasGivenFile = true
		a.take(file, owner)
	}
	return ctx.Err()
}

// follow uses the first of a lead's files that may be trusted and is this run's. Nobody asked for
// these files, so nothing that is wrong with them is an error.
func (a *attacher) follow(ctx context.Context, lead lead) {
	if lead.isCovered() {
		return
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
		file, damage := load(ctx, opened, lead.kind)
		owner, fit := bestFit(file, lead.spaces)
		switch {
		case damage != nil && len(file.code) == 0:
			refusals = append(refusals, fmt.Sprintf("%s is not used: %v", place.path, damage))
		case isOld || fit == conflicts || a.predates(file, owner):
			refusals = append(refusals, fmt.Sprintf("%s is not used: it comes from another run", place.path))
		case fit > 0 || place.isCopy || lead.isMapped:
			a.take(file, owner)
			return
		case !place.isGuess && len(file.code) > 0:
			refusals = append(refusals, fmt.Sprintf("%s is not used: nothing shows that it is this run's; name it with --perf-map to use it", place.path))
		}
	}
	if lead.isMapped && len(refusals) == 0 {
		a.warn("cannot find %s, so its code has no names: copy it beside the input, or give --jitdump", lead.recorded)
	}
	if lead.kind == jitdump || !slices.ContainsFunc(lead.spaces, func(s *space) bool { return s.hasDump }) {
		a.rec.Warnings = append(a.rec.Warnings, refusals...)
	}
}

// take records that a file describes an address space. A forked child that went on writing to its
// parent's jitdump gets its own records.
func (a *attacher) take(file *sideFile, owner *space) {
	if file.kind == perfMap {
		owner.hasMap = true
		a.claims = append(a.claims, claim{file, owner})
		return
	}
	owner.hasDump = true
	parts := map[int64]*sideFile{owner.PID: file}
	all := file.code
	file.code = file.code[:0]
	for _, code := range all {
		if parts[code.PID] == nil {
			parts[code.PID] = file
			if child := a.spaces.childOf(owner, code.PID); child != nil && file.pid == owner.PID {
				parts[code.PID] = &sideFile{path: file.path, clock: file.clock, runtime: file.runtime}
				a.claims = append(a.claims, claim{parts[code.PID], child})
			}
		}
		parts[code.PID].code = append(parts[code.PID].code, code)
	}
	a.claims = append(a.claims, claim{file, owner})
}

// date gives all claimed code its process and its life, and appends it to the log.
func (a *attacher) date(ctx context.Context) error {
	timelines := a.timelines()
	if err := alignClocks(ctx, timelines, a.rec); err != nil {
		return err
	}
	for _, t := range timelines {
		for _, warning := range t.warnings() {
			a.warn("%s: %s", t.path, warning)
		}
		a.rec.Log.Code = t.appendCode(a.rec.Log.Code)
		a.rec.HasJITCode = true
	}
	return ctx.Err()
}

// timelines returns one for each claim, except that a perf map only fills in the jitdump of its
// address space, if there is one.
func (a *attacher) timelines() (all []*timeline) {
	dumpsOf := map[*space][]*timeline{}
	for _, c := range a.claims {
		c.code = slices.DeleteFunc(c.code, func(code codeindex.Code) bool { return code.Size == 0 })
		if c.kind == jitdump {
			t := newTimeline(c, a.rec)
			all, dumpsOf[c.space] = append(all, t), append(dumpsOf[c.space], t)
		}
	}
	for _, c := range a.claims {
		if c.kind == jitdump {
			continue
		}
		dumps := dumpsOf[c.space]
		if len(dumps) == 0 {
			all = append(all, newTimeline(c, a.rec))
			continue
		}
		filled := dumps[0]
		for _, t := range dumps {
			c.code = unannounced(c.code, t.code)
			if t.flaw != "" {
				filled = t
			}
		}
		filled.filler, filled.fillerPath = append(filled.filler, c.code...), c.path
	}
	return all
}
