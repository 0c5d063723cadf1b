package perfdata

import (
	"testing"

	"github.com/stackmend/stackmend/codeindex"
)

func TestAPathsBuildIDIsThatOfItsLastFile(t *testing.T) {
	p := &reader{buildIDs: map[string]string{"/gone/lib.so": "abcd"}}
	rows := []struct {
		situation         string
		time              int64
		inode, generation uint64
		want              string
	}{
		{"the last file", 9, 2, 5, "abcd"},
		{"the same, as /proc lists it", 0, 2, 0, "abcd"},
		{"an earlier file", 1, 1, 5, ""},
		{"an earlier file whose inode was used again", 2, 2, 4, ""},
	}
	for _, row := range rows {
		p.log.Mappings = append(p.log.Mappings, codeindex.Mapping{Path: "/gone/lib.so", Life: from(row.time), Inode: row.inode, Generation: row.generation})
	}
	p.attachBuildIDs()
	for i, row := range rows {
		if got := p.log.Mappings[i].BuildID; got != row.want {
			t.Errorf("%s has the id %q, want %q", row.situation, got, row.want)
		}
	}
}
