package codeindex_test

import (
	"debug/elf"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

func TestTheSamplesVouchForABinaryWithNoBuildID(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("builds for Linux on x86-64")
	}
	const start, callSize = 0x7000_0000, 5
	path := filepath.Join(t.TempDir(), "calls.so")
	testenv.Run(t, "gcc", "-shared", "-nostdlib", "-Wl,--build-id=none", "-o", path, "../internal/codeindex/objfile/testdata/calls.s")
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text := file.Section(".text").Offset
	for name, c := range map[string]struct {
		moved uint64
		pid   int64
		has   samples.Field
		named bool
	}{
		"a copy": {0, 7, samples.HasPID, true}, "a rebuild": {1, 7, samples.HasPID, false},
		"a rebuild whose samples have no pid": {1, 0, 0, false},
	} {
		library := objfile.NewLibrary(objfile.Search{})
		log := &codeindex.Log{Mappings: []codeindex.Mapping{{Path: path, PID: 7, Start: start, Size: 4096, Offset: text, Life: codeindex.Always}}}
		log.Host.Name = "another machine"
		sample := samples.Sample{PID: c.pid, Has: c.has}
		for call := range uint64(4) {
			sample.Chain = append(sample.Chain, samples.Address{Raw: start + (call+1)*callSize - c.moved})
		}
		var batch samples.Batch
		batch.Append(&sample)
		index := codeindex.New(log, &samples.Source{}, library)
		index.Witness(func(visit func(*samples.Batch)) { visit(&batch) })
		view := index.View()
		view.At(7, 0)
		region := codeindex.RegionOf(view.Frame(sample.Chain[0], samples.Sampled))
		if lines := region.Lines(sample.Chain[0], true); (len(lines) > 0) != c.named {
			t.Errorf("%s is named %v", name, lines)
		}
		library.Close()
	}
}
