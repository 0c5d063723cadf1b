package objfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/stackmend/stackmend/internal/mapped"
)

const (
	kernelPath      = "[kernel.kallsyms]"
	runningKallsyms = "/proc/kallsyms"
)

// KernelBuildID returns the build id of the running kernel, or of its module of the given name. It
// is empty if there is none to be read.
func KernelBuildID(module string) string {
	path := "/sys/kernel/notes"
	if module != "" {
		path = filepath.Join("/sys/module", module, "notes/.note.gnu.build-id")
	}
	notes, _ := readRegular(path)
	return buildIDInNotes(notes, binary.NativeEndian)
}

var runningRelease = sync.OnceValue(func() string {
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	return string(bytes.TrimSpace(release))
})

// ranHere reports whether the recording names this machine and its kernel's release.
func ranHere(ref *Ref) bool {
	return ref.KernelRelease != "" && ref.KernelRelease == runningRelease() && (ref.Host == "" || ref.Host == hostName())
}

// kernelCode names the kernel's image or a module. Its parts are nil if it has a problem.
type kernelCode struct {
	find finder
	// vmlinux is the image with lines, whose addresses lie lower than at run time by shift.
	vmlinux *File
	shift   uint64
	problem *Problem
}

// newKernelFile reads nothing yet: a list of the kernel's symbols takes tens of milliseconds.
func (l *Library) newKernelFile(ref Ref) *File {
	f := l.newBareFile()
	f.kernel = once(func() kernelCode {
		if strings.HasPrefix(ref.Path, kernelPath) {
			return l.findKernelImage(&ref)
		}
		return l.findModule(&ref)
	})
	recorded := embedded(ref.Symbols, func(address uint64) (uint64, bool) { return address, true })
	f.finders = []finder{recorded, func(address uint64) (Symbol, bool) {
		if code := f.kernel(); code.find != nil {
			symbol, ok := code.find(address - code.shift)
			symbol.Start += code.shift
			return symbol, ok
		}
		return Symbol{}, false
	}}
	// Symbols that the recording holds are enough, unless the user has brought more.
	if len(ref.Symbols) > 0 && l.search.Vmlinux == "" && l.search.Kallsyms == "" && len(l.search.DebugDirs) == 0 {
		f.kernel = func() kernelCode { return kernelCode{} }
	}
	return f
}

// findKernelImage places each source by the symbol whose run-time address the mapping gives, since
// the kernel lies elsewhere in every boot.
func (l *Library) findKernelImage(ref *Ref) kernelCode {
	anchor := cmp.Or(strings.TrimPrefix(ref.Path, kernelPath), "_text")
	shiftFrom := func(addressOf func(string) (uint64, bool)) (uint64, bool) {
		address, ok := addressOf(anchor)
		if ref.Offset == 0 { // the recorder could not see it
			return 0, ok
		}
		return ref.Offset - address, ok
	}
	if l.search.Vmlinux != "" || l.search.Kallsyms == "" {
		im, problem := l.findVmlinux(ref)
		if problem != nil && l.search.Kallsyms == "" {
			return kernelCode{problem: problem}
		}
		if im != nil && (ref.Offset != 0 || l.search.Vmlinux != "") {
			if shift, ok := shiftFrom(im.symtab().addressOf); ok {
				vmlinux := l.fileOf(parts{binary: im}, new(Ref))
				return kernelCode{find: vmlinux.symbol, vmlinux: vmlinux, shift: shift}
			}
		}
	}
	list, running, problem := l.findKallsyms(ref, "")
	if problem != nil {
		return kernelCode{problem: problem}
	}
	switch shift, ok := shiftFrom(list.Address); {
	case !ok && running:
		return kernelCode{problem: errHiddenKernel}
	case !ok:
		return kernelCode{problem: errOtherList}
	case running && ref.Offset == 0:
		return kernelCode{problem: errUnplacedKernel}
	case running && shift != 0:
		return kernelCode{problem: errRebooted}
	default:
		return kernelCode{find: list.functionsOf(""), shift: shift}
	}
}

// findVmlinux returns neither an image nor a problem if the user named none and none is installed.
func (l *Library) findVmlinux(ref *Ref) (*image, *Problem) {
	if l.search.Vmlinux == "" {
		for im := range l.withBuildID(ref.BuildID, "/usr/lib/debug/boot/vmlinux-"+ref.KernelRelease,
			"/usr/lib/debug/lib/modules/"+ref.KernelRelease+"/vmlinux") {
			return im, nil
		}
		return nil, nil
	}
	im, err := l.mapELF(l.search.Vmlinux)
	switch {
	case err != nil:
		return nil, unreadable(err, "pass an uncompressed kernel with --vmlinux")
	case ref.BuildID != "" && !sameBuildID(ref.BuildID, im.buildID):
		return nil, &Problem{"the build id of the --vmlinux file is not the recorded one", findKernel}
	}
	return im, nil
}

// findKallsyms returns the user's list, or perf's copy for the recorded build, which is much
// quicker to read than the running kernel's, or that.
func (l *Library) findKallsyms(ref *Ref, module string) (list *Kallsyms, running bool, problem *Problem) {
	if l.search.Kallsyms != "" {
		list, err := l.readKallsyms(l.search.Kallsyms)
		if err != nil {
			return nil, false, unreadable(err, "check the path given to --kallsyms")
		}
		return list, false, nil
	}
	if module == "" && isBuildID(ref.BuildID) && ref.Offset != 0 {
		if list, err := l.readKallsyms(filepath.Join(perfCache(), kernelPath, ref.BuildID, "kallsyms")); err == nil && !list.hidden {
			return list, false, nil
		}
	}
	if ref.BuildID != "" && !sameBuildID(ref.BuildID, KernelBuildID(module)) || ref.BuildID == "" && !ranHere(ref) {
		return nil, false, errOtherKernel
	}
	list, err := l.readKallsyms(runningKallsyms)
	if err != nil || list.hidden {
		return nil, false, errHiddenKernel
	}
	return list, true, nil
}

func (l *Library) readKallsyms(path string) (*Kallsyms, error) {
	o := l.kallsyms.Get(path, func() outcome[*Kallsyms] {
		file, err := mapRegular(path)
		text := file.data
		if len(text) > 0 {
			l.atClose(file.release)
		} else {
			text, err = readRegular(path)
		}
		if err != nil {
			return outcome[*Kallsyms]{nil, err}
		}
		var list *Kallsyms
		err = mapped.Guard(func() { list = ParseKallsyms(text) })
		return outcome[*Kallsyms]{list, err}
	})
	return o.value, o.err
}

// findModule takes a list only if the module starts in it where it was mapped.
func (l *Library) findModule(ref *Ref) kernelCode {
	name, _, _ := strings.Cut(strings.Trim(path.Base(ref.Path), "[]"), ".ko")
	name = strings.ReplaceAll(name, "-", "_")
	list, running, problem := l.findKallsyms(ref, name)
	switch {
	case problem != nil:
		return kernelCode{problem: problem}
	case list.moduleStarts()[name]&^0xfff == ref.Start&^0xfff:
		return kernelCode{find: list.functionsOf(name)}
	case running:
		return kernelCode{problem: errRebooted}
	}
	return kernelCode{problem: errOtherList}
}
