package objfile_test

import (
	"archive/zip"
	"bytes"
	"testing"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
)

// apk writes an APK that holds one library.
func (w workshop) apk(name, member string, library []byte, method uint16) {
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	entry, err := archive.CreateHeader(&zip.FileHeader{Name: member, Method: method})
	must(w, err)
	_, err = entry.Write(library)
	must(w, err)
	must(w, archive.Close())
	w.write(name, content.String())
}

// TestFlutterApp has the files of `flutter build apk --split-debug-info`.
func TestFlutterApp(t *testing.T) {
	t.Parallel()
	const member = "lib/x86_64/libapp.so"
	w := newWorkshop(t)
	w.run("dart compile aot-snapshot -S @symbols/app.symbols --extra-gen-snapshot-options=--strip -o @libapp.so testdata/mix.dart")
	w.apk("device/data/app/example/base.apk", member, w.read("libapp.so"), zip.Store)
	w.apk("build/app-release.apk", member, w.read("libapp.so"), zip.Deflate)
	ref, fold := w.mapping("libapp.so"), w.symbol("symbols/app.symbols", "Folder.fold")
	ref.Path, ref.BuildID = "/data/app/example/base.apk!/"+member, w.buildID("libapp.so")

	symbols := w.path("symbols")
	for name, test := range map[string]struct {
		search  objfile.Search
		hasCode bool
	}{
		"the device's APK":     {objfile.Search{Sysroot: w.path("device"), DebugDirs: []string{symbols}}, true},
		"the build's APK":      {objfile.Search{DebugDirs: []string{w.path("build"), symbols}}, true},
		"the debug file alone": {objfile.Search{DebugDirs: []string{symbols}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			file := open(t, test.search, ref)
			wantChain(t, file, fold, "mix < Folder.fold")
			// A snapshot is loaded as it lies in its file.
			if address, _ := file.Address(fold.Value); address != fold.Value || (len(file.Bytes(address, 1)) > 0) != test.hasCode {
				t.Errorf("fold is at %#x, want %#x; its code is %x", address, fold.Value, file.Bytes(address, 1))
			}
		})
	}
	if file := open(t, objfile.Search{Sysroot: w.path("device")}, ref); chain(file, fold.Value) != "" {
		t.Errorf("the stripped library names fold %q", chain(file, fold.Value))
	}
	w.write("damaged/data/app/example/base.apk", "PK")
	if _, err := tryOpen(t, objfile.Search{Sysroot: w.path("damaged")}, ref); reason(err) != "damaged APK: "+zip.ErrFormat.Error() {
		t.Errorf("got %v", err)
	}
}
