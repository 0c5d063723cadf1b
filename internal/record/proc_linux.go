package record

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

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

// numberedEntries returns the pids or tids in a directory of /proc.
func numberedEntries(dir string) (ids []int) {
	entries, _ := os.ReadDir(dir) // a process that has ended has none
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// threadStatus is some of what a thread's stat file says.
type threadStatus struct {
	name                 string
	parent               int
	isRunning, isExiting bool
}

// statusOf reads "tid (name) state parent group session terminal terminal's-group flags ...".
func statusOf(pid, tid int) (status threadStatus, ok bool) {
	const flagExiting = 4
	line := readLine(fmt.Sprintf("/proc/%d/task/%d/stat", pid, tid))
	nameStart, nameEnd := strings.IndexByte(line, '(')+1, strings.LastIndexByte(line, ')')
	fields := strings.SplitN(line[nameEnd+1:], " ", 9)
	if nameEnd < nameStart || len(fields) < 9 {
		return status, false
	}
	parent, _ := strconv.Atoi(fields[2])
	flags, _ := strconv.ParseUint(fields[7], 10, 64)
	return threadStatus{line[nameStart:nameEnd], parent, fields[1] == "R", flags&flagExiting != 0}, true
}

// blockedAt returns where a sleeping thread entered the kernel. The line ends in sp and pc, and is
// "running" for any other thread.
func blockedAt(pid, tid int) (pc, sp uint64, ok bool) {
	fields := strings.Fields(readLine(fmt.Sprintf("/proc/%d/task/%d/syscall", pid, tid)))
	if len(fields) < 3 {
		return 0, 0, false
	}
	sp, _ = strconv.ParseUint(fields[len(fields)-2], 0, 64)
	pc, _ = strconv.ParseUint(fields[len(fields)-1], 0, 64)
	return pc, sp, pc != 0
}

// readMemory reads a thread's memory into buffer, and returns as much as it could read.
func readMemory(tid int64, address uint64, buffer []byte) []byte {
	local := unix.Iovec{Base: &buffer[0]}
	local.SetLen(len(buffer))
	// Only whole pieces are sure to be read, so each page is one.
	var pieces []unix.RemoteIovec
	for end := address + uint64(len(buffer)); address < end; address = address&^(pageSize-1) + pageSize {
		pieces = append(pieces, unix.RemoteIovec{Base: uintptr(address), Len: int(min(end-address, pageSize-address%pageSize))})
	}
	size, _ := unix.ProcessVMReadv(int(tid), []unix.Iovec{local}, pieces, 0)
	return buffer[:max(size, 0)]
}

// mappingsOf returns the code that a process has now. It asks one of its threads, as a first thread
// that has ended before the others shows none.
func mappingsOf(pid, tid int) []codeindex.Mapping {
	return parseMaps(readLine(fmt.Sprintf("/proc/%d/task/%d/maps", pid, tid)), int64(pid))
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
