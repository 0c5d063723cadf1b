package program

import (
	"cmp"
	"slices"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/internal/memo"
)

// Exits are where some of a function's calls or jumps lead.
type Exits struct {
	// Callees are those that the code names. One call has several where the dynamic linker had a choice.
	Callees []*Function
	// Indirect are the calls for which it names none.
	Indirect []framestate.Call
}

// IsEmpty reports whether there is no such call.
func (e *Exits) IsEmpty() bool { return len(e.Callees)+len(e.Indirect) == 0 }

const fpUses = framestate.FPCallers + 1

// exits holds a function's, each kind found when it is first asked for.
type exits struct {
	jumps memo.Lazy[*Exits]
	// These are by what fp holds during the calls.
	calls    [fpUses]memo.Lazy[*Exits]
	hasCalls memo.Lazy[[fpUses]bool]

	entered     memo.Lazy[*Entered]
	keepsRecord memo.Lazy[bool]
}

// Jumps returns the function's jumps to other code.
func (f *Function) Jumps() *Exits {
	return *f.exits.jumps.Get(func() *Exits { return f.exitsBy(func(c framestate.Call) bool { return c.Tail }) })
}

// CallsWith returns the calls during which fp is in some use.
func (f *Function) CallsWith(fp framestate.FPUse) *Exits {
	return *f.exits.calls[fp].Get(func() *Exits {
		return f.exitsBy(func(c framestate.Call) bool { return !c.Tail && c.FP == fp })
	})
}

// HasCallWith is like [Function.CallsWith], but spares finding the callees.
func (f *Function) HasCallWith(fp framestate.FPUse) bool {
	return f.exits.hasCalls.Get(func() (has [fpUses]bool) {
		for _, call := range f.routine.Calls() {
			has[call.FP] = has[call.FP] || !call.Tail
		}
		return has
	})[fp]
}

var noExits Exits

func (f *Function) exitsBy(wanted func(framestate.Call) bool) *Exits {
	all := f.routine.Calls()
	var chosen []int32
	for i := range all {
		if wanted(all[i]) {
			chosen = append(chosen, int32(i))
		}
	}
	if len(chosen) == 0 {
		return &noExits
	}
	// Many calls have the same target, which is then looked up once.
	slices.SortFunc(chosen, func(a, b int32) int { return cmp.Or(cmp.Compare(all[a].Target, all[b].Target), cmp.Compare(a, b)) })
	e := new(Exits)
	var previous framestate.Call
	var callees []*Function
	for _, i := range chosen {
		call := f.relocate(all[i])
		if call.Target != previous.Target || call.Kind != previous.Kind {
			callees = f.Image.Callees(call)
			e.Callees = append(e.Callees, callees...)
		}
		if len(callees) == 0 {
			e.Indirect = append(e.Indirect, call)
		}
		previous = call
	}
	return e
}

// KeepsItsRecord reports whether a glance shows that the function goes on to no other once its frame
// record is gone, or before that is built. Most functions of code with frame pointers do not.
func (f *Function) KeepsItsRecord() bool {
	return *f.exits.keepsRecord.Get(func() (keeps bool) {
		_ = mapped.Guard(func() { keeps = f.routine.LeavesOnlyInFrame() })
		return keeps
	})
}

// JumpsInFrameTo reports whether the function jumps to another with its own frame still built.
func (f *Function) JumpsInFrameTo(other *Function) bool {
	for call := range f.Calls() {
		if call.InFrame && slices.Contains(f.Image.Callees(call), other) {
			return true
		}
	}
	return false
}

// Entered is a function and all that it can go on to by jumps.
type Entered struct {
	Functions []*Function
	// JumpsAnywhere is set if one of them makes a tail call whose target is not known.
	JumpsAnywhere bool
}

// Entered returns what a call of the function can enter.
func (f *Function) Entered() *Entered {
	const mostFunctions = 1000
	return *f.exits.entered.Get(func() *Entered {
		e := &Entered{Functions: f.alone()}
		for i := 0; i < len(e.Functions); i++ {
			jumps := e.Functions[i].Jumps()
			e.JumpsAnywhere = e.JumpsAnywhere || len(jumps.Indirect) > 0
			for _, callee := range jumps.Callees {
				if len(e.Functions) >= mostFunctions {
					e.JumpsAnywhere = true
				} else if !slices.Contains(e.Functions, callee) {
					e.Functions = append(e.Functions, callee)
				}
			}
		}
		return e
	})
}
