package main

import (
	"strings"
	"testing"

	"github.com/stackmend/stackmend/samples"
)

func TestAgrees(t *testing.T) {
	const truth = "leaf a b main __libc_start_call_main _start"
	for got, want := range map[string]bool{
		truth:                               true,
		"leaf a b main":                     true,
		"leaf a b":                          false,
		"leaf a !":                          true,
		"leaf b main":                       false,
		"leaf ? b main":                     true,
		"leaf ? main":                       true,
		"leaf ? b a main":                   false,
		"leaf a other main":                 false,
		"leaf other ? main":                 false,
		"leaf ? other !":                    false,
		truth + " beyond-the-truth's-reach": true,
	} {
		frames := strings.Fields(got)
		for i, f := range frames {
			if placeholder, ok := map[string]string{"?": samples.MissingCaller, "!": samples.Truncated}[f]; ok {
				frames[i] = placeholder
			}
		}
		if agrees(frames, strings.Fields(truth)) != want {
			t.Errorf("agrees(%q) is not %v", got, want)
		}
	}
}
