package perfetto

import (
	"cmp"
	"fmt"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/protobuf"
)

// readTrack takes a thread's name from a TrackDescriptor.
func (r *reader) readTrack(message []byte, damage *error) {
	const thread = 4
	const pid, tid, threadName = 1, 2, 5
	for track := range protobuf.Fields(message, damage) {
		if track.Number != thread {
			continue
		}
		name := codeindex.ThreadName{Time: codeindex.Always.From}
		for field := range protobuf.Fields(track.Value, damage) {
			switch field.Number {
			case pid:
				name.PID = int64(uint32(field.Varint()))
			case tid:
				name.TID = int64(uint32(field.Varint()))
			case threadName:
				name.Name = text(field, damage)
			}
		}
		r.Threads = append(r.Threads, name)
	}
}

// readSymbols reads a ModuleSymbols message.
func (r *reader) readSymbols(message []byte, damage *error) {
	const path, buildID, addressSymbols = 1, 2, 3
	var module Module
	var addresses [][]byte
	for field := range protobuf.Fields(message, damage) {
		switch field.Number {
		case path:
			module.Path = text(field, damage)
		case buildID:
			module.BuildID = text(field, damage)
		case addressSymbols:
			addresses = append(addresses, field.Value)
		}
	}
	for _, address := range addresses {
		pc, functions := readAddressSymbols(address, damage)
		r.Symbols[Location{module, pc}] = functions
	}
}

func readAddressSymbols(message []byte, damage *error) (pc uint64, functions []string) {
	const address, line = 1, 2
	const functionName = 1
	for field := range protobuf.Fields(message, damage) {
		switch field.Number {
		case address:
			pc = field.Varint()
		case line:
			for part := range protobuf.Fields(field.Value, damage) {
				if part.Number == functionName && len(part.Value) > 0 {
					functions = append(functions, text(part, damage))
				}
			}
		}
	}
	return pc, functions
}

// text returns a copy of a string field.
func text(field protobuf.Field, damage *error) string {
	if len(field.Value) > ingest.MaxStringBytes {
		*damage = cmp.Or(*damage, errLongString)
		return ""
	}
	return string(field.Value)
}

var errLongString = fmt.Errorf("a name or path is longer than the limit of %d bytes", ingest.MaxStringBytes)
