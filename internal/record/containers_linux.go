package record

import (
	"fmt"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/ingest/jit"
)

// containers holds open the directories in which processes of other mount namespaces announce
// their generated code. That keeps those readable after the namespace is gone.
type containers map[processDir]heldDir

type processDir struct {
	pid  int64
	path string
}

type heldDir struct {
	// File is nil if the directory is the recorder's own, or could not be opened.
	*os.File
	// innerPID is the process's pid in its own namespace, after which it names its perf map.
	innerPID int64
}

// hold takes a mapping of a jitdump, or of memory for generated code, as the sign of a runtime.
func (c containers) hold(m *codeindex.Mapping) {
	key := processDir{m.PID, path.Dir(jit.MapPath(m.PID))}
	if jit.IsDump(m.Path) {
		key.path = path.Dir(m.Path)
	} else if m.HasFile() {
		return
	}
	if _, known := c[key]; known || len(c) >= maxHeldFiles {
		return
	}
	dir, err := os.OpenFile(fmt.Sprintf("/proc/%d/root%s", m.PID, key.path), unix.O_PATH|unix.O_DIRECTORY, 0)
	if err == nil && liesAt(dir, key.path) {
		_ = dir.Close()
		dir = nil
	}
	inner, _ := jit.InnermostPID(m.PID)
	c[key] = heldDir{dir, inner}
}

// locate returns a path to the file that a process knew under another, or "".
func (c containers) locate(pid int64, recorded string) string {
	dir, name := c[processDir{pid, path.Dir(recorded)}], path.Base(recorded)
	if dir.File == nil {
		return ""
	}
	if !jit.IsDump(name) {
		name = path.Base(jit.MapPath(dir.innerPID))
	}
	return path.Join(pathOf(dir.File), name)
}

func (c containers) close() {
	for _, dir := range c {
		if dir.File != nil {
			_ = dir.Close()
		}
	}
}
