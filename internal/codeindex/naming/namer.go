package naming

import (
	"sync/atomic"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Namer names the stacks of one input. It is safe for concurrent use.
type Namer struct {
	Code    *codeindex.Index
	Inlines bool

	named samples.PerFrame[*samples.Frame]
	// metFold is set once any frame is ambiguous, which most runs never pay for.
	metFold  atomic.Bool
	folds    samples.PerFrame[*objfile.Fold]
	resolved memo.Once[link, *samples.Frame]
}

// link is a frame in folded code with its caller, both named.
type link struct{ callee, caller *samples.Frame }

// Name replaces the frames of a stack, innermost first, by named ones.
func (n *Namer) Name(frames []*samples.Frame) []*samples.Frame {
	frames = n.named.AppendAll(frames[:0], frames, n.name)
	if !n.metFold.Load() {
		return frames
	}
	// From the outside in, since the caller may be folded too.
	for i := len(frames) - 2; i >= 0; i-- {
		if fold := *n.folds.Get(frames[i], n.foldOf); fold.IsAmbiguous() && isUndecided(frames[i]) {
			l := link{frames[i], frames[i+1]}
			frames[i] = n.resolved.Get(l, func() *samples.Frame { return n.resolve(l, fold) })
		}
	}
	return frames
}

func (n *Namer) name(f *samples.Frame) *samples.Frame {
	named := n.Named(f)
	if named.Equal(f) {
		return f
	}
	if isUndecided(&named) && n.foldOf(f).IsAmbiguous() {
		n.metFold.Store(true)
	}
	return n.Code.Table.AddFrame(named)
}

// isUndecided reports whether a frame has a name that is no symbol's, as an ambiguous one has.
func isUndecided(f *samples.Frame) bool { return len(f.Lines) == 1 && f.Lines[0].SystemName == "" }

func (n *Namer) foldOf(f *samples.Frame) *objfile.Fold {
	if file, address, ok := n.locate(f); ok {
		return file.Fold(address)
	}
	return nil
}

// resolve names the callee as the one of the folded functions that its caller's source calls.
func (n *Namer) resolve(l link, fold *objfile.Fold) *samples.Frame {
	symbol := fold.Only(n.calleesOf(l.caller))
	if symbol == "" {
		return l.callee
	}
	_, address, _ := n.locate(l.callee)
	resolved := *l.callee
	resolved.Lines = adjusted(l.callee, fold.Lines(address, symbol, n.Inlines && HasPosition(l.callee)))
	return n.Code.Table.Frame(resolved)
}

// calleesOf returns the functions that a frame may be calling, by its debug information.
func (n *Namer) calleesOf(caller *samples.Frame) []string {
	file, address, ok := n.locate(caller)
	if !ok || len(caller.Lines) == 0 {
		return nil
	}
	// Folded code has the call sites of just one of its functions, and the others may call others.
	if fold := file.Fold(address); fold != nil {
		if !fold.IsAmbiguous() || isUndecided(caller) || caller.Lines[len(caller.Lines)-1].SystemName != fold.Owner() {
			return nil
		}
	}
	if !HasPosition(caller) {
		return file.Callees(address, 0)
	}
	if caller.Address.Kind != samples.Return {
		return nil
	}
	return file.Callees(address, address+1)
}
