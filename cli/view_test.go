package cli

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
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
	body, err = io.ReadAll(response.Body)
	if err != nil {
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
		if status, _ := fetch(t, url, host); status != want {
			t.Errorf("Host %q: status %d, want %d", host, status, want)
		}
	}
}

func TestViewServesNothingButThePage(t *testing.T) {
	url := startView(t)
	if _, body := fetch(t, url, ""); !strings.HasPrefix(string(body), "<!doctype html>") {
		t.Errorf("the page begins %.40q", body)
	}
	for _, path := range []string{"demo.jsonl", "view.go", "web/main.js"} {
		if status, _ := fetch(t, url+path, ""); status != http.StatusNotFound {
			t.Errorf("%s: status %d", path, status)
		}
	}
}
