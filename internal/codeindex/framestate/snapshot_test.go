package framestate

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"testing"
)

// What the tests of package framestate_test, which may import the whole pipeline, need from here.

// Snapshot is a program's state before one instruction.
type Snapshot struct {
	PC, SP, FP, LR uint64
	Stack          []byte
	// Chain is what a walk of frame pointers finds.
	Chain []uint64
	// Functions are those that are truly running, outermost first.
	Functions []string
}

// Snapshots builds testdata/shapes.c, and runs it.
func Snapshots(t *testing.T, command string) (path string, text elf.SectionHeader, snapshots []Snapshot) {
	p := build(t, command+freestanding, "testdata/shapes.c")
	d, symbols := debug(t, p.path), p.symbols()
	nameOf := func(address uint64) string {
		for name, s := range symbols {
			if address-s.Value < s.Size {
				return name
			}
		}
		return ""
	}
	d.trace(func(calls []caller) {
		here := d.here()
		s := Snapshot{PC: here.pc, SP: here.sp, FP: here.fp, LR: d.registers[arm64LR]}
		const chunk, outermostFrame = 2048, 128
		for at, end := here.sp, calls[0].sp+outermostFrame; at < end; at += chunk {
			s.Stack = append(s.Stack, fromHex(d.ask(fmt.Sprintf("m%x,%x", at, min(chunk, end-at))))...)
		}
		for fp := here.fp; fp-here.sp < uint64(len(s.Stack)-16); {
			record := s.Stack[fp-here.sp:]
			// The kernel strips authentication codes.
			fp, s.Chain = binary.LittleEndian.Uint64(record), append(s.Chain, binary.LittleEndian.Uint64(record[8:])&addressMask)
		}
		for _, c := range calls {
			s.Functions = append(s.Functions, nameOf(c.pc-1))
		}
		s.Functions = append(s.Functions, nameOf(here.pc))
		snapshots = append(snapshots, s)
	})
	return p.path, p.Section(".text").SectionHeader, snapshots
}
