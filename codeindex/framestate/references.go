package framestate

import "slices"

func (c Code) listing() listing {
	m := machineOf(c.Arch)
	if m == nil || len(c.Bytes) > maxCodeSize {
		return nil
	}
	return m.sweep(nil, c.Bytes, c.Start)
}

// References returns the fixed addresses that the code takes, and those that it loads from.
func (c Code) References() (taken, loaded []uint64) {
	code := c.listing()
	for i := range code {
		s := code[i].steps[0]
		if s.action != move && s.action != load {
			continue
		}
		switch address, ok := code[:i+1].constant(s); {
		case !ok:
		case s.action == move:
			taken = append(taken, address)
		default:
			loaded = append(loaded, address)
		}
	}
	return taken, loaded
}

// HasReturn reports whether the code holds a return instruction.
func (c Code) HasReturn() bool {
	return slices.ContainsFunc(c.listing(), func(in instruction) bool { return in.flow == flowReturn })
}
