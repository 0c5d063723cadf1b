package cli

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stackmend/stackmend/internal/testenv"
)

// startView serves the demo's recording until the test ends, and returns its address.
func startView(t *testing.T, flags ...string) string {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	lines, stdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer stdout.Close()
		status <- run(ctx, append([]string{"view", "demo.jsonl"}, flags...), stdout, t.Output())
	}()
	t.Cleanup(func() {
		stop()
		if got := <-status; got != 0 {
			t.Errorf("exit status %d", got)
		}
	})
	line, _ := bufio.NewReader(lines).ReadString('\n')
	if !strings.HasPrefix(line, "Serving http://127.0.0.1:") {
		t.Fatalf("view printed %q", line)
	}
	return strings.Fields(line)[1]
}

func fetch(t *testing.T, url, host string) (status int, body []byte) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, body
}

func TestViewAnswersOnlyToLoopbackNames(t *testing.T) {
	url := startView(t)
	for host, want := range map[string]int{
		"": http.StatusOK, "localhost:8080": http.StatusOK, "[::1]:8080": http.StatusOK,
		"example.com": http.StatusForbidden, "localhost.example.com:80": http.StatusForbidden,
	} {
		if status, _ := fetch(t, url+"top", host); status != want {
			t.Errorf("Host %q: status %d, want %d", host, status, want)
		}
	}
}

func TestViewDiffMovesWeightFromWrongStacksToRightOnes(t *testing.T) {
	_, body := fetch(t, startView(t, "--diff")+"download", "")
	p, err := profile.ParseData(body)
	if err != nil {
		t.Fatal(err)
	}
	var total int64
	change := map[string]int64{}
	for _, s := range p.Sample {
		total += s.Value[0]
		if len(s.Location) > 1 && s.Location[0].Line[0].Function.Name == "allocate_stub" {
			change[s.Location[1].Line[0].Function.Name] += s.Value[0]
		}
	}
	// In the demo's program, handle_request calls parse_json, which calls the stub.
	if total != 0 || change["parse_json"] <= 0 || change["handle_request"] != -change["parse_json"] {
		t.Errorf("samples changed by %d in all, and the stub's callers by %v", total, change)
	}
}

func TestViewDrawsAFlameGraphInABrowser(t *testing.T) {
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--window-size=1400,600",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	page := testenv.Run(t, "chromium", slices.Concat(flags, []string{"--dump-dom", startView(t)})...)
	// The boxes exist only once the page's script has run.
	for _, function := range []string{"thread_start", "parse_json", "allocate_stub"} {
		if !strings.Contains(page, ">"+function+"</div>") {
			t.Errorf("no box for %s", function)
		}
	}
}
