package fixups

import (
	"maps"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/samples"
)

func TestTheSurveyTellsApartLinksWithTheSameAddresses(t *testing.T) {
	code := func(name string, pid int64, start uint64, birth int64) codeindex.Code {
		life := codeindex.Span{From: birth, Until: codeindex.Always.Until}
		return codeindex.Code{Name: name, PID: pid, Start: start, Size: 0x100, Life: life}
	}
	log := &codeindex.Log{Code: []codeindex.Code{
		code("leaf", 1, 0x1000, 0), code("root", 1, 0x2000, 0), code("leaf2", 1, 0x1000, 20), code("root2", 1, 0x2000, 40),
		code("otherLeaf", 2, 0x1000, 0), code("otherRoot", 2, 0x2000, 0),
	}}
	var batch samples.Batch
	chain := []samples.Address{{Raw: 0x1010, Kind: samples.Exact}, {Raw: 0x2010, Kind: samples.Return}}
	for _, at := range []struct{ pid, time int64 }{{1, 10}, {2, 10}, {1, 30}, {1, 50}} {
		batch.Append(&samples.Sample{Has: samples.HasPID, PID: at.pid, Time: at.time, Chain: chain})
	}

	got := map[string]bool{}
	index := codeindex.New(log, &samples.Source{}, objfile.NewLibrary(objfile.Search{}))
	survey(program.New(index, ""), func(visit func(*samples.Batch)) { visit(&batch) }, func(l link) {
		if l.next != nil {
			got[codeindex.RegionOf(l.frame).Code.Name+" "+codeindex.RegionOf(l.next).Code.Name] = true
		}
	})
	want := map[string]bool{"leaf root": true, "otherLeaf otherRoot": true, "leaf2 root": true, "leaf2 root2": true}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
