package perfdata

import (
	"time"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
)

// attachBuildIDs gives the mappings the ids that perf lists by path. It reads those when the
// recording ends, so one is not that of a file that had left its path by then.
func (p *reader) attachBuildIDs() {
	type pathOnDevice struct {
		path   string
		device uint64
	}
	last := map[pathOnDevice]*codeindex.Mapping{}
	for i := range p.log.Mappings {
		m := &p.log.Mappings[i]
		key := pathOnDevice{m.Path, m.Device}
		if m.Inode != 0 && (last[key] == nil || last[key].Life.From <= m.Life.From) {
			last[key] = m
		}
	}
	successors := objfile.Successors{}
	for i := range p.log.Mappings {
		m := &p.log.Mappings[i]
		id := p.buildIDs[fileName(m.Path)]
		if m.BuildID != "" || id == "" {
			continue
		}
		if m.Inode != 0 {
			ref := p.refOf(m, id)
			later := last[pathOnDevice{m.Path, m.Device}]
			if objfile.AreTwoFiles(m.Inode, m.Generation, later.Inode, later.Generation) || successors.OwnBuildID(&ref) {
				continue
			}
		}
		m.BuildID = id
	}
}

func (p *reader) refOf(m *codeindex.Mapping, buildID string) objfile.Ref {
	host := p.log.Host
	ref := objfile.Ref{
		Path: m.Path, BuildID: buildID, Device: m.Device, Inode: m.Inode, Generation: m.Generation,
		Host: host.Name, RecordedAt: host.RecordedAt,
	}
	if m.Life.From > 0 {
		ref.Age = time.Duration(host.LastTime - m.Life.From)
	}
	return ref
}
