package arrowipc

import (
	"encoding/binary"
	"errors"

	"github.com/stackmend/stackmend/internal/mapped"
)

var errDamaged = errors.New("the Arrow data is damaged")

// failure is the panic of an accessor that has no error to return.
type failure struct{ error }

var damage any = failure{errDamaged}

// Guard calls use, which may read columns, and returns an error if they turn out to be damaged. Any
// other panic is a bug, and goes on.
func Guard(use func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	if fault := mapped.Guard(func() { err = use() }); fault != nil {
		return fault
	}
	return err
}

// must fails the read unless what the file says holds.
func must(holds bool) {
	if !holds {
		panic(damage)
	}
}

// cut returns a part of data, beyond which not even a slice expression can reach.
func cut(data []byte, start, length int) []byte {
	must(uint(start) <= uint(len(data)) && uint(length) <= uint(len(data)-start))
	return data[start : start+length : start+length]
}

// load returns item i of an array of little-endian integers that are 1, 2, 4 or 8 bytes wide.
func load(values []byte, i, width int) uint64 {
	must(uint(i) < uint(len(values)) && (i+1)*width <= len(values))
	switch width {
	case 8:
		return binary.LittleEndian.Uint64(values[8*i:])
	case 4:
		return uint64(binary.LittleEndian.Uint32(values[4*i:]))
	case 2:
		return uint64(binary.LittleEndian.Uint16(values[2*i:]))
	}
	return uint64(values[i])
}

func bit(bitmap []byte, i int) bool {
	must(uint(i>>3) < uint(len(bitmap)))
	return bitmap[i>>3]>>(i&7)&1 != 0
}
