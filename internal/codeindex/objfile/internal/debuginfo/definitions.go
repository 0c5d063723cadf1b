package debuginfo

import (
	"math"
	"slices"
)

// Owner returns the linker's name of the function whose entry describes an address, or "".
func (d *Data) Owner(address uint64) string {
	return d.unitOf(address).functionAt(address).declaration().symbol()
}

// UnitDefines reports whether the unit of an address has the source of a function of the given
// linker's name, whatever became of its code. An alias has none.
func (d *Data) UnitDefines(address uint64, symbol string) bool {
	u := d.unitOf(address)
	return u != nil && slices.Contains(u.body().definedNames(), symbol)
}

// Defines is UnitDefines for all units, which it has to read.
func (d *Data) Defines(symbol string) bool { return d.definitions()[symbol] }

// Size returns the number of bytes that Defines reads, apart from split files.
func (d *Data) Size() uint64 { return d.sections.Info.Size() }

func (u *unit) definedNames() []string {
	const assembly = 0x8001
	if u.top[language].number == assembly { // the assembler makes an entry for each symbol, alias or not
		return nil
	}
	return u.namesByUnit.Get(u.offset, func() (names []string) {
		for _, offset := range u.functions().all {
			names = append(names, reference{u, offset}.declaration().symbol())
		}
		return names
	})
}

func (d *Data) readDefinitions() map[string]bool {
	defined := map[string]bool{}
	for _, offset := range d.unitsUpTo(math.MaxUint64) {
		if u := d.unitAt(offset); u != nil {
			for _, symbol := range u.body().definedNames() {
				defined[symbol] = true
			}
		}
	}
	return defined
}
