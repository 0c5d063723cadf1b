//go:build unix

package atomicfile_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stackmend/stackmend/internal/atomicfile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inDirectory moves to a directory that holds the file "old".
func inDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("old", []byte("before"), 0o600))
}

func begin(t *testing.T, path string, perm fs.FileMode) *atomicfile.File {
	t.Helper()
	f, err := atomicfile.Create(path, perm)
	must(t, err)
	_, err = io.WriteString(f, "after")
	must(t, err)
	return f
}

// holds checks the directory's names and what each leads to. A link is marked with @.
func holds(t *testing.T, want string) {
	t.Helper()
	entries, err := os.ReadDir(".")
	must(t, err)
	var got []string
	for _, e := range entries {
		content, _ := os.ReadFile(e.Name())
		got = append(got, e.Name()+map[fs.FileMode]string{fs.ModeSymlink: "@"}[e.Type()]+"="+string(content))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("directory holds %q, want %q", got, want)
	}
}

func TestNothingChangesUntilCommit(t *testing.T) {
	inDirectory(t)
	begin(t, "old", 0o666).Abort()
	holds(t, "old=before")

	a, b := begin(t, "old", 0o666), begin(t, "new", 0o666)
	atomicfile.AbortAll()
	if atomicfile.Commit(a, b) == nil {
		t.Error("aborted files were committed")
	}
	holds(t, "old=before")

	a, b = begin(t, "old", 0o666), begin(t, "new", 0o666)
	must(t, atomicfile.Commit(a, b))
	a.Abort()
	holds(t, "new=after old=after")
}

func TestOneUnfinishedFileStopsAll(t *testing.T) {
	inDirectory(t)
	a, b := begin(t, "old", 0o666), begin(t, "new", 0o666)
	b.Abort()
	if err := atomicfile.Commit(a, b); err == nil || !strings.HasPrefix(err.Error(), "write new: ") {
		t.Errorf("error: %v", err)
	}
	holds(t, "old=before")
}

func TestLinksAreFollowed(t *testing.T) {
	inDirectory(t)
	must(t, errors.Join(os.Symlink("old", "link"), os.Symlink("new", "dangling")))
	must(t, atomicfile.Commit(begin(t, "link", 0o666), begin(t, "dangling", 0o666)))
	holds(t, "dangling@=after link@=after new=after old=after")
}

func TestPermissions(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	for _, c := range []struct {
		situation       string
		old, perm, want fs.FileMode
	}{
		{"private stays private", 0o600, 0o666, 0o600},
		{"shared stays shared", 0o664, 0o666, 0o664},
		{"secrets replace a public file", 0o644, 0o600, 0o600},
	} {
		inDirectory(t)
		must(t, os.Chmod("old", c.old))
		must(t, begin(t, "old", c.perm).Commit())
		if info, err := os.Stat("old"); err != nil || info.Mode() != c.want {
			t.Errorf("%s: mode %v, error %v", c.situation, info.Mode(), err)
		}
	}
}

func TestStreamsAreWrittenDirectly(t *testing.T) {
	inDirectory(t)
	redirected, err := os.OpenFile("old", os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer redirected.Close()
	must(t, begin(t, fmt.Sprint("/dev/fd/", redirected.Fd()), 0o666).Commit())
	holds(t, "old=beforeafter")

	must(t, syscall.Mkfifo("fifo", 0o600))
	read := make(chan []byte)
	go func() {
		content, _ := os.ReadFile("fifo")
		read <- content
	}()
	must(t, begin(t, "fifo", 0o666).Commit())
	if content := <-read; string(content) != "after" {
		t.Errorf("the FIFO gave %q", content)
	}
}

func TestErrorsNameTheDestination(t *testing.T) {
	inDirectory(t)
	for path, want := range map[string]string{
		"missing/out": "create missing/out: no such file or directory",
		".":           "create .: is a directory",
	} {
		if _, err := atomicfile.Create(path, 0o666); err == nil || err.Error() != want {
			t.Errorf("error %v, want %s", err, want)
		}
	}
	holds(t, "old=before")
}
