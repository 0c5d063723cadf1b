package perfetto

import (
	"fmt"
	"strings"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/protobuf"
)

// table is a field of InternedData. Each of its entries is a message with its id in field 1.
type table int64

const (
	functionNames table = 5
	frames        table = 6
	callstacks    table = 7
	buildIDs      table = 16
	pathParts     table = 17
	mappings      table = 19
)

var tableNames = map[table]string{
	functionNames: "function name", frames: "frame", callstacks: "call stack",
	buildIDs: "build id", pathParts: "path", mappings: "mapping",
}

type entryKey struct {
	table table
	id    uint64
}

// sequence holds what one writer has interned. The VM lists all its functions, of which few are
// sampled, so an entry is decoded only when a sample needs it, and then once.
type sequence struct {
	entries map[entryKey][]byte
	decoded map[entryKey]any
}

// intern notes the entries of an InternedData message.
func (s *sequence) intern(message []byte, damage *error) {
	const id = 1
	for entry := range protobuf.Fields(message, damage) {
		key := entryKey{table: table(entry.Number)}
		if tableNames[key.table] == "" {
			continue
		}
		for field := range protobuf.Fields(entry.Value, damage) {
			if field.Number == id {
				key.id = field.Varint()
			}
		}
		if s.entries == nil {
			s.entries, s.decoded = map[entryKey][]byte{}, map[entryKey]any{}
		}
		s.entries[key] = entry.Value
		delete(s.decoded, key)
	}
}

// lookUp returns an entry as decode makes it, or sets damage.
func lookUp[T any](s *sequence, key entryKey, damage *error, decode func(message []byte, damage *error) T) (value T) {
	if *damage != nil {
		return value
	}
	decoded, isDecoded := s.decoded[key]
	if !isDecoded {
		message, ok := s.entries[key]
		if !ok {
			*damage = fmt.Errorf("a sample needs %s %d, which the trace has not defined", tableNames[key.table], key.id)
			return value
		}
		// A failure is kept too, or each sample of a long damaged stack would decode it again.
		var err error
		decoded = decode(message, &err)
		if err != nil {
			decoded = err
		}
		s.decoded[key] = decoded
	}
	value, isValue := decoded.(T)
	if !isValue {
		*damage = decoded.(error)
	}
	return value
}

func (s *sequence) stack(id uint64) (*Stack, error) {
	var err error
	stack := lookUp(s, entryKey{callstacks, id}, &err, s.decodeStack)
	return stack, err
}

func (s *sequence) decodeStack(message []byte, damage *error) *Stack {
	const frameIDs = 2
	var ids []uint64
	for field := range protobuf.Fields(message, damage) {
		if field.Number == frameIDs {
			ids = field.AppendVarints(ids, damage)
		}
	}
	if len(ids) > ingest.MaxStackDepth {
		*damage = fmt.Errorf("a stack is deeper than the limit of %d frames", ingest.MaxStackDepth)
		return nil
	}
	stack := &Stack{Frames: make([]*Frame, len(ids))}
	for i, id := range ids {
		stack.Frames[i] = lookUp(s, entryKey{frames, id}, damage, s.decodeFrame)
	}
	return stack
}

func (s *sequence) decodeFrame(message []byte, damage *error) *Frame {
	const functionNameID, mappingID, relativePC = 2, 3, 4
	frame := new(Frame)
	for field := range protobuf.Fields(message, damage) {
		switch value := field.Varint(); {
		case value == 0: // which stands for none
		case field.Number == functionNameID:
			frame.Function = lookUp(s, entryKey{functionNames, value}, damage, decodeString)
		case field.Number == mappingID:
			frame.Mapping = lookUp(s, entryKey{mappings, value}, damage, s.decodeMapping)
		case field.Number == relativePC:
			frame.PC = value
		}
	}
	return frame
}

func (s *sequence) decodeMapping(message []byte, damage *error) (mapping Mapping) {
	const buildID, start, end, pathPartIDs = 2, 4, 5, 7
	var partIDs []uint64
	for field := range protobuf.Fields(message, damage) {
		switch value := field.Varint(); {
		case field.Number == buildID && value != 0:
			mapping.BuildID = lookUp(s, entryKey{buildIDs, value}, damage, decodeString)
		case field.Number == start:
			mapping.Start = value
		case field.Number == end:
			mapping.End = value
		case field.Number == pathPartIDs:
			partIDs = field.AppendVarints(partIDs, damage)
		}
	}
	mapping.Path = s.path(partIDs, damage)
	return mapping
}

// path joins the parts of a path. The VM gives each path as one part, which is then not copied.
func (s *sequence) path(ids []uint64, damage *error) string {
	const longestJoined = 4096
	parts, size := make([]string, len(ids)), 0
	for i, id := range ids {
		parts[i] = lookUp(s, entryKey{pathParts, id}, damage, decodeString)
		size += len(parts[i]) + 1
	}
	if len(parts) > 1 && size > longestJoined {
		*damage = fmt.Errorf("a path of several parts is longer than the limit of %d bytes", longestJoined)
		return ""
	}
	return strings.Join(parts, "/")
}

// decodeString decodes an InternedString.
func decodeString(message []byte, damage *error) (value string) {
	const content = 2
	for field := range protobuf.Fields(message, damage) {
		if field.Number == content {
			value = text(field, damage)
		}
	}
	return value
}
