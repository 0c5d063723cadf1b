package record

import (
	"fmt"
	"os"
	"slices"
	"strconv"
)

// target is a running process to record.
type target struct {
	pid     int
	threads []int
}

// targets are the processes that were asked for, and all their descendants that may be sampled.
type targets struct {
	all []target
	// refusals say why other descendants may not.
	refusals []error
}

// attachEvents opens the events for running processes.
//
// A thread inherits the events of the one that starts it, so one that starts while they are being
// opened may have them, or only some. Then it is best to begin again.
func attachEvents(o *Options) (*events, targets, error) {
	const attempts = 4
	for attempt := 1; ; attempt++ {
		found, err := findTargets(o.PIDs)
		if err != nil {
			return nil, found, err
		}
		threads := found.threads()
		e, err := openEvents(o, threads)
		if err != nil {
			return nil, found, err
		}
		now, _ := findTargets(o.PIDs) // if one has ended, its events will tell
		isNew := func(thread int) bool {
			_, isKnown := slices.BinarySearch(threads, thread)
			return !isKnown
		}
		if attempt == attempts || !slices.ContainsFunc(now.threads(), isNew) {
			return e, found, nil
		}
		e.close()
	}
}

// threads returns all threads, sorted.
func (t targets) threads() (threads []int) {
	for _, p := range t.all {
		threads = append(threads, p.threads...)
	}
	slices.Sort(threads)
	return threads
}

// findTargets lists processes, given by the ids of any of their threads, and their descendants.
func findTargets(ids []int) (found targets, err error) {
	var queue []int
	for _, id := range ids {
		pid, err := strconv.Atoi(statusField(id, "Tgid"))
		if err != nil {
			return found, fmt.Errorf("there is no process %d", id)
		}
		queue = append(queue, pid)
	}
	children := childrenByParent()
	listed := map[int]bool{os.Getpid(): true} // the recorder may be a descendant itself
	for i := 0; i < len(queue); i++ {
		t := target{pid: queue[i], threads: liveThreads(queue[i])}
		if listed[t.pid] || len(t.threads) == 0 {
			continue
		}
		listed[t.pid] = true
		queue = append(queue, children[t.pid]...)
		switch err := checkRights(t); {
		case err == nil:
			found.all = append(found.all, t)
		case i < len(ids):
			return found, err
		default:
			found.refusals = append(found.refusals, err)
		}
	}
	return found, nil
}

func childrenByParent() map[int][]int {
	children := map[int][]int{}
	for _, pid := range numberedEntries("/proc") {
		if status, ok := statusOf(pid, pid); ok {
			children[status.parent] = append(children[status.parent], pid)
		}
	}
	return children
}

func liveThreads(pid int) []int {
	return slices.DeleteFunc(numberedEntries(fmt.Sprintf("/proc/%d/task", pid)), func(tid int) bool {
		status, ok := statusOf(pid, tid)
		return !ok || status.isExiting
	})
}
