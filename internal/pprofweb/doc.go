// Package pprofweb serves pprof's own web interface for a profile in memory. It adapts pprof's
// driver, which expects a command line, files and a terminal.
package pprofweb
