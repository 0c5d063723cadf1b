package framestate

// AddressesTaken returns the fixed addresses that the code puts into registers.
func (c Code) AddressesTaken() (addresses []uint64) {
	m := machineOf(c.Arch)
	if m == nil || len(c.Bytes) > maxCodeSize {
		return nil
	}
	code := m.sweep(nil, c.Bytes, c.Start)
	for i := range code {
		if s := code[i].steps[0]; s.action == move {
			if address, ok := code[:i+1].constant(s); ok {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}
