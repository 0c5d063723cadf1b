package objfile_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
)

const kallsyms = `0000000000000000 A fixed_percpu_data
ffffffff81000000 T _text
ffffffff81000100 T __x64_sys_read
ffffffff81000100 t __do_sys_read
ffffffff81000200 t schedule.cold
ffffffff81000300 D jiffies
ffffffffc0001100 t pcm_write	[snd_pcm]
ffffffffc0001000 t pcm_open	[snd_pcm]
ffffffffc0002000 t bpf_prog_1	[bpf]
`

func TestKallsyms(t *testing.T) {
	image := objfile.Ref{Kernel: true, Path: "[kernel.kallsyms]_text", Offset: 0xffffffff81000000}
	moved := objfile.Ref{Kernel: true, Path: "[kernel.kallsyms]_text", Offset: 0xffffffff9a000000}
	module := objfile.Ref{Kernel: true, Path: "/lib/modules/6.1/snd-pcm.ko.xz", Start: 0xffffffffc0001000}
	reloaded := objfile.Ref{Kernel: true, Path: "[snd_pcm]", Start: 0xffffffffc0000000}
	w := workshop{t, t.TempDir()}
	for _, text := range []string{kallsyms, "\ufeff" + strings.ReplaceAll(kallsyms, "\n", "\r\n")} {
		search := objfile.Search{Kallsyms: w.write("kallsyms", text)}
		for name, c := range map[string]struct {
			ref     objfile.Ref
			address uint64
			want    string
		}{
			"the global alias":            {image, 0xffffffff810001ff, "__x64_sys_read"},
			"a cold part":                 {image, 0xffffffff81000200, "schedule"},
			"data":                        {image, 0xffffffff81000301, ""},
			"another boot":                {moved, 0xffffffff9a000100, "__x64_sys_read"},
			"a module":                    {module, 0xffffffffc0001010, "pcm_open"},
			"what follows a module":       {module, 0xffffffffc0002010, ""},
			"a module that lay elsewhere": {reloaded, 0xffffffffc0001010, ""},
		} {
			if got := chain(open(t, search, c.ref), c.address); got != c.want {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
		}
	}
}

func TestTheRunningKernelOnlyIfItWasRecorded(t *testing.T) {
	t.Setenv("PERF_BUILDID_DIR", t.TempDir())
	text, _ := os.ReadFile("/proc/kallsyms")
	list, id := objfile.ParseKallsyms(text), objfile.KernelBuildID("")
	start, _ := list.Address("_text")
	schedule, ok := list.Address("schedule")
	if !ok || id == "" {
		t.Skip("the kernel's addresses are hidden")
	}
	for name, c := range map[string]struct {
		ref  objfile.Ref
		want string
	}{
		"this boot":       {objfile.Ref{BuildID: id, Offset: start}, "schedule"},
		"another boot":    {objfile.Ref{BuildID: id, Offset: start + 1<<21}, ""},
		"another build":   {objfile.Ref{BuildID: "0123456789abcdef", Offset: start}, ""},
		"another release": {objfile.Ref{KernelRelease: "2.6.32", Offset: start}, ""},
	} {
		c.ref.Kernel, c.ref.Path = true, "[kernel.kallsyms]_text"
		file := open(t, objfile.Search{}, c.ref)
		if got, _ := file.Function(schedule); got.Name != c.want || c.want == "" && !strings.Contains(file.WhyUnnamed().Advice, "--kallsyms") {
			t.Errorf("%s: got %q, because %v", name, got.Name, file.WhyUnnamed())
		}
	}
}

func TestVmlinuxIsPlacedByItsAnchor(t *testing.T) {
	const shift = 0xffffffff81000000
	w := newWorkshop(t)
	w.run("gcc -o @vmlinux" + tally)
	ref := objfile.Ref{Kernel: true, Path: "[kernel.kallsyms]_start", Offset: w.symbol("vmlinux", "_start").Value + shift}
	function, search := w.symbol("vmlinux", "tally"), objfile.Search{Vmlinux: w.path("vmlinux")}
	function.Value += shift
	wantChain(t, open(t, search, ref), function, "square < tally")
	ref.BuildID = "0123456789abcdef"
	wantChain(t, open(t, search, ref), function, "")
}

func TestOwnVDSO(t *testing.T) {
	newWorkshop(t)
	release, err := os.ReadFile("/proc/sys/kernel/osrelease")
	must(t, err)
	ref := objfile.Ref{Path: "[vdso]", Start: 0x7fff00000000, KernelRelease: strings.TrimSpace(string(release))}
	file := open(t, objfile.Search{}, ref)
	if export, _ := file.Export("__vdso_clock_gettime", ""); chain(file, export.Address) != "__vdso_clock_gettime" {
		t.Errorf("got %q", chain(file, export.Address))
	}
	ref.BuildID = "0123456789abcdef"
	if _, err := tryOpen(t, objfile.Search{}, ref); err == nil {
		t.Error("another kernel's vDSO was taken for ours")
	}
}
