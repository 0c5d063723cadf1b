package framestate

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

// debugger steps an arm64 program through qemu's stub for gdb.
type debugger struct {
	t       *testing.T
	conn    net.Conn
	replies *bufio.Reader
	// registers are x0 to x30, sp and pc.
	registers [arm64PCColumn + 1]uint64
}

func debug(t *testing.T, path string) *debugger {
	// A socket's path must be shorter than t.TempDir's may be.
	dir, err := os.MkdirTemp("", "qemu")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	socket := filepath.Join(dir, "gdb")
	qemu := exec.CommandContext(t.Context(), testenv.Program(t, "qemu-aarch64"), "-cpu", "max", "-g", socket, path)
	if err := qemu.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = qemu.Wait() })
	for range 3000 {
		if conn, err := net.Dial("unix", socket); err == nil {
			t.Cleanup(func() { conn.Close() })
			return &debugger{t: t, conn: conn, replies: bufio.NewReader(conn)}
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Fatal("qemu does not listen")
	return nil
}

func (d *debugger) ask(command string) string {
	var checksum byte
	for _, b := range []byte(command) {
		checksum += b
	}
	fmt.Fprintf(d.conn, "+$%s#%02x", command, checksum)
	reply, err := d.replies.ReadString('#')
	if err != nil {
		d.t.Fatalf("%s: %v", command, err)
	}
	return strings.TrimSuffix(reply[strings.IndexByte(reply, '$')+1:], "#")
}

func (d *debugger) readRegisters() {
	if _, err := binary.Decode(fromHex(d.ask("g")), binary.LittleEndian, &d.registers); err != nil {
		d.t.Fatal(err)
	}
}

func (d *debugger) read(address uint64) []byte {
	data, err := hex.DecodeString(d.ask(fmt.Sprintf("m%x,8", address)))
	if err != nil {
		return make([]byte, 8)
	}
	return data
}

// addressMask strips an authentication code.
const addressMask = 1<<48 - 1

// caller holds the registers that a function must return with.
type caller struct {
	pc, sp, fp uint64
}

func (d *debugger) here() caller {
	return caller{d.registers[arm64PCColumn], d.registers[arm64SP], d.registers[arm64FP]}
}

// unwind applies a state to the registers and the stack.
func (d *debugger) unwind(s State) caller {
	var cfa uint64
	apply := func(r Rule) uint64 {
		value := cfa
		if r.Base != CFA {
			value = d.registers[dwarfNumber(samples.ARM64, r.Base)]
		}
		value += uint64(r.Offset)
		if r.Kind == Saved {
			return binary.LittleEndian.Uint64(d.read(value))
		}
		return value
	}
	cfa = apply(s.CFA)
	c := caller{apply(s.Return), cfa, apply(s.CallerFP)}
	if s.Signed {
		c.pc &= addressMask
	}
	return c
}

// check compares a state with the truth about the innermost call.
func (d *debugger) check(source string, s State, want caller) {
	here := d.here()
	record := State{CFA: Rule{Value, FP, 0, 0}, CallerFP: Rule{Saved, FP, 0, 0}, Return: Rule{Saved, FP, 0, 8}, Signed: s.Signed}
	if got := d.unwind(s); !s.Known() || got != want {
		d.t.Errorf("%s at %#x: %v gives %#x, want %#x", source, here.pc, s, got, want)
	} else if s.FP == FPCallers && here.fp != want.fp || s.FP == FPOwn && d.unwind(record) != (caller{want.pc, here.fp, want.fp}) {
		d.t.Errorf("%s at %#x: fp is not %v", source, here.pc, s.FP)
	}
}

// trace steps the program up to its signal. It visits each instruction with the calls in force,
// outermost first, which it learns by watching them happen.
func (d *debugger) trace(visit func(calls []caller)) {
	var calls []caller
	for stop := "T05"; strings.HasPrefix(stop, "T05"); stop = d.ask("s") {
		d.readRegisters()
		here := d.here()
		if n := len(calls); n > 0 && calls[n-1] == here {
			calls = calls[:n-1]
		}
		if len(calls) > 0 {
			visit(calls)
		}
		if w := binary.LittleEndian.Uint32(d.read(here.pc)); w>>26 == 0b100101 || w>>10 == 0xd63f0000>>10 { // bl, blr
			calls = append(calls, caller{here.pc + 4, here.sp, here.fp})
		}
	}
}

const freestanding = " -static -nostdlib -fasynchronous-unwind-tables -fno-stack-protector"

// ARM64Builds are compiler commands.
var ARM64Builds = []string{
	gccARM64 + " -O2",
	gccARM64 + " -O2 -mbranch-protection=standard",
	gccARM64 + " -O2 -fomit-frame-pointer -mbranch-protection=pac-ret+leaf+b-key -march=armv8.3-a",
	clangARM64 + " -O0",
	clangARM64 + " -O2 -mbranch-protection=pac-ret",
}

func TestEveryInstructionUnderQEMU(t *testing.T) {
	for _, command := range ARM64Builds {
		t.Run(command, func(t *testing.T) {
			p := build(t, command+freestanding, "testdata/shapes.c")
			d, text, count := debug(t, p.path), p.section(".text"), 0
			d.trace(func(calls []caller) {
				pc := d.here().pc
				fde, err := p.table.Find(pc)
				if err != nil {
					t.Fatal(err)
				}
				code := p.code(text, fde.Start, fde.End)
				state, _ := Analyze(code).State(exact(pc))
				d.check("instructions", state, calls[len(calls)-1])
				code.FDE = fde
				state, _ = Analyze(code).State(exact(pc))
				d.check("CFI and instructions", state, calls[len(calls)-1])
				count++
			})
			t.Logf("%d instructions", count)
			if count < 300 {
				t.Fail()
			}
			d.checkSignalReturn()
		})
	}
}

// checkSignalReturn delivers the pending signal, and steps through its handler.
func (d *debugger) checkSignalReturn() {
	d.readRegisters()
	interrupted, lr := d.here(), d.registers[arm64LR]
	d.ask("vCont;S1e") // gdb's number for SIGUSR1
	for range 50 {
		d.readRegisters()
		if state, ok := SignalReturn(samples.ARM64, d.read(d.here().pc)); ok {
			d.check("signal", state, interrupted)
			state.Return = state.Caller(slices.Index(Preserved(samples.ARM64), LR), LR)
			d.check("signal's lr", state, caller{lr, interrupted.sp, interrupted.fp})
			return
		}
		d.ask("s")
	}
	d.t.Error("the handler did not return to a trampoline")
}
