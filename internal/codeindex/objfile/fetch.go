package objfile

import (
	"cmp"
	"errors"
	"fmt"
	"path"

	"github.com/stackmend/stackmend/internal/codeindex/debuginfod"
)

// Fetches reports whether the library asks servers for what this machine lacks.
func (l *Library) Fetches() bool { return l.search.Servers != nil }

// fetch returns a file from the debuginfod servers. It returns neither an image nor an error if they
// cannot be asked. The name is what the user knows the binary by.
func (l *Library) fetch(id string, kind debuginfod.Kind, name string) (*image, error) {
	if !l.Fetches() || !isBuildID(id) {
		return nil, nil
	}
	check := func(path string) error {
		im, release, err := mapELF(path)
		if err != nil {
			return err
		}
		defer release()
		switch {
		case !sameBuildID(id, im.buildID):
			return errors.New("its build id is not the one asked for")
		case kind == debuginfod.Executable && !im.hasCode():
			return errors.New("it has no code")
		case kind == debuginfod.DebugInfo && !im.hasSymbols() && !im.hasDWARF() && im.Section(".debug_str") == nil:
			return errors.New("it has no debug information")
		}
		return nil
	}
	o := l.fetched.Get([2]string{id, string(kind)}, func() (o outcome[*image]) {
		for _, spelling := range spellings(id) {
			var file string
			file, o.err = l.search.Servers.Fetch(debuginfod.Request{BuildID: spelling, Kind: kind, Name: path.Base(name), Check: check})
			if o.err == nil {
				o.value, o.err = l.mapELF(file)
				break
			}
		}
		return o
	})
	return o.value, o.err
}

// orFetched asks the servers for a binary that this machine lacks. It has at most the debug file,
// and problem says why not the binary.
func (l *Library) orFetched(ref *Ref, debugFile *image, problem *Problem) (*image, *Problem) {
	var err error
	if !ref.LocalOnly {
		var fetched *image
		fetched, err = l.fetch(ref.BuildID, debuginfod.Executable, ref.Path)
		if fetched == nil && debugFile == nil {
			fetched, err = l.fetch(ref.BuildID, debuginfod.DebugInfo, ref.Path)
		}
		// For a Dart executable's snapshot, the id leads only to the runtime or to other programs.
		if fetched != nil && fetched.part(ref.Offset) == fetched && fetched.couldBeMapped(ref, false) {
			return fetched, nil
		}
	}
	if debugFile != nil {
		return debugFile, nil
	}
	return nil, problem.withServers(ref.BuildID, l.Fetches(), err)
}

// withFetchedDebugFile returns a second File of a binary, if a server has its lines and this machine
// has not. The repairs look into libraries that no sample has hit, and keep to the first File. So
// only what has to be named is fetched.
func (l *Library) withFetchedDebugFile(f *File, binary, dwarfFile *image) outcome[*File] {
	if !l.Fetches() || dwarfFile != nil || f.dart || f.goTable() != nil {
		return outcome[*File]{}
	}
	debugFile, err := l.fetch(binary.buildID, debuginfod.DebugInfo, binary.name())
	if debugFile == nil || debugFile == f.debugFile() {
		return outcome[*File]{err: err}
	}
	return outcome[*File]{value: l.fileOf(parts{binary: binary, debugFile: debugFile}, new(Ref))}
}

// best returns the File that knows the most names.
func (f *File) best() *File { return cmp.Or(f.fetched().value, f) }

// name returns what to call an image in a message.
func (im *image) name() string {
	if im.path == "" || path.Base(im.path) == string(debuginfod.Executable) {
		return im.buildID
	}
	return im.path
}

// withServers adds why the servers were of no help or, if they were not asked, that they might be.
func (p *Problem) withServers(buildID string, asked bool, err error) *Problem {
	switch {
	case err != nil:
		return &Problem{fmt.Sprintf("%s, and %v", p.Reason, err), p.Advice}
	case !asked && isBuildID(buildID):
		return &Problem{p.Reason, p.Advice + ", or fetch it with --debuginfod"}
	}
	return p
}
