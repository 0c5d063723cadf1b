package jit

import (
	"context"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/forktree"
	"github.com/stackmend/stackmend/samples"
)

// fit is the evidence that a file describes an address space: the number of its code objects that
// lie in the space's anonymous memory. It is conflicts if the file cannot be that space's.
type fit int

const conflicts fit = -1

// fitOf relies on a runtime's code getting other addresses in every run. Code in a mapped file says
// nothing, as the builtins of an executable with a fixed address are the same each time.
func fitOf(file *sideFile, s *space) fit {
	var anonymous, inFiles, unmapped int
	for i := range file.code {
		switch m := s.firstMapping(file.code[i].Start); {
		case m == nil:
			unmapped++
		case !m.HasFile():
			anonymous++
		default:
			inFiles++
		}
	}
	if anonymous == 0 && unmapped > 0 && (inFiles > 0 || s.hasAnonymous()) {
		return conflicts
	}
	return fit(anonymous)
}

// bestFit returns the candidate that a file fits best, and of equals the last.
func bestFit(file *sideFile, candidates []*space) (best *space, most fit) {
	most = conflicts
	for _, s := range candidates {
		if f := fitOf(file, s); f >= most {
			best, most = s, f
		}
	}
	return best, most
}

// ownerOf returns the address space that a given file describes, or nil. The file may have been
// renamed, and in a container its pid is not the recorded one.
func (a *attacher) ownerOf(ctx context.Context, file *sideFile) (*space, error) {
	var mappers []*space
	for _, s := range a.spaces.all {
		if file.kind == jitdump && s.dumpMapping(file) != nil {
			mappers = append(mappers, s)
		}
	}
	for _, named := range [...][]*space{mappers, a.spaces.ofPID(file.pid)} {
		if owner, fit := bestFit(file, named); fit != conflicts {
			return owner, nil
		}
	}
	// A parent comes before the children that inherit its memory, and so must come last here.
	jitting := slices.DeleteFunc(slices.Clone(a.spaces.all), func(s *space) bool { return !s.mapsAnonymous })
	slices.Reverse(jitting)
	if owner, fit := bestFit(file, jitting); fit > 0 {
		return owner, nil
	}
	if len(jitting) > 0 {
		return nil, nil
	}
	// The input says nothing of generated code, as is usual for a buffer.
	owner := &space{Space: forktree.Space{PID: codeindex.EveryProcess, From: math.MinInt64, Until: math.MaxInt64}}
	err := eachBatch(ctx, a.rec, func(batch *samples.Batch) {
		if file.pid != 0 && slices.Contains(batch.PID, file.pid) {
			owner.PID = file.pid
		}
	})
	return owner, err
}

// predates reports whether a jitdump on the recording's clock was complete before the address space
// began, or before it mapped a dump of that name.
func (a *attacher) predates(file *sideFile, s *space) bool {
	if len(file.code) == 0 || string(file.clock) != a.rec.Source.Clock || file.clock == untimed {
		return false
	}
	begin := s.start()
	if m := s.dumpMapping(file); m != nil {
		begin = max(begin, m.Life.From)
	}
	return file.code[len(file.code)-1].Life.From < begin
}

// isOlder reports whether a file was last written before an address space began.
func (a *attacher) isOlder(file openFile, s *space) bool {
	const coarsestFileTime = 2 * time.Second
	offset := a.rec.Source.WallOffset
	return offset != nil && wasObserved(s.start()) &&
		file.modified.Add(coarsestFileTime).Before(time.Unix(0, s.start()+*offset))
}

// dumpMapping returns the space's first mapping of a jitdump, known by its name or its pid.
func (s *space) dumpMapping(file *sideFile) *codeindex.Mapping {
	for _, m := range s.dumps {
		path := livePath(m)
		if pid, ok := pidInName(path); ok && pid == file.pid || filepath.Base(path) == filepath.Base(file.path) {
			return m
		}
	}
	return nil
}
