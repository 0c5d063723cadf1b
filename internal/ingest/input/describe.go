package input

import (
	"bytes"
	"regexp"
	"sync"
)

// notAnInputError says what kind of file was given in place of an input.
type notAnInputError struct {
	what                       string
	mayHoldSamples, isSideFile bool
}

func (e *notAnInputError) Error() string { return "this is " + e.what }

var (
	perfMapLine = lazyRegexp(`\A(0x)?[[:xdigit:]]{4,} (0x)?[[:xdigit:]]+ \S`)
	// perfScriptLine matches the header of perf script, a sample's time and event, or a line of its
	// call chain.
	perfScriptLine = lazyRegexp(`(?m)\A# ========|^[^\x00]{0,80}? \d+\.\d{6}(\d{3})?: +(\d+ +)?[\w/=,.:-]+:( |\r?$)|^\t +[[:xdigit:]]+ .* \(.+\)\r?$`)
)

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// describe names the files that are easily taken for an input, and returns nil for any other.
func describe(head []byte) *notAnInputError {
	const (
		sideFile       = ", which names code but has no samples; give the recording, and this file is found from there"
		tarMagicOffset = 257
		firstLines     = 2 << 10
	)
	_, isCompressed := compressionOf(head)
	text := head[:min(len(head), firstLines)]
	switch {
	case hasPrefix(head, "DTiJ", "JiTD"):
		return &notAnInputError{what: "a jitdump" + sideFile, isSideFile: true}
	case hasPrefix(head, "\x7fELF"):
		return &notAnInputError{what: "an ELF file, not a recording; record a run of it with `stackmend record` or perf"}
	case isCompressed:
		return &notAnInputError{what: "compressed twice; decompress it once", mayHoldSamples: true}
	case hasPrefix(head, "PK\x03\x04"), hasPrefix(head[min(len(head), tarMagicOffset):], "ustar"):
		// A jar is a zip file too, and often lies beside the recording of its run.
		return &notAnInputError{what: "a tar or zip archive; unpack it first", mayHoldSamples: !bytes.Contains(text, []byte("META-INF"))}
	case perfMapLine().Match(text):
		return &notAnInputError{what: "a perf map" + sideFile, isSideFile: true}
	case !bytes.Contains(text, []byte{0}) && perfScriptLine().Match(text):
		return &notAnInputError{what: "the text of perf script, which lacks what repairs need; give the perf.data that it was made from, " +
			"or fold it with stackcollapse-perf.pl"}
	}
	return nil
}
