package objfile_test

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
)

// recorded returns what perf notes of a file that it sees mapped, in a recording that ends in an hour.
func (w workshop) recorded(name string) objfile.Ref {
	info, err := os.Stat(w.path(name))
	must(w, err)
	stat, ref := info.Sys().(*syscall.Stat_t), w.mapping(name)
	ref.Device, ref.Inode = uint64(unix.Major(stat.Dev))<<32|uint64(unix.Minor(stat.Dev)), stat.Ino
	ref.RecordedAt = time.Now().Add(time.Hour).UnixNano()
	ref.Host, err = os.Hostname()
	must(w, err)
	return ref
}

func TestNeverTheWrongBinary(t *testing.T) {
	const changed = "the file has changed since it was recorded"
	type ref = objfile.Ref
	w := newWorkshop(t)
	path := w.path("program")
	w.run("gcc -o @program"+tally, "cp @program @new"+path, "cp @program @old"+path, "cp @program @dir/program", "cp @program @restored", "mkfifo @fifo",
		"cp @program @cached", "ln @cached @link")
	w.write("text", "no binary")
	for _, name := range []string{"old" + path, "restored", "cached"} {
		must(t, os.Chtimes(w.path(name), time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	hourAgo, id := time.Now().Add(-time.Hour).UnixNano(), w.buildID("program")
	debugDir, oldRoot, newRoot := objfile.Search{DebugDirs: []string{w.path("dir")}}, objfile.Search{Sysroot: w.path("old")}, objfile.Search{Sysroot: w.path("new")}
	for name, c := range map[string]struct {
		search objfile.Search
		edit   func(*ref)
		want   string
	}{
		"untouched":                      {edit: func(*ref) {}},
		"written since":                  {edit: func(r *ref) { r.RecordedAt = hourAgo }, want: changed},
		"written during the recording":   {edit: func(r *ref) { r.Age = 2 * time.Hour }, want: changed},
		"another inode":                  {edit: func(r *ref) { r.Inode++ }, want: changed},
		"another inode and device":       {edit: func(r *ref) { r.Inode, r.Device = r.Inode+1, r.Device+1 }, want: changed},
		"another device, as on btrfs":    {edit: func(r *ref) { r.Device++ }},
		"put there with an old date":     {edit: func(r *ref) { *r = w.recorded("restored"); r.RecordedAt = hourAgo }, want: changed},
		"linked into perf's cache since": {edit: func(r *ref) { *r = w.recorded("cached"); r.RecordedAt = hourAgo }},
		"on another machine":             {edit: func(r *ref) { r.Host += "2" }, want: "the file was recorded on another machine"},
		"only a path":                    {edit: func(r *ref) { *r = ref{Path: path} }},
		"deleted":                        {edit: func(r *ref) { *r = ref{Path: path + " (deleted)"} }, want: changed},
		"deleted, with its build id":     {edit: func(r *ref) { r.Path, r.BuildID, r.RecordedAt = path+" (deleted)", id, hourAgo }},
		"another build id":               {edit: func(r *ref) { r.BuildID = "0123456789abcdef" }, want: "the file's build id is not"},
		"an older file in the sysroot":   {search: oldRoot, edit: func(r *ref) { r.RecordedAt = hourAgo }},
		"a newer file in the sysroot":    {search: newRoot, edit: func(r *ref) { r.RecordedAt = hourAgo }, want: "the file in the sysroot is newer"},
		"a newer one with the build id":  {search: newRoot, edit: func(r *ref) { r.RecordedAt, r.BuildID = hourAgo, id }},
		"a newer one, and the original":  {search: objfile.Search{Sysroot: w.path("new")}, edit: func(r *ref) { *r = w.recorded("cached"); r.RecordedAt = hourAgo }},
		"vouched for":                    {search: debugDir, edit: func(r *ref) { r.RecordedAt = hourAgo }},
		"vouched for, but too small":     {search: debugDir, edit: func(r *ref) { r.Offset = 1 << 20 }, want: "the file is not the recorded one"},
		"the earlier of two files":       {search: debugDir, edit: func(r *ref) { r.Inode, r.Superseded = 1, true }, want: "the file was replaced during"},
		"a path that leaves a sysroot":   {search: oldRoot, edit: func(r *ref) { *r = ref{Path: "/../program"} }, want: "file not found"},
		"a FIFO":                         {edit: func(r *ref) { r.Path = w.path("fifo") }, want: "not a regular file"},
		"a directory":                    {edit: func(r *ref) { r.Path = w.dir }, want: "not a regular file"},
		"text":                           {edit: func(r *ref) { r.Path = w.path("text") }, want: "not an ELF file"},
	} {
		r := w.recorded("program")
		c.edit(&r)
		if _, err := tryOpen(t, c.search, r); !strings.HasPrefix(reason(err), c.want) || (err == nil) != (c.want == "") {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestTheBuildIDOfAFileThatCameDuringTheRecording(t *testing.T) {
	w := newWorkshop(t)
	w.run("gcc -o @program"+tally, "gcc -o @next"+tally+" -O0")
	first, firstID := w.recorded("program"), w.buildID("program")
	w.run("mv @next @program")
	second := w.recorded("program")
	successors := objfile.Successors{}
	first.BuildID, second.BuildID = w.buildID("program"), w.buildID("program")
	if !successors.OwnBuildID(&first) || successors.OwnBuildID(&second) {
		t.Error("the id that perf reads at the end is not told to be the second file's")
	}
	first.BuildID = firstID
	if successors.OwnBuildID(&first) {
		t.Error("the first file's own id is doubted")
	}
}
