// Package program reads the machine code of one input: which function holds a frame's address,
// where that frame keeps its return address, and whom a call instruction calls.
//
// Package framestate analyses bytes, and package objfile finds them in a binary. This one joins
// both to the code index, which knows where each binary and each piece of generated code lay in a
// process. Package fixups repairs stacks with the answers. All of it is safe for concurrent use.
//
// The answers are about an [Image], which leaves out where its code was loaded. So they are found once
// for a server's hundred workers, and once for a fleet's recordings.
package program

import (
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Program is the machine code of an index. Nothing is read until it is asked about.
type Program struct {
	*codeindex.Index
	// Arch is the processor that the input's generated code is for, or "".
	Arch samples.Arch

	// These are by a region's number. It has a placed image where it has no shared one.
	shared, placed memo.Array[memo.Lazy[*Image]]
	// These are by process. The linkages hold its placed images.
	loaded   memo.Array[memo.Lazy[[]loadedImage]]
	linkages memo.Once[uint32, *linkage]

	tables  tables
	targets memo.Timed[codeindex.Span, *Function]
	sites   samples.PerFrame[*Site]
}

// New returns the program of an index.
func New(index *codeindex.Index, arch samples.Arch) *Program {
	return &Program{Index: index, Arch: arch}
}

// Point is an address in an image. The zero one lies in no code.
type Point struct {
	Image *Image
	samples.Address
}

// PointOf returns where in the code a frame of the index's table lies.
func (x *Program) PointOf(f *samples.Frame) Point {
	r := x.RegionOf(f)
	if r == nil {
		return Point{}
	}
	if image := x.sharedImage(r); image != nil {
		if _, at, ok := r.Locate(f.Address.Attribution()); ok {
			address := f.Address
			address.Raw += at - address.Attribution()
			return Point{image, address}
		}
	}
	return Point{x.placedImage(r), f.Address}
}

// loadedImage is a shared image at its place in a process.
type loadedImage struct {
	*Image
	region *codeindex.Region
}

func (x *Program) loadedIn(view *codeindex.View) []loadedImage {
	return *x.loaded.At(view.ProcessID()).Get(func() (images []loadedImage) {
		for _, r := range x.Binaries(view.ProcessID()) {
			if image := x.sharedImage(r); image != nil {
				images = append(images, loadedImage{image, r})
			}
		}
		return images
	})
}

// HasSharedImages reports whether any point of the view's process may differ from its run-time address.
func (x *Program) HasSharedImages(view *codeindex.View) bool { return len(x.loadedIn(view)) > 0 }

// Key tells a point in an image from all others.
func (p Point) Key() uint64 { return memo.Key(p.Image.id<<8|uint64(p.Kind), p.Raw) }

// sharedImage returns nil for a region whose code is not like that of other processes.
func (x *Program) sharedImage(r *codeindex.Region) *Image {
	return *x.shared.At(r.Number).Get(func() *Image {
		if r.Code != nil || r.Mapping.Kernel {
			return nil
		}
		file, err := r.File()
		if err != nil || r.Linkage() == nil {
			return nil
		}
		images := sharedLinkage(r.Linkage()).binaries()
		if i := slices.IndexFunc(images, func(i *Image) bool { return i.file == file && i.Path == r.Mapping.Path }); i >= 0 {
			return images[i]
		}
		return nil
	})
}

func (x *Program) placedImage(r *codeindex.Region) *Image {
	return *x.placed.At(r.Number).Get(func() *Image {
		process, _ := r.Home()
		return newPlacedImage(x, r, x.linkages.Get(process, func() *linkage { return x.placedLinkage(process) }))
	})
}

// FrameOf returns a frame at the start of a function, or nil if the view's process did not have that
// function at the view's time.
func (x *Program) FrameOf(f *Function, view *codeindex.View, origin samples.Origin) *samples.Frame {
	if r := f.Image.region; r != nil {
		return x.LiveFrame(r, f.Start(), view, origin)
	}
	for _, loaded := range x.loadedIn(view) {
		if loaded.Image != f.Image {
			continue
		}
		if address, ok := f.Image.addressIn(loaded.region.Mapping, f.Start()); ok {
			if frame := x.LiveFrame(loaded.region, address, view, origin); frame != nil {
				return frame
			}
		}
	}
	return nil
}

// LiveFrame returns a frame for an address of a region, or nil if the region is not there at the view's time.
func (x *Program) LiveFrame(r *codeindex.Region, address uint64, view *codeindex.View, origin samples.Origin) *samples.Frame {
	frame := view.Frame(samples.Address{Raw: address, Kind: samples.Exact}, origin)
	if frame.Stale || x.RegionOf(frame) != r {
		return nil
	}
	return frame
}
