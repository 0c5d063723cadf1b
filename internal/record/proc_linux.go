package record

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/stackmend/stackmend/codeindex"
)

// sinceStart is the life of what was there when the recording began.
var sinceStart = codeindex.Span{From: 0, Until: math.MaxInt64}

// readLine returns a file of /proc without its last newline, or "" if it cannot be read.
func readLine(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimSuffix(string(text), "\n")
}

// kernelSetting returns a sysctl below "kernel.", or 0.
func kernelSetting(name string) int {
	value, _ := strconv.Atoi(readLine("/proc/sys/kernel/" + name))
	return value
}

// statusField returns a field of a process's status, or "".
func statusField(pid int, name string) string {
	_, rest, _ := strings.Cut(readLine(fmt.Sprintf("/proc/%d/status", pid)), "\n"+name+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// pathOf returns a path to an open file, even if it has no other.
func pathOf(file *os.File) string { return fmt.Sprint("/proc/self/fd/", file.Fd()) }

func liesAt(file *os.File, path string) bool {
	held, _ := file.Stat()
	there, _ := os.Stat(path)
	return os.SameFile(held, there)
}

// onlineCPUs reads a list such as "0-3,8".
func onlineCPUs() (cpus []int, err error) {
	const path = "/sys/devices/system/cpu/online"
	list, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for part := range strings.SplitSeq(string(list), ",") {
		var first, last int
		if n, err := fmt.Sscanf(part, "%d-%d", &first, &last); n == 0 {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for cpu := first; cpu <= max(first, last); cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, nil
}

// processOf returns the process that a pid, which may be a thread's, belongs to, and its threads.
func processOf(id int) (pid int, threads []int, err error) {
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", id))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil, fmt.Errorf("there is no process %d", id)
	}
	for _, entry := range entries {
		if tid, err := strconv.Atoi(entry.Name()); err == nil {
			threads = append(threads, tid)
		}
	}
	pid, _ = strconv.Atoi(statusField(id, "Tgid"))
	return cmp.Or(pid, id), threads, err
}

// describeProcess returns the names and the code that a running process has now.
func describeProcess(pid int, threads []int) (log codeindex.Log) {
	for _, tid := range threads {
		task := fmt.Sprintf("/proc/%d/task/%d/", pid, tid)
		log.Names = append(log.Names, codeindex.ThreadName{PID: int64(pid), TID: int64(tid), Name: readLine(task + "comm")})
		// A first thread that has ended before the others shows no mappings.
		if len(log.Mappings) == 0 {
			maps, _ := os.ReadFile(task + "maps")
			log.Mappings = parseMaps(string(maps), int64(pid))
		}
	}
	return log
}

// parseMaps reads the executable ones of lines such as
//
//	7f3c1c228000-7f3c1c37d000 r-xp 00026000 fe:00 1837     /usr/lib/libc.so.6
func parseMaps(text string, pid int64) (mappings []codeindex.Mapping) {
	for line := range strings.SplitSeq(text, "\n") {
		m := codeindex.Mapping{PID: pid, Life: sinceStart}
		var end, major, minor uint64
		var access string
		_, err := fmt.Sscanf(line, "%x-%x %s %x %x:%x %d", &m.Start, &end, &access, &m.Offset, &major, &minor, &m.Inode)
		if err != nil || !strings.Contains(access, "x") {
			continue
		}
		m.Size, m.Device, m.Path = end-m.Start, major<<32|minor, "//anon"
		if at := strings.IndexAny(line, "/["); at >= 0 {
			m.Path = strings.ReplaceAll(line[at:], `\012`, "\n")
		}
		mappings = append(mappings, m)
	}
	return mappings
}
