package perfdata

import (
	"github.com/stackmend/stackmend/internal/cursor"
	"github.com/stackmend/stackmend/internal/ingest/wall"
)

// Turn is a moment at which a thread gets or loses the CPU.
type Turn struct {
	Kind TurnKind
	wall.Thread
	Time int64
}

// TurnKind says what becomes of a thread.
type TurnKind uint8

// The kinds of turn.
const (
	Enters TurnKind = iota
	Blocks
	IsPreempted
	Exits
)

// Tell passes a turn on to a ledger.
func Tell[S comparable](ledger *wall.Ledger[S], t Turn) {
	switch t.Kind {
	case Enters:
		ledger.Enter(t.Thread, t.Time)
	case Blocks:
		ledger.Leave(t.Thread, t.Time, wall.Blocked)
	case IsPreempted:
		ledger.Leave(t.Thread, t.Time, wall.Runnable)
	case Exits:
		ledger.End(t.Thread, t.Time)
	}
}

// readSwitch reads SWITCH or SWITCH_CPU_WIDE. The thread is the one in the trailer.
func (t *tasks) readSwitch(_ *dialect, r *record, _ *cursor.Cursor, end trailer) {
	turn := Turn{Enters, wall.Thread{PID: end.pid, TID: end.tid}, end.time}
	switch {
	case r.misc&miscSwitchOutPreempt != 0:
		turn.Kind = IsPreempted
	case r.misc&miscSwitchOut != 0:
		turn.Kind = Blocks
	}
	t.turns = append(t.turns, turn)
	t.hasSwitches = true
	t.isSystemWide = t.isSystemWide || r.kind == recordSwitchCPUWide
}

// readExit reads EXIT: pid, parent's pid, tid, parent's tid, time.
func (t *tasks) readExit(_ *dialect, _ *record, c *cursor.Cursor, end trailer) {
	pid, _, tid := readTaskID(c), readTaskID(c), readTaskID(c)
	t.log.Host.LastTime = max(t.log.Host.LastTime, end.time)
	t.turns = append(t.turns, Turn{Exits, wall.Thread{PID: pid, TID: tid}, end.time})
}
