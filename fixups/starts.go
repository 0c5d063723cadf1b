package fixups

// threadStarts says how each runtime starts a thread, by the linker's names of its functions.
// Where those have been stripped, [Mender.looksLikeStart] goes by the code.
var threadStarts = []struct {
	// libraries are where the roots lie, if not in a static executable. Programs are free to use
	// the same names for functions of their own.
	libraries []string
	// names are separated by white space. One that ends in * is a prefix.
	roots, starts string
}{
	{ // Every C runtime. Its _start is a root where it holds the entry point.
		starts: "main",
	},
	{ // glibc, and macOS
		libraries: []string{"libc", "libpthread"},
		roots:     "start_thread _thread_start thread_start",
		starts: `__libc_start_call_main __libc_start_main __libc_start_main_impl __start_context
			_dl_start _dl_start_user`,
	},
	{ // musl. Its thread's first function is just "start", so that one is known by its code.
		starts: "libc_start_main_stage2 _start_c _dlstart _dlstart_c __dls2 __dls2b __dls3",
	},
	{ // bionic, whose dynamic linker puts __dl_ before its names
		starts: "__libc_init _start_main _ZL15__pthread_startPv* __start_thread __bionic_clone __dl___linker_init __dl__start",
	},
	{ // libstdc++, libc++, and Boost's fibers
		starts: "execute_native_thread_routine _ZNSt3__114__thread_proxy* _ZNSt6__ndk114__thread_proxy* make_fcontext",
	},
	{ // Go. A goroutine returns to goexit, and the scheduler begins afresh at mcall.
		starts: "runtime.goexit runtime.mstart runtime.rt0_go runtime.mcall runtime.clone",
	},
	{ // HotSpot and its launcher
		libraries: []string{"libjvm"},
		roots:     "_ZL19thread_native_entryP6Thread",
		starts:    "ThreadJavaMain",
	},
	{ // .NET
		starts: "_ZN7CorUnix10CPalThread11ThreadEntryEPv",
	},
	{ // Node: V8's threads, and the workers of its own platform
		starts: "_ZN2v84baseL11ThreadEntryEPv _ZN4node12_GLOBAL__N_1L20PlatformWorkerThreadEPv",
	},
	{ // CPython
		starts: "pythread_wrapper",
	},
	{ // Dart
		starts: "_ZN4dartL11ThreadStartEPv _ZN4dart3binL11ThreadStartEPv",
	},
}

// unmistakableRoots are taken for roots where only names are known, and not the library.
var unmistakableRoots = []string{"_start", "start_thread", "_thread_start", "_ZL19thread_native_entryP6Thread"}

// plantedStartName is the one start that is returned to, but made no call.
const plantedStartName = "runtime.goexit"

// kernelStarts are where Linux begins a thread of its own, or a processor's idle loop.
var kernelStarts = []string{
	"ret_from_fork", "ret_from_fork_asm", "kthread", "kernel_init", "cpu_startup_entry", "start_kernel",
	"start_secondary", "secondary_start_kernel", "secondary_startup_64", "secondary_startup_64_no_verify", "common_startup_64",
}
