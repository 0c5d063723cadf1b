package fixups

import "github.com/stackmend/stackmend/samples"

// isChained reports whether a frame is a return address that a frame-pointer walk has found.
func isChained(f *samples.Frame) bool {
	return f.Origin == samples.Sampled && f.Address.Mode == samples.User &&
		(f.Address.Kind == samples.Return || f.Address.Kind == samples.Planted)
}

// chain is the part of the sampler's chain that a walk has not passed yet.
type chain struct {
	frames []*samples.Frame
	// record is the frame record in which the sampler found frames[0].
	record word
	// lost is set once the walk cannot tell whether it has come to that record.
	lost bool
	// suspect is set once the walk has seen the record's address in use as a plain number, which
	// the sampler then took for a frame pointer.
	suspect bool
}

// meets reports whether a frame-pointer walk from the cursor would yield the chain. In a sample
// with no fp, that is so for as long as no frame changes fp.
func (ch *chain) meets(c *cursor) bool { return !ch.lost && ch.record == c.fp }

// goesOnFrom reports whether the chain meets the cursor, and has frames to add.
func (ch *chain) goesOnFrom(c *cursor) bool { return len(ch.frames) > 0 && ch.meets(c) }

// follow drops the frames whose records the cursor has left behind. A record below the copy lies on
// another stack, such as a goroutine's while C code runs, and is yet to come.
func (ch *chain) follow(c *cursor) {
	for len(ch.frames) > 0 && !ch.lost && !ch.meets(c) && c.sample.SP <= ch.record.value && ch.record.value < c.sp.value {
		ch.frames, ch.record = ch.frames[1:], c.load(ch.record)
		ch.lost = !ch.record.known
	}
}
