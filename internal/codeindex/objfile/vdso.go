package objfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"

	"github.com/stackmend/stackmend/samples"
)

const vdsoPath = "[vdso]"

// readOwnVDSO returns the vDSO that the running kernel gives to 64-bit processes, or nil.
func readOwnVDSO() *image {
	maps, _ := os.ReadFile("/proc/self/maps")
	var start, end int64
	for line := range bytes.Lines(maps) {
		if bytes.HasSuffix(line, []byte(" "+vdsoPath+"\n")) {
			_, _ = fmt.Sscanf(string(line), "%x-%x", &start, &end) // else there is nothing to read
		}
	}
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return nil
	}
	defer memory.Close()
	data := make([]byte, max(end-start, 0))
	if _, err := memory.ReadAt(data, start); err != nil {
		return nil
	}
	im, _ := parseImage(data)
	return im
}

// OwnVDSO returns the running kernel's vDSO for 64-bit processes, or nothing.
func OwnVDSO() (elf []byte, buildID string) {
	if im := readOwnVDSO(); im != nil {
		return im.data, im.buildID
	}
	return nil, ""
}

func (l *Library) findVDSO(ref *Ref) (*image, *Problem) {
	own, is64Bit := l.vdso(), ref.Start>>32 != 0
	if own != nil && (sameBuildID(ref.BuildID, own.buildID) || ref.BuildID == "" && is64Bit && ranHere(ref)) {
		return own, nil
	}
	for im := range l.withBuildID(ref.BuildID) {
		return im, nil
	}
	return l.orFetched(ref, nil, errOtherVDSO)
}

// readVDSOBodies names the vDSO's functions that an entry point only jumps to. On x86-64 they hold
// nearly all of its samples, and they have no symbols.
func (f *File) readVDSOBodies() *symbolTable {
	const jump, jumpSize = 0xe9, 5
	if f.Arch() != samples.AMD64 {
		return nil
	}
	var bodies []Symbol
	for i := range f.dynamic.len() {
		entry, ok := f.exported().lookup(f.dynamic.at(i).value)
		code := bytes.TrimPrefix(f.Bytes(entry.Start, entry.Size), []byte("\xf3\x0f\x1e\xfa"))
		if !ok || len(code) != jumpSize || code[0] != jump {
			continue
		}
		start := entry.Start + entry.Size + uint64(int32(binary.LittleEndian.Uint32(code[1:])))
		if end := f.starts.after(start); f.starts.has(start) && f.IsCode(end) {
			bodies = append(bodies, Symbol{entry.Name, start, end - start})
		}
	}
	return tableOf(bodies)
}

func (f *File) isVDSO() bool {
	_, ok := f.Export("__vdso_clock_gettime", "")
	if !ok {
		_, ok = f.Export("__kernel_clock_gettime", "")
	}
	return ok
}
