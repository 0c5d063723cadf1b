package record

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	// The recording is thinned while a CPU has more than hecticSwitches a second, until none has had
	// calmSwitches for a calmTime.
	hecticSwitches, calmSwitches = 4000, 1000
	calmTime                     = int64(time.Second)

	// thinFrequency is the clock's meanwhile, and one in thinWaitsPeriod waits has a stack. That is a
	// prime, so as not to fall in step with a loop's waits.
	thinFrequency, thinWaitsPeriod = 49, 61

	// switchBytes is the size of the two records of a thread that leaves a CPU and comes back.
	switchBytes = 2 * 24
)

// pace thins a recording of wall time while threads switch very often. Each event costs them time at
// each switch, and a clock does the more the faster it is, as the kernel must set its timer anew.
//
// A new period would not reach the threads that have inherited an event. So there are thin events
// beside the dense ones, and one or the other is enabled. The switches themselves are always
// recorded, which keeps each thread's totals exact.
type pace struct {
	isThin    bool
	changedAt int64
	// countedAt is when the switches were last counted, and busyAt when they were last not calm.
	countedAt, busyAt int64
	// isInDoubt is set if some thread may have the wrong events enabled: one that began during a
	// change, or that has made an exec, which enables the dense ones.
	isInDoubt bool
}

// wasThin reports whether the recording was thinned at a time since the change before last.
func (p *pace) wasThin(time int64) bool { return p.isThin == (time >= p.changedAt) }

// adjust looks at how often threads have switched since the last call.
func (p *pace) adjust(e *events) {
	var mostBytes uint64
	for _, r := range e.switches.rings {
		mostBytes = max(mostBytes, r.tail-r.counted)
		r.counted = r.tail
	}
	at := now()
	rate := float64(mostBytes/switchBytes) / time.Duration(at-p.countedAt).Seconds()
	p.countedAt = at
	if rate > calmSwitches {
		p.busyAt = at
	}
	isChange := !p.isThin && rate > hecticSwitches || p.isThin && at-p.busyAt > calmTime
	if !isChange && !p.isInDoubt {
		return
	}
	if isChange {
		p.isThin = !p.isThin
	}
	wanted, unwanted := e.dense(), e.thin()
	if p.isThin {
		wanted, unwanted = unwanted, wanted
	}
	// The two kinds overlap, so that no time goes unsampled.
	control(wanted, unix.PERF_EVENT_IOC_ENABLE)
	if isChange {
		p.changedAt = now()
	}
	control(unwanted, unix.PERF_EVENT_IOC_DISABLE)
	p.isInDoubt = isChange
}

func (p *pace) noteExec() { p.isInDoubt = p.isInDoubt || p.isThin }
