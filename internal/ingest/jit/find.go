package jit

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// lead is a side file that a recording points to, and the places where it may be.
type lead struct {
	kind kind
	// spaces are those that the file may describe: the one that mapped it, or all of a pid.
	spaces []*space
	// isMapped is set for a jitdump that the process is known to have written, at the recorded path.
	isMapped bool
	recorded string
	// places are in order of preference.
	places []place
}

type place struct {
	path string
	// isCopy marks a place beside the input, where someone put the file on purpose.
	isCopy bool
	// isGuess marks the root of a process that runs now, and may be another with the same pid.
	isGuess bool
}

// isCovered reports whether another file stands in for the lead's. A process can map several
// jitdumps, and a perf map is of use beside a jitdump.
func (l lead) isCovered() bool {
	return slices.ContainsFunc(l.spaces, func(s *space) bool {
		if l.kind == perfMap {
			return s.hasMap
		}
		return s.hasGivenFile
	})
}

// finder knows where side files lie, and which may be used unasked.
type finder struct {
	// inputDir is empty, and input is nil, for a stream.
	inputDir string
	input    os.FileInfo
	locate   func(pid int64, recorded string) string
}

func newFinder(inputPath string) *finder {
	info, err := os.Stat(inputPath)
	if err != nil {
		return &finder{}
	}
	return &finder{inputDir: filepath.Dir(filepath.Clean(inputPath)), input: info}
}

// leads lists the mapped jitdumps, and then for each process the files that bear its pid.
func (f *finder) leads(ss *spaces) []lead {
	var mapped, byPID []lead
	for _, s := range ss.all {
		seen := map[string]bool{}
		for _, m := range s.dumps {
			if path := livePath(m); !seen[path] {
				seen[path] = true
				mapped = append(mapped, lead{kind: jitdump, spaces: []*space{s}, isMapped: true, recorded: path, places: f.places(s.PID, path)})
			}
		}
		if isFirstOfPID := ss.tree.History(s.PID)[0].Number == s.Number; isFirstOfPID {
			all := ss.ofPID(s.PID)
			if !slices.ContainsFunc(all, func(s *space) bool { return len(s.dumps) > 0 }) {
				byPID = append(byPID, lead{kind: jitdump, spaces: all, places: f.beside(fmt.Sprintf("jit-%d.dump", s.PID))})
			}
			byPID = append(byPID, lead{kind: perfMap, spaces: all, places: f.mapPlaces(all)})
		}
	}
	return append(mapped, byPID...)
}

// mapPlaces lists where the perf map of a pid may be. A process in a container names it after its
// pid there, which the name of its jitdump gives away, as does the kernel while it runs.
func (f *finder) mapPlaces(all []*space) []place {
	pid := all[0].PID
	pids := []int64{pid}
	for _, s := range all {
		for _, m := range s.dumps {
			if inner, ok := pidInName(livePath(m)); ok {
				pids = append(pids, inner)
			}
		}
	}
	var places []place
	for _, name := range slices.Compact(pids) {
		places = append(places, f.places(pid, MapPath(name))...)
	}
	if all[len(all)-1].hasAnonymous() {
		if inner, ok := InnermostPID(pid); ok && inner != pid {
			places = append(places, insideRoot(pid, MapPath(inner)))
		}
	}
	return places
}

// MapPath is where every runtime writes its perf map, whatever TMPDIR says.
func MapPath(pid int64) string { return fmt.Sprintf("/tmp/perf-%d.map", pid) }

func (f *finder) places(pid int64, recorded string) []place {
	if f.locate != nil && f.locate(pid, recorded) != "" {
		return []place{{path: f.locate(pid, recorded)}}
	}
	places := f.beside(path.Base(recorded))
	if len(places) == 0 || !isSamePath(places[0].path, recorded) {
		places = append(places, place{path: recorded})
	} else {
		places[0].isCopy = false
	}
	return append(places, insideRoot(pid, recorded))
}

func (f *finder) beside(name string) []place {
	if f.input == nil {
		return nil
	}
	return []place{{path: filepath.Join(f.inputDir, name), isCopy: true}}
}

func insideRoot(pid int64, recorded string) place {
	return place{path: fmt.Sprintf("/proc/%d/root%s", pid, path.Join("/", recorded)), isGuess: true}
}

func isSamePath(local, recorded string) bool {
	absolute, err := filepath.Abs(local)
	return err == nil && absolute == recorded
}

// InnermostPID returns the pid that a running process has in its own namespace.
func InnermostPID(pid int64) (inner int64, ok bool) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\nNSpid:")
	line, _, _ := strings.Cut(rest, "\n")
	inner, err := strconv.ParseInt(line[strings.LastIndexByte(line, '\t')+1:], 10, 64)
	return inner, err == nil
}

// IsDump reports whether a mapped path is that of a jitdump.
func IsDump(recorded string) bool {
	return strings.HasSuffix(recorded, ".dump") && strings.HasPrefix(path.Base(recorded), "jit-")
}

// pidInName returns the number in a name such as jit-7.dump or perf-7.map.
func pidInName(path string) (pid int64, ok bool) {
	for _, format := range [...]string{"jit-%d", "perf-%d"} {
		if _, err := fmt.Sscanf(filepath.Base(path), format, &pid); err == nil {
			return pid, true
		}
	}
	return 0, false
}
