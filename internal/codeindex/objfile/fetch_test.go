package objfile_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackmend/stackmend/internal/codeindex/debuginfod"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/testenv"
)

// strippedProgram leaves a stripped program, and its two halves in the directory "served".
func strippedProgram(t *testing.T) (workshop, objfile.Ref) {
	w := newWorkshop(t)
	w.run("gcc -Wl,--build-id -o @whole"+tally, "objcopy --only-keep-debug @whole @served/debug", "strip -o @bin/program @whole",
		"cp @bin/program @served/program")
	return w, objfile.Ref{Path: w.path("bin/program"), BuildID: w.buildID("whole")}
}

// asking returns a search that asks servers, with an empty cache.
func asking(t *testing.T, urls ...string) (search objfile.Search, cache string) {
	cache = t.TempDir()
	t.Setenv("DEBUGINFOD_URLS", strings.Join(urls, " "))
	t.Setenv("DEBUGINFOD_CACHE_PATH", cache)
	client, err := debuginfod.FromEnvironment(t.Context())
	must(t, err)
	return objfile.Search{Servers: client}, cache
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// startDebuginfod runs elfutils' server until it has a file. It cannot be told an address to listen
// on, and is asked on the loopback one.
func startDebuginfod(w workshop, buildID string) string {
	listener, err := new(net.ListenConfig).Listen(w.Context(), "tcp", "127.0.0.1:0")
	must(w, err)
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	must(w, listener.Close())
	server := exec.CommandContext(w.Context(), testenv.Program(w, "debuginfod"), "-F", "-p", port, "-d", w.path("index"), w.path("served"))
	server.Env = append(os.Environ(), "DEBUGINFOD_URLS=", "DEBUGINFOD_CACHE_PATH="+w.path("server cache"))
	must(w, server.Start())
	w.Cleanup(func() { _ = server.Wait() })

	url := "http://127.0.0.1:" + port
	ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
	defer cancel()
	for _, kind := range []string{"debuginfo", "executable"} {
		for !isServed(ctx, url+"/buildid/"+buildID+"/"+kind) {
			must(w, ctx.Err())
			time.Sleep(20 * time.Millisecond)
		}
	}
	return url
}

func isServed(ctx context.Context, url string) bool {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func TestElfutilsServer(t *testing.T) {
	w, ref := strippedProgram(t)
	function := w.symbol("whole", "tally")
	search, cache := asking(t, serve(t, http.NotFound), startDebuginfod(w, ref.BuildID))
	wantChain(t, open(t, search, ref), function, "square < tally")

	ref.Path = "/gone/program"
	file := open(t, search, ref)
	wantChain(t, file, function, "square < tally")
	if len(file.Bytes(function.Value, 1)) == 0 {
		t.Error("the executable was not fetched")
	}

	// With no server that has them, the files come from the cache.
	t.Setenv("DEBUGINFOD_URLS", serve(t, http.NotFound))
	client, err := debuginfod.FromEnvironment(t.Context())
	must(t, err)
	wantChain(t, open(t, objfile.Search{Servers: client}, ref), function, "square < tally")
	if _, err := os.Stat(filepath.Join(cache, ref.BuildID, "debuginfo")); err != nil {
		t.Errorf("the cache is not laid out as elfutils' is: %v", err)
	}
}

func TestBadServers(t *testing.T) {
	w, ref := strippedProgram(t)
	w.run("gcc -Wl,--build-id -o @other" + tally + " -O0")
	function, debug, other := w.symbol("whole", "tally"), w.read("served/debug"), w.read("other")
	type writer = http.ResponseWriter
	sends := func(data []byte) http.HandlerFunc { return func(w writer, _ *http.Request) { _, _ = w.Write(data) } }
	t.Setenv("DEBUGINFOD_TIMEOUT", "1")
	t.Setenv("DEBUGINFOD_MAXSIZE", "1000000")
	for want, handler := range map[string]http.HandlerFunc{
		"no debuginfod server has it":           http.NotFound,
		"status 503":                            func(w writer, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"its build id is not the one asked for": sends(other),
		"not an ELF file":                       sends([]byte("<html>Please log in</html>")),
		"damaged ELF file":                      sends(debug[:len(debug)/2]),
		"it has no debug information":           sends(w.read("bin/program")),
		"larger than 1000000 bytes": func(w writer, r *http.Request) {
			for r.Context().Err() == nil {
				_, _ = w.Write(debug)
			}
		},
		"timed out": func(w writer, r *http.Request) {
			for r.Context().Err() == nil {
				_, _ = w.Write([]byte{0})
				_ = http.NewResponseController(w).Flush()
				time.Sleep(10 * time.Millisecond)
			}
		},
	} {
		t.Run(want, func(t *testing.T) {
			search, cache := asking(t, serve(t, handler))
			file := open(t, search, ref)
			if name, why := chain(file, function.Value), file.WhyUnnamed().Reason; name != "" || !strings.Contains(why, want) {
				t.Errorf("got the name %q and the reason %q", name, why)
			}
			if left, _ := filepath.Glob(filepath.Join(cache, "*", "*")); len(left) > 0 {
				t.Errorf("the cache holds %q", left)
			}
		})
	}
	search, _ := asking(t, serve(t, sends(other)), serve(t, sends(debug)))
	wantChain(t, open(t, search, ref), function, "square < tally")
}

func TestOnlyWhatNeedsANameIsFetched(t *testing.T) {
	w, ref := strippedProgram(t)
	var requests atomic.Int32
	search, _ := asking(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.NotFound(w, r)
	}))
	address := w.symbol("whole", "tally").Value

	unasked := open(t, objfile.Search{}, ref)
	if advice := unasked.WhyUnnamed().Advice; chain(unasked, address) != "" || !strings.Contains(advice, "--debuginfod") {
		t.Errorf("without servers, the advice is %q", advice)
	}
	wantChain(t, open(t, search, objfile.Ref{Path: w.path("whole")}), w.symbol("whole", "tally"), "square < tally")
	_, _ = tryOpen(t, search, objfile.Ref{Path: "/gone", BuildID: ref.BuildID, LocalOnly: true})
	file := open(t, search, ref)
	_, _ = file.Routine(address)
	if requests.Load() != 0 {
		t.Errorf("%d requests came before any name was missed", requests.Load())
	}
	file.Lines(address, true)
	file.Lines(address+1, true)
	if advice := file.WhyUnnamed().Advice; requests.Load() != 1 || strings.Contains(advice, "--debuginfod") {
		t.Errorf("%d requests, and the advice %q", requests.Load(), advice)
	}
}
