// Package corpus holds the recordings that the speed and Spark benchmarks run on. Each is made on
// first use and kept, with the programs that it was made of, in a cache directory.
package corpus

import (
	"context"
	"flag"
	"log"
	"os"
	"path/filepath"
)

// Cache is the directory of the recordings. They name files in it, so it cannot be moved.
type Cache string

// CacheFlag defines the -cache flag.
func CacheFlag() *Cache {
	base, _ := os.UserCacheDir()
	cache := Cache(filepath.Join(base, "stackmend-bench"))
	flag.Func("cache", "keep the recordings in `DIR` (default "+string(cache)+")", func(dir string) error {
		dir, err := filepath.Abs(dir)
		cache = Cache(dir)
		return err
	})
	return &cache
}

// Recording is one file of samples or several, whatever recorded them. Their names end in .data.
type Recording struct {
	Name   string
	record func(ctx context.Context, cache Cache, dir string) error
}

// Files returns a recording's files, and records them if need be.
func (c Cache) Files(ctx context.Context, r Recording) ([]string, error) {
	dir, err := c.entry(r.Name, func(dir string) error { return r.record(ctx, c, dir) })
	if err != nil {
		return nil, err
	}
	return filepath.Glob(filepath.Join(dir, "*.data"))
}

// entry returns a directory in the cache. It calls fill on an empty one, unless an earlier call
// has succeeded.
func (c Cache) entry(name string, fill func(dir string) error) (string, error) {
	dir := filepath.Join(string(c), name)
	complete := filepath.Join(dir, "complete")
	if _, err := os.Stat(complete); err == nil {
		return dir, nil
	}
	log.Printf("making %s", dir)
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", err
	}
	return dir, os.WriteFile(complete, nil, 0o644)
}
