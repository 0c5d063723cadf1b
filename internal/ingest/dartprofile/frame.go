package dartprofile

import (
	"strings"

	"github.com/stackmend/stackmend/internal/dartname"
	"github.com/stackmend/stackmend/samples"
)

// frame is a function, or a pc in AOT code.
type frame struct {
	kind frameKind
	// line names the function, if the VM could.
	line samples.Line
	// library is the file that holds native code with no name.
	library string
	// pc is as the VM gives it: in a caller it is the return address less one.
	pc uint64
}

type frameKind uint8

const (
	dartFunction frameKind = iota
	// nativeCode is the VM's own, or a library's. The VM walks no stack from there.
	nativeCode
	snapshotPC
	// cutMark stands where callers are known to be missing.
	cutMark
)

// dartFrame returns the frame of a function that begins at a line of a script.
func dartFrame(name, recordedName, script string, line int) frame {
	script, line = dartname.Script(script), max(line, 0)
	return frame{line: samples.Line{Function: name, SystemName: recordedName, File: script, Line: line, StartLine: line}}
}

// frameWithoutScript returns the frame for what the VM's profiler calls code that has no source:
//
//	dart::Scavenger::Scavenge         a function of the VM
//	[Native] memcpy+0x2b              one that the dynamic linker could name
//	[Native] /lib/libc.so.6+0x85b34   an offset in a library, which is no name
//	[Native] 7f3c19a2b040             a bare address
//	[Stub] Allocate Vec               a stub
//	[Truncated]                       the end of a cut stack, in older VMs
func frameWithoutScript(name string) frame {
	native, isNative := strings.CutPrefix(name, "[Native] ")
	symbol, _, hasOffset := strings.Cut(native, "+0x")
	switch {
	case name == "[Truncated]":
		return frame{kind: cutMark}
	case name == "" || name == "<unknown Dart function>":
		return frame{}
	case isNative && !hasOffset && strings.Trim(native, "0123456789abcdefx") == "":
		return frame{kind: nativeCode}
	case isNative && hasOffset && isLibrary(symbol):
		return frame{kind: nativeCode, library: symbol}
	case isNative || strings.Contains(name, "::"):
		return nativeFrame(symbol)
	}
	return dartFrame(dartname.Symbol(name), name, "", 0)
}

func nativeFrame(name string) frame {
	return frame{kind: nativeCode, line: samples.Line{Function: dartname.Native(name), SystemName: name}}
}

// isLibrary tells a file's name from a function's.
func isLibrary(name string) bool {
	if strings.Contains(name, "::") {
		return false
	}
	// A program that was found through PATH has a bare name.
	return strings.ContainsAny(name, `/\.`) || name == "dart" || name == "dartvm" || name == "dartaotruntime"
}

// named returns the frame as the code index takes it.
func (f frame) named() samples.Frame {
	named := samples.Frame{Address: samples.Address{Kind: samples.Named}}
	if f.line.Function != "" {
		named.Lines = []samples.Line{f.line}
	}
	if f.library != "" {
		named.Module = &samples.Module{Path: f.library}
	}
	return named
}
