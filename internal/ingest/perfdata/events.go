package perfdata

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/samples"
)

// The names of the generic events, by config.
var (
	hardwareEvents = []string{
		"cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses",
		"bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
	}
	softwareEvents = []string{
		"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations", "minor-faults",
		"major-faults", "alignment-faults", "emulation-faults", "dummy", "bpf-output", "cgroup-switches",
	}
)

// genericName names an event by its numbers alone.
func (a *attr) genericName() string {
	// On a hybrid CPU, the upper half of a hardware event's config selects the kind of core.
	if config := uint32(a.config); a.kind == typeHardware && int64(config) < int64(len(hardwareEvents)) {
		return hardwareEvents[config]
	}
	if a.kind == typeSoftware && a.config < uint64(len(softwareEvents)) {
		return softwareEvents[a.config]
	}
	return fmt.Sprintf("event-%d-%#x", a.kind, a.config)
}

func (a *attr) isDummy() bool {
	const dummy = 9
	return a.kind == typeSoftware && a.config == dummy
}

func (a *attr) isClock() bool {
	const cpuClock, taskClock = 0, 1
	return a.kind == typeSoftware && (a.config == cpuClock || a.config == taskClock)
}

// spelling is an event's name taken apart: "cpu_core/cycles/P" or "cycles:u".
type spelling struct{ core, plain, modifiers string }

func (a *attr) spelling() (s spelling) {
	s.plain = a.name
	if a.name == "" {
		s.plain = a.genericName()
	}
	if a.kind == typeHardware || a.kind == typeCache {
		s.core = fmt.Sprint(a.config >> 32)
	}
	if parts := strings.Split(s.plain, "/"); len(parts) == 3 {
		head, terms := parts[0], parts[1]
		first, _, _ := strings.Cut(terms, ",")
		s.modifiers = strings.TrimPrefix(parts[2], ":")
		switch {
		case isCorePMU(head) && first != "" && !strings.Contains(first, "="):
			s.core, s.plain = head, first
		case a.kind <= typeCache:
			s.plain = head
		default:
			s.plain = head + "/" + terms + "/"
		}
	}
	// A tracepoint's name has a colon of its own.
	colon := strings.LastIndex(s.plain, ":")
	if colon > 0 && strings.Trim(s.plain[colon+1:], "ukhpPGHSDIWebRX") == "" &&
		(a.kind != typeTracepoint || strings.Count(s.plain, ":") > 1) {
		s.plain, s.modifiers = s.plain[:colon], s.plain[colon+1:]
	}
	return s
}

func isCorePMU(name string) bool {
	return name == "cpu" || slices.ContainsFunc([]string{"cpu_", "armv", "apple_"}, func(prefix string) bool {
		return strings.HasPrefix(name, prefix)
	})
}

func (a *attr) describe(name string) samples.Event {
	event := samples.Event{Name: name, Unit: "count"}
	if a.isClock() || a.isOffCPU {
		event.Unit = "nanoseconds"
	}
	switch rate := int64(a.periodOrFrequency); {
	case rate <= 0 || a.readsCounters() && rate >= 1<<62: // simpleperf's way to only count
	case a.flags&flagFrequency == 0:
		event.Period = rate
	case a.isClock():
		event.Period = 1e9 / rate
	}
	return event
}

// sampledAttrs returns the events that have samples or, if none has, the one that was meant to.
func (t *attrTable) sampledAttrs() []*attr {
	sampled := slices.DeleteFunc(slices.Clone(t.all), func(a *attr) bool { return !a.sampled })
	if len(sampled) == 0 {
		first := max(slices.IndexFunc(t.all, func(a *attr) bool { return !a.isDummy() }), 0)
		return t.all[first : first+1]
	}
	return sampled
}

// events numbers the events. One that is opened on each kind of core becomes one. Each gets its
// plain name, and keeps its modifiers only where they tell it from another.
func (t *attrTable) events() (events []samples.Event) {
	var firsts []*attr
	var names []spelling
	latest := map[spelling]int{} // by the name without its core
	opened := map[spelling]bool{}
	uses := map[string]int{}
	for _, a := range t.sampledAttrs() {
		s := a.spelling()
		name := spelling{plain: s.plain, modifiers: s.modifiers}
		if _, known := latest[name]; !known || opened[s] {
			latest[name] = len(names)
			firsts, names = append(firsts, a), append(names, name)
			uses[s.plain]++
		}
		a.event, opened[s] = latest[name], true
	}
	taken := map[string]int{}
	for i, s := range names {
		name := s.plain
		if uses[name] > 1 && s.modifiers != "" {
			name += ":" + s.modifiers
		}
		taken[name]++
		for taken[name] > 1 {
			name = fmt.Sprintf("%s#%d", name, taken[name])
			taken[name]++
		}
		events = append(events, firsts[i].describe(name))
	}
	return events
}
