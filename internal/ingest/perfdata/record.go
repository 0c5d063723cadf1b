package perfdata

import (
	"errors"
	"fmt"

	"github.com/stackmend/stackmend/internal/cursor"
	"github.com/stackmend/stackmend/samples"
)

// The types of record that the kernel writes.
const (
	recordMmap              = 1
	recordLost              = 2
	recordComm              = 3
	recordExit              = 4
	recordFork              = 7
	recordSample            = 9
	recordMmap2             = 10
	recordLostSamples       = 13
	recordSwitch            = 14
	recordSwitchCPUWide     = 15
	recordKsymbol           = 17
	recordCallchainDeferred = 22
)

// The types of record that perf adds.
const (
	recordAttr        = 64
	recordEventType   = 65
	recordTracingData = 66
	recordBuildID     = 67
	recordAuxtrace    = 71
	recordEventUpdate = 78
	recordTimeConv    = 79
	recordFeature     = 80
	recordCompressed  = 81
	recordCompressed2 = 83
)

// The bits of a record's misc field. Their meaning depends on its type.
const (
	miscModeMask         = 7
	miscKernel           = 1
	miscUser             = 2
	miscMmapData         = 1 << 13
	miscCommExec         = 1 << 13
	miscForkExec         = 1 << 13
	miscSwitchOut        = 1 << 13
	miscSwitchOutPreempt = 1 << 14
	miscMmapBuildID      = 1 << 14
	miscBuildIDSize      = 1 << 15
	miscLostByBPF        = 1 << 15
)

// headerSize is that of a record's header: u32 type, u16 misc, u16 size of the whole.
const headerSize = 8

// record is one record. Its body is valid until the next one is read.
type record struct {
	kind   uint32
	misc   uint16
	offset int64
	body   []byte
}

// readHeader reads the header at the start of data, and returns the record's size.
func (r *record) readHeader(order cursor.Order, data []byte) int64 {
	header := data[:headerSize]
	r.kind, r.misc = order.U32(header), order.U16(header[4:])
	size := int64(order.U16(header[6:]))
	if r.kind > firstSimpleperfRecord {
		size |= int64(r.misc) << 16
	}
	return size
}

// isPlausible tells a header, perhaps of a type that is yet to be invented, from other bytes.
func (r *record) isPlausible(size int64) bool {
	return size >= headerSize && r.kind != 0 && r.kind < 1<<16
}

func (r *record) implausible(size int64) error {
	if r.kind >= 1<<16 { // the bytes may be the program's data, so they are not shown
		return errors.New("no record begins with the bytes that are here")
	}
	return fmt.Errorf("no record has type %d and size %d", r.kind, size)
}

func (r *record) mode() samples.Mode {
	switch r.misc & miscModeMask {
	case miscKernel:
		return samples.Kernel
	case miscUser, 0:
		return samples.User
	}
	return samples.Guest
}
