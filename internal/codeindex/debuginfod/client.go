// Package debuginfod fetches debug files and executables by build id. It follows the protocol, the
// environment variables and the cache of elfutils' client, so that it shares files with gdb and perf.
package debuginfod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Kind is what is wanted of a build.
type Kind string

// The kinds of files, under their names in URLs and in the cache.
const (
	DebugInfo  Kind = "debuginfo"
	Executable Kind = "executable"
)

// Request asks for one file.
type Request struct {
	// BuildID is in lower-case hex.
	BuildID string
	Kind    Kind
	// Name is the binary's, for the user.
	Name string
	// Check returns why the file at a path is not the wanted one. Only what passes enters the cache.
	Check func(path string) error
}

// Progress is told of each download that begins, and of its size or -1. It returns a function to
// call with the number of bytes so far, and one to call at the end.
type Progress func(name string, size int64) (advance func(bytes int64), end func())

type progressKey struct{}

// WithProgress returns a context whose clients report their downloads.
func WithProgress(ctx context.Context, progress Progress) context.Context {
	return context.WithValue(ctx, progressKey{}, progress)
}

// Client asks some servers in turn. It is safe for concurrent use.
type Client struct {
	ctx     context.Context //nolint:containedctx // that of the run: files are fetched deep inside look-ups
	servers []*server
	cache   string
	// timeout is how long a server may take for each [leastProgress] bytes, and maxTime for all.
	timeout, maxTime time.Duration
	maxSize          int64
}

type server struct {
	url *url.URL
	// down is why the server is not asked again in this run, or nil.
	down atomic.Pointer[error]
}

const (
	defaultTimeout = 30      // seconds
	defaultMaxTime = 30 * 60 // seconds
	defaultMaxSize = 4 << 30
)

// FromEnvironment returns a client for the servers in DEBUGINFOD_URLS. Its downloads end with ctx.
func FromEnvironment(ctx context.Context) (*Client, error) {
	c := &Client{ctx: ctx}
	for text := range strings.FieldsSeq(os.Getenv("DEBUGINFOD_URLS")) {
		if !strings.Contains(text, "://") {
			text = "http://" + text // as curl takes it for elfutils
		}
		address, err := url.Parse(text)
		if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
			return nil, fmt.Errorf("DEBUGINFOD_URLS: entry %d is not an http or https URL", len(c.servers)+1)
		}
		c.servers = append(c.servers, &server{url: address})
	}
	if len(c.servers) == 0 {
		return nil, errors.New("--debuginfod needs servers: set DEBUGINFOD_URLS to their URLs, with spaces between them")
	}
	timeout, errTimeout := limit("DEBUGINFOD_TIMEOUT", defaultTimeout)
	maxTime, errMaxTime := limit("DEBUGINFOD_MAXTIME", defaultMaxTime)
	maxSize, errMaxSize := limit("DEBUGINFOD_MAXSIZE", defaultMaxSize)
	cache, errCache := cacheDirectory()
	c.timeout, c.maxTime, c.maxSize, c.cache = seconds(timeout), seconds(maxTime), maxSize, cache
	return c, errors.Join(errTimeout, errMaxTime, errMaxSize, errCache)
}

// unlimited is beyond any file's size, and can be added to.
const unlimited = 1 << 62

// limit reads a variable in which 0 or less means no limit.
func limit(variable string, usual int64) (int64, error) {
	text := strings.TrimSpace(os.Getenv(variable))
	if text == "" {
		return usual, nil
	}
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s is %q, and must be a whole number", variable, text)
	}
	if value <= 0 {
		return unlimited, nil
	}
	return min(value, unlimited), nil
}

func seconds(n int64) time.Duration {
	return time.Duration(min(n, unlimited/int64(time.Second))) * time.Second
}

func cacheDirectory() (string, error) {
	if path := os.Getenv("DEBUGINFOD_CACHE_PATH"); path != "" {
		return path, nil
	}
	home, _ := os.UserHomeDir()
	older := filepath.Join(home, ".debuginfod_client_cache")
	if _, err := os.Stat(older); err == nil && home != "" {
		return older, nil
	}
	caches, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("--debuginfod needs a cache: set DEBUGINFOD_CACHE_PATH (%w)", err)
	}
	return filepath.Join(caches, "debuginfod_client"), nil
}

var errNotThere = errors.New("no debuginfod server has it")

// Fetch returns the path of a file in the cache, where it downloads it first if need be.
func (c *Client) Fetch(r Request) (string, error) {
	path := filepath.Join(c.cache, r.BuildID, string(r.Kind))
	if r.Check(path) == nil {
		return path, nil
	}
	var firstFailure error
	for _, s := range c.servers {
		err := c.download(s, r, path)
		if err == nil {
			return path, nil
		}
		if !errors.Is(err, errNotThere) {
			firstFailure = cmp.Or(firstFailure, fmt.Errorf("fetching from %s failed: %w", s.url.Host, err))
		}
	}
	return "", cmp.Or(firstFailure, errNotThere)
}
