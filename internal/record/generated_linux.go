package record

import (
	"context"
	"maps"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/ingest/jit"
)

// generatedCode returns what the runtimes have announced, with the bytes of what was sampled. Code
// that no sample touches only ends the life of the code before it, so it needs neither bytes nor lines.
func (c *collector) generatedCode() []codeindex.Code {
	seenByAny, runBy := map[uint64]bool{}, map[int64][]*process{}
	for _, p := range c.processes.runtimes {
		maps.Copy(seenByAny, p.seen)
		for _, pid := range append(p.forebears, p.pid) { // a forked child runs its parent's code
			runBy[pid] = append(runBy[pid], p)
		}
	}
	seen, announced := sortedAddresses(seenByAny), c.announcedCode()
	for i := range announced {
		code := &announced[i]
		sampled := seen.within(code.Start, code.Size)
		if len(sampled) == 0 {
			code.Bytes, code.Lines = nil, nil
			continue
		}
		code.Bytes = bytesToKeep(code, sampled, runBy[code.PID])
	}
	return announced
}

// announcedCode reads the runtimes' jitdumps and perf maps.
func (c *collector) announcedCode() []codeindex.Code {
	rec := &ingest.Recording{Source: c.source, Log: codeindex.Log{Host: c.host}, Chunks: func(func(ingest.Chunk) bool) {}}
	for _, p := range c.processes.runtimes {
		rec.Log.Forks = append(rec.Log.Forks, p.own.Forks...)
		rec.Log.Mappings = append(rec.Log.Mappings, p.own.Mappings...)
	}
	options := c.options.JIT
	options.Locate = c.containers.locate
	options.KeepGoing = true // the samples are worth having, whatever a runtime wrote
	if err := jit.Attach(context.Background(), rec, "", options); err != nil {
		c.warn("%v", err)
	}
	c.result.Warnings = append(c.result.Warnings, rec.Warnings...)
	return rec.Log.Code
}

// bytesToKeep returns the bytes of a function, as they were announced or else copied, less the
// constants in them.
func bytesToKeep(code *codeindex.Code, sampled addresses, runBy []*process) []byte {
	bytes, reached := slices.Clone(code.Bytes), sampled[len(sampled)-1]
	for i := 0; len(bytes) == 0 && i < len(runBy); i++ {
		bytes, reached = runBy[i].executedCopy(code, sampled)
	}
	isCode := func(address uint64) bool {
		return slices.ContainsFunc(runBy, func(p *process) bool { return p.code.Contains(address) })
	}
	framestate.WithholdConstants(nativeArch(), bytes, int(reached-code.Start), isCode)
	return bytes
}

// executedCopy returns the copy of a function, and the last of the sampled addresses in it that was
// executed. If none was, it returns nil: a map may name data too, and any register may point at that.
func (p *process) executedCopy(code *codeindex.Code, sampled addresses) (bytes []byte, reached uint64) {
	bytes = p.copy.function(code.Start, code.Size, sampled)
	if bytes == nil {
		return nil, 0
	}
	for _, address := range slices.Backward(sampled) {
		_, followsCall := framestate.CallBefore(nativeArch(), bytes[:address-code.Start], address)
		if wasPC := p.seen[address]; wasPC || followsCall {
			return bytes, address
		}
	}
	return nil, 0
}
