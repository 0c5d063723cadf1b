package perfdata

import (
	"bytes"
	"fmt"

	"github.com/stackmend/stackmend/internal/cursor"
)

// taskID returns the pid or tid at the start of b. It may be -1.
func taskID(order cursor.Order, b []byte) int64 { return int64(int32(order.U32(b))) }

// readTaskID reads a pid or tid.
func readTaskID(c *cursor.Cursor) int64 { return int64(int32(c.U32())) }

// readText reads a string that ends at a NUL or with the data.
func readText(c *cursor.Cursor) string {
	if !c.More() {
		c.Fail()
		return ""
	}
	text := untilNUL(c.Unread())
	c.Skip(uint64(min(len(text)+1, len(c.Unread()))))
	return text
}

// readPaddedText reads a string behind its u32 length.
func readPaddedText(c *cursor.Cursor) string { return untilNUL(c.Bytes(uint64(c.U32()))) }

func untilNUL(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}

// checkFit returns an error if a field of what was read did not fit.
func checkFit(c *cursor.Cursor, what string) error {
	if c.Failed() {
		return fmt.Errorf("%s needs more than the %d bytes that it has", what, len(c.Data()))
	}
	return nil
}
