package buffer

import (
	"encoding/binary"
	"fmt"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/memo"
)

// These functions put the fields of a sample into its spooled row, and what is too large for a word
// into the block's data.

func storePC(d *decoder, v *value) (uint64, error) {
	d.sample.row[flagsWord] |= hasPCFlag
	return readAddress(d, v)
}

func storeWeight(d *decoder, v *value) (uint64, error) {
	weight, err := readCount(d, v)
	return uint64(weight) | hasWeight, err
}

func storeCount(d *decoder, v *value) (uint64, error) {
	n, err := readCount(d, v)
	return uint64(n), err
}

func storeEvent(d *decoder, v *value) (uint64, error) {
	name, err := readText(d, v)
	at, ok := d.eventAt[string(name)]
	if !ok && err == nil {
		at = d.samples.intern(name)
		d.eventAt[string(name)] = at
		d.sampledEvents = append(d.sampledEvents, string(name))
	}
	return uint64(at), err
}

func storeCallers(d *decoder, v *value) (uint64, error) {
	return d.storeList(v, &d.recentCallers, appendCallers)
}

// storeList reads a list that recurs in a block only once, and takes an empty one as absent. Read
// appends the list to the block's data.
func (d *decoder) storeList(v *value, recent *memo.Recent[span], read func(*decoder, *value) error) (uint64, error) {
	identity := v.identity()
	if at := recent.Get(identity); at != nil {
		return uint64(*at), nil
	}
	start := len(d.samples.data)
	if err := read(d, v); err != nil || len(d.samples.data) == start {
		return 0, err
	}
	at := d.samples.since(start)
	recent.Put(identity, at)
	return uint64(at), nil
}

func appendCallers(d *decoder, v *value) error {
	const maxCallers = ingest.MaxStackDepth - 1
	if v.kind == wordsKind && len(v.data) <= 8*maxCallers {
		d.samples.data = append(d.samples.data, v.data...)
		return d.spend(len(v.data))
	}
	items, err := d.open(&d.items, v, listKind, maxCallers)
	for i := range items {
		caller, err := readAddress(d, &items[i].value)
		if err != nil {
			return fmt.Errorf("item %d %w", i+1, err)
		}
		d.samples.appendWords(caller)
	}
	return err
}

func storeLabels(d *decoder, v *value) (uint64, error) {
	if v.kind == listKind && v.isEmptyList(d) { // what Lua and PHP make of an empty map
		return 0, nil
	}
	pairs, err := d.open(&d.members, v, objectKind, maxMembers)
	if err != nil {
		return 0, err
	}
	encoded := d.scratch[:0]
	for i := range pairs {
		for _, part := range [...]*value{{kind: textKind, data: pairs[i].key}, &pairs[i].value} {
			text, err := readText(d, part)
			if err != nil {
				return 0, fmt.Errorf("item %d %w", i+1, err)
			}
			encoded = append(binary.AppendUvarint(encoded, uint64(len(text))), text...)
		}
	}
	d.scratch = encoded
	return uint64(d.samples.intern(encoded)), nil
}

func (v *value) isEmptyList(d *decoder) bool {
	_, err := d.open(&d.items, v, listKind, 0)
	return err == nil
}

// storeRegisters stores the values, and then the mask.
func storeRegisters(d *decoder, v *value) (uint64, error) {
	items, err := d.open(&d.items, v, listKind, maxRegisters)
	if err != nil {
		return 0, err
	}
	start, mask := len(d.samples.data), uint64(0)
	for n := range items {
		if items[n].kind == nullKind {
			continue
		}
		register, err := readAddress(d, &items[n].value)
		if err != nil {
			return 0, fmt.Errorf("item %d %w", n+1, err)
		}
		d.samples.appendWords(register)
		mask |= 1 << n
	}
	d.samples.appendWords(mask)
	return uint64(d.samples.since(start)), nil
}

// storeStack leaves a stack in the input if it can be used there.
func storeStack(d *decoder, v *value) (at uint64, err error) {
	if v.kind == binaryKind && v.bits != 0 && len(v.data) > 0 {
		d.hasStackBytes, d.sample.row[stackOffsetWord] = true, v.bits
		d.samples.stacks.include(int64(v.bits), len(v.data))
		return uint64(len(v.data)), d.spend(len(v.data))
	}
	d.sample.row[stackOffsetWord] = 0
	start := len(d.samples.data)
	d.samples.data, err = appendBinary(d.samples.data, d, v)
	if len(d.samples.data) > start {
		d.hasStackBytes, d.samples.squeezed = true, true
	}
	return uint64(d.samples.since(start)), err
}
