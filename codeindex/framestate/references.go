package framestate

import "slices"

func (c Code) listing() listing {
	m := machineOf(c.Arch)
	if m == nil || len(c.Bytes) > maxCodeSize {
		return nil
	}
	return m.sweep(nil, c.Bytes, c.Start)
}

// AddressesTaken returns the fixed addresses that the code puts into registers.
func (c Code) AddressesTaken() (addresses []uint64) {
	code := c.listing()
	for i := range code {
		if s := code[i].steps[0]; s.action == move {
			if address, ok := code[:i+1].constant(s); ok {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}

// HasReturn reports whether the code holds a return instruction.
func (c Code) HasReturn() bool {
	return slices.ContainsFunc(c.listing(), func(in instruction) bool { return in.flow == flowReturn })
}
