package export_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/samples"
)

func TestFolded(t *testing.T) {
	twoEvents := func() *input {
		return newInput("a", samples.Event{Name: "dummy"}, clock, cycles).calls(2, 7, "g").calls(1, 3, "f")
	}
	for _, c := range []struct {
		situation string
		options   export.Options
		inputs    []*input
		want      string
	}{
		{situation: "no samples", inputs: []*input{newInput("a", clock)}},
		{
			situation: "inlines, unnamed frames and two load addresses",
			inputs:    []*input{shop("a", 0x400000), shop("b", 0x900000)},
			want:      "[truncated];<anonymous> (a.js) 1000\nmain;pack<int>;[libz.so] 2000\n",
		},
		{
			situation: "the same functions inlined and called",
			inputs:    []*input{newInput("a", clock).calls(0, 1, "f", "g").add(samples.Sample{Weight: 2}, samples.Names{}, named("g", "f"))},
			want:      "f;g 3\n",
		},
		{
			situation: "lines that share their beginnings",
			inputs:    []*input{newInput("a", clock).calls(0, 1, "f", "h").calls(0, 2, "f", "g", "h").calls(0, 3, "f").calls(0, 4, "g")},
			want:      "f 3\nf;g;h 2\nf;h 1\ng 4\n",
		},
		{
			situation: "names that would break a line",
			inputs:    []*input{newInput("a", clock).calls(0, 1, "a;b\r\nc\x1b", "\n", "\xff")},
			want:      "a:b  c;[unknown];\uFFFD 1\n",
		},
		{situation: "the first event that has samples", inputs: []*input{twoEvents()}, want: "f 3\n"},
		{
			situation: "an event in another place in each input",
			options:   export.Options{Event: "cycles"},
			inputs:    []*input{twoEvents(), newInput("b", cycles).calls(0, 1, "g")},
			want:      "g 8\n",
		},
		{
			situation: "one name with two units",
			options:   export.Options{Event: "cycles/bytes"},
			inputs:    []*input{twoEvents(), newInput("b", samples.Event{Name: "cycles", Unit: "bytes"}).calls(0, 1, "g")},
			want:      "g 1\n",
		},
		{
			situation: "groups become roots",
			options:   export.Options{GroupBy: []string{"labels.zone", "cpu", " thread"}},
			inputs:    []*input{shop("a", 0x400000)},
			want:      "[truncated];<anonymous> (a.js) 500\nthread=worker;cpu=0;zone=eu;main;pack<int>;[libz.so] 1000\n",
		},
	} {
		t.Run(c.situation, func(t *testing.T) {
			equal(t, "text", string(encode(t, "folded", c.options, c.inputs...)), c.want)
		})
	}
}

func TestFoldedSaysWhichEventItTook(t *testing.T) {
	w := format(t, "folded").New(io.Discard, export.Options{})
	must(t, feed(w, 9, newInput("a", clock, cycles).calls(1, 7, "g").calls(0, 3, "f")))
	equal(t, "notes", fmt.Sprint(w.(interface{ Notes() []string }).Notes()), `[took the event "cpu-clock"; --event picks another: "cycles"]`)
}
