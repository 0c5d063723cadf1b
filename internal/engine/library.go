package engine

import (
	"context"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/internal/codeindex/debuginfod"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
)

// OpenLibrary returns the library that finds a run's binaries. The caller must close it.
func OpenLibrary(ctx context.Context, cfg *config.Config) (*objfile.Library, error) {
	search := objfile.Search{DebugDirs: cfg.DebugDirs, Sysroot: cfg.Sysroot, Kallsyms: cfg.Kallsyms, Vmlinux: cfg.Vmlinux}
	if cfg.Debuginfod {
		servers, err := debuginfod.FromEnvironment(ctx)
		if err != nil {
			return nil, err
		}
		search.Servers = servers
	}
	return objfile.NewLibrary(search), nil
}
