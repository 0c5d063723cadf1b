package debuginfo

import "debug/dwarf"

// CallSite is a call or a tail jump that the compiler has described (DWARF 5, section 3.4).
type CallSite struct {
	// Return is the address after the instruction, and PC its own. Either may be 0: Clang gives a
	// tail jump only the second, and most other sites have only the first.
	Return, PC uint64
	Tail       bool
	// Callee is the linker's name of the function, or empty for an indirect call.
	Callee string
	// Target is where the callee starts, or 0 if that is not known.
	Target uint64
}

// Calls holds the call sites of one function, with those in the code that was inlined into it.
type Calls struct {
	Sites []CallSite
	// Complete is the compiler's word that it has left none out. GCC gives it even where it has
	// left out calls to built-in functions, and indirect calls.
	Complete bool
}

// Calls returns the call sites of the function that holds an address.
func (d *Data) Calls(address uint64) Calls {
	holder := d.unitOf(address).functionAt(address)
	if holder.unit == nil {
		return Calls{}
	}
	return holder.unit.calls.Get(holder.offset, holder.readCalls)
}

func (r reference) readCalls() Calls {
	const tagGNUCallSite = 0x4109
	u := r.unit
	calls := Calls{Complete: u.attributesAt(r.offset)[allCalls].isSet()}
	for e := range r.ownEntries {
		if e.tag != dwarf.TagCallSite && e.tag != tagGNUCallSite {
			continue
		}
		a := u.attributes(e)
		site := CallSite{Return: u.address(a[returnPC]), PC: u.address(a[callPC]), Tail: a[tailCall].isSet()}
		if e.tag == tagGNUCallSite {
			site.Return = u.address(a[lowPC])
		}
		if callee := u.follow(a[origin]); callee.unit != nil {
			site.Callee, site.Target = callee.declaration().symbol(), callee.start()
		}
		calls.Sites = append(calls.Sites, site)
	}
	return calls
}

// start returns where a function's entry says that its code starts, or 0.
func (r reference) start() uint64 {
	var set rangeSet
	a := r.unit.attributesAt(r.offset)
	r.unit.addRanges(&set, &a, 0)
	if len(set) == 0 {
		return 0
	}
	return set[0].Start // compilers list the cold parts later
}
