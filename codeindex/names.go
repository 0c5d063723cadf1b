package codeindex

import (
	"cmp"
	"errors"
	"sync"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/samples"
)

type lazyBinary struct {
	once sync.Once
	file *objfile.File
	err  error
}

var errNoFile = errors.New("the memory maps no file")

// File returns the binary that the region maps, opening it on first use.
func (r *Region) File() (*objfile.File, error) {
	r.binary.once.Do(func() { r.binary.file, r.binary.err = r.open() })
	return r.binary.file, r.binary.err
}

func (r *Region) open() (*objfile.File, error) {
	m, log := r.Mapping, r.index.log
	if m == nil || !m.HasFile() {
		return nil, errNoFile
	}
	ref := objfile.Ref{
		Path: m.Path, BuildID: m.BuildID, Start: m.Start, Size: m.Size, Offset: m.Offset,
		Device: m.Device, Inode: m.Inode, Generation: m.Generation, Kernel: m.Kernel, Snapshot: m.Snapshot,
		Host: log.Host.Name, KernelRelease: log.Host.KernelRelease, RecordedAt: log.Host.RecordedAt,
	}
	if embedded := cmp.Or(r.index.embedded[[2]string{m.Path, m.BuildID}], r.index.embedded[[2]string{m.Path}]); embedded != nil {
		ref.Image, ref.Symbols = embedded.Image, embedded.Symbols
	}
	if r.index.returns != nil {
		ref.Returns = func() []uint64 { return r.index.returns()[m.version()] }
	}
	return r.index.library.Open(ref)
}

// Locate returns the region's binary, and where in it a run-time address lies.
func (r *Region) Locate(address uint64) (file *objfile.File, fileAddress uint64, ok bool) {
	file, err := r.File()
	if err != nil {
		return nil, 0, false
	}
	if r.Mapping.Kernel {
		return file, address, true
	}
	fileAddress, ok = file.Address(address - r.Mapping.Start + r.Mapping.Offset)
	return file, fileAddress, ok
}

// Lines names an address of the region, or returns nothing. The result must not be changed.
func (r *Region) Lines(address samples.Address, inlines bool) []samples.Line {
	if r.Code != nil {
		return r.Code.lines(address.Attribution(), inlines)
	}
	if file, at, ok := r.Locate(address.Attribution()); ok {
		return file.Lines(at, inlines)
	}
	return nil
}

// ownLine names the code itself, at its beginning.
func (c *Code) ownLine() samples.Line {
	line := samples.Line{
		Function: c.Name, SystemName: cmp.Or(c.SystemName, c.Name),
		File: c.File, Line: c.Line, StartLine: c.Line, Tier: c.Tier,
	}
	if c.Kind == Native {
		line.Function = objfile.Demangle(c.Name)
	}
	return line
}

// WhyUnnamed says why addresses of the region have no name, and what the user can do about it.
func (r *Region) WhyUnnamed() (reason, advice string) {
	file, err := r.File()
	if err == nil {
		err = file.WhyUnnamed()
	}
	if problem, ok := errors.AsType[*objfile.Problem](err); ok {
		return problem.Reason, problem.Advice
	}
	return err.Error(), "if a runtime generated the code, have it write a jitdump or a perf map"
}

// startsTrampoline reports whether an address is the first byte of code that is planted on stacks.
func (r *Region) startsTrampoline(address uint64) bool {
	if r.Code != nil {
		return r.Code.Start == address && (r.Code.Kind == Trampoline || isTrampolineName(r.Code.Name))
	}
	if r.Mapping.Kernel {
		return false
	}
	file, at, ok := r.Locate(address)
	if !ok {
		return false
	}
	const longestTrampoline = 16
	var returnsFromSignal bool
	_ = mapped.Guard(func() { _, returnsFromSignal = framestate.SignalReturn(file.Arch(), file.Bytes(at, longestTrampoline)) })
	if returnsFromSignal {
		return true
	}
	symbol, ok := file.Function(at)
	return ok && symbol.Start == at && isTrampolineName(symbol.Name)
}

func isTrampolineName(name string) bool {
	return name == "__restore_rt" || name == "__start_context" || name == "__kernel_rt_sigreturn"
}
