package buffer

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

const header2 = `{"type":"buffer","version":2}` + "\n"

func framesLine(frames string) string { return `{"type":"sample","time":1,"frames":` + frames + "}\n" }

// stacksOf shows each chain as text, innermost first.
func stacksOf(c content) (stacks []string) {
	for _, s := range c.Samples {
		var frames []string
		for _, a := range s.Chain {
			if a.Kind != samples.Named {
				frames = append(frames, fmt.Sprintf("%c%x", kindLetters[a.Kind], a.Raw))
				continue
			}
			for _, line := range c.Log.Frames[a.Raw].Lines {
				frames = append(frames, fmt.Sprintf("%s:%s:%d", line.Function, line.File, line.Line))
			}
		}
		stacks = append(stacks, strings.Join(frames, " "))
	}
	return stacks
}

func TestFrames(t *testing.T) {
	text := header2 + framesLine(`[{"name":"peek","file":"lex.x","line":4},{"name":"lex"},{"address":"0x9010"}]`) +
		framesLine(`[{"address":16},{"name":"a]"},{"address":32}]`) + `{"type":"sample","time":1,"pc":7,"frames":[]}` + "\n"
	want := []string{"peek:lex.x:4 lex::0 r9010", "e10 a]::0 r20", "e7"}
	read := mustLoad(t, JSONLines, []byte(text))
	for _, got := range [][]string{stacksOf(read), stacksOf(mustLoad(t, Arrow, read.encode(t, NewArrowWriter, 2)))} {
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// Each block numbers its frames in another order.
func TestFramesKeepTheirNamesAcrossBlocks(t *testing.T) {
	var text strings.Builder
	var want []string
	for i := range 3 * blockBytes / 1000 {
		name := fmt.Sprint("f", i*7919%101)
		text.WriteString(strings.Repeat(" ", 1000) + framesLine(`[{"name":"`+name+`"}]`))
		want = append(want, name+"::0")
	}
	got := mustLoad(t, JSONLines, []byte(header2+text.String()))
	if !slices.Equal(stacksOf(got), want) || len(got.Log.Frames) != 101 {
		t.Errorf("%d frames, or the wrong ones", len(got.Log.Frames))
	}
}

func TestMistakesInVersion2(t *testing.T) {
	sample := func(fields string) string { return header2 + `{"type":"sample","time":1,"pc":2,` + fields + "}\n" }
	code := func(fields string) string {
		return header2 + `{"type":"code","name":"f","start":4096,"size":64,` + fields + "}\n"
	}
	for _, test := range []struct{ situation, text, want string }{
		{"a count", sample(`"count":3`), `line 2: sample: unknown field "count"; did you mean "weight"?`},
		{"truncated", sample(`"truncated":true`), `did you mean "callers_truncated"?`},
		{"a near name beside the real", sample(`"weight":1,"height":3`), `unknown field "height"`},
		{"a field of one's own", sample(`"isolate":3`), `a field of your own must begin with _`},
		{"a time of code", code(`"time":3`), `did you mean "compiled_at"?`},
		{"both kinds of stack", sample(`"frames":[{"name":"f"}]`), `"frames" takes the place of "pc" and "callers"`},
		{"callers behind frames", header2 + framesLine(`[{"name":"f"}],"callers":[1]`), `takes the place`},
		{"no frames", header2 + framesLine(`[]`), `"pc" is missing, and there are no "frames"`},
		{"bare names", header2 + framesLine(`["f"]`), `"frames" item 1: must be an object`},
		{"a function", header2 + framesLine(`[{"function":"f"}]`), `did you mean "name"?`},
		{"a line alone", header2 + framesLine(`[{"address":1,"line":3}]`), `item 1: "name" is missing`},
		{"an empty frame", header2 + framesLine(`[{}]`), `a frame needs a "name"`},
		{"inlined into nothing", header2 + framesLine(`[{"name":"f","inlined":true}]`), `"inlined" into nothing`},
		{"inlined into an address", header2 + framesLine(`[{"name":"f","inlined":true},{"address":1}]`), `item 2: "name" is missing`},
		{"an inline at an address", code(`"inlines":[{"offset":4100,"size":8,"name":"g"}]`), `counts from the code's "start"`},
		{"crossed inlines", code(`"inlines":[{"offset":8,"size":16,"name":"h"},{"offset":0,"size":16,"name":"g"}]`), `"g" and "h" overlap`},
		{"a move to nowhere", header2 + `{"type":"move","time":1,"start":2}`, `move: "to" is missing`},
		{"frames in version 1", headerLine + framesLine(`[{"name":"f"}]`), `"frames" needs "version":2`},
		{"a free in version 1", headerLine + `{"type":"free","time":1,"start":2}`, `a "free" record needs "version":2`},
	} {
		if _, _, err := load(JSONLines, []byte(test.text), false); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %s", test.situation, err, test.want)
		}
	}
}

func TestVersion1IgnoresFieldsAloud(t *testing.T) {
	extra := `{"type":"sample","time":1,"pc":2,"count":5,"frames":3,"frame":1}` + "\n"
	got, warnings, err := load(JSONLines, []byte(headerLine+extra+extra), false)
	want := []string{
		`line 2: sample: ignored the unknown field "count"; did you mean "weight"?`,
		`line 2: sample: ignored the unknown field "frames"; it needs "version":2 in a "buffer" record before it`,
		`line 2: sample: ignored the unknown field "frame"; a field of your own must begin with _`,
	}
	if err != nil || !slices.Equal(stacksOf(got), []string{"e2", "e2"}) || !slices.Equal(warnings, want) {
		t.Errorf("stacks %q, warnings %q, error %v", stacksOf(got), warnings, err)
	}
}

func TestJoinedBuffers(t *testing.T) {
	// The long ones reach into sections that are decoded before their version is known.
	padding := strings.Repeat(" ", 1000)
	rows := 2 * blockBytes / len(padding)
	texts := []string{
		header2 + strings.Repeat(padding+framesLine(`[{"name":"f"}]`), rows),
		headerLine + strings.Repeat(padding+`{"type":"sample","time":1,"pc":2,"_a":1,"frames":null}`+"\n", rows) + `{"type":"sample","time":1,"pc":2,"frames":7}` + "\n",
		header2,
		header2 + framesLine(`[{"name":"g"}]`),
	}
	var streams []byte
	for _, text := range texts {
		c, _, _ := load(JSONLines, []byte(text), false)
		streams = append(streams, c.encode(t, NewArrowWriter, rows)...)
	}
	for format, data := range map[*ingest.Format][]byte{&JSONLines: []byte(strings.Join(texts, "")), &Arrow: streams} {
		first, err := format.Read(ingest.NewFile(data), ingest.Options{Cores: 2})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, rec := range append([]*ingest.Recording{first}, first.Joined...) {
			got = append(got, fmt.Sprint(rec.SampleCount, len(rec.Log.Frames), rec.Source.Arch))
		}
		if want := []string{fmt.Sprint(rows, " 1"), fmt.Sprint(rows+1, " 0arm64"), "0 0", "1 1"}; !slices.Equal(got, want) || first.Close() != nil {
			t.Errorf("%s: got %q, want %q", format.Name, got, want)
		}
	}
}

func TestLivesOfCode(t *testing.T) {
	code := func(name string, start int, fields string) string {
		return fmt.Sprintf(`{"type":"code","name":%q,"start":%d,"size":8%s}`+"\n", name, start, fields)
	}
	move := func(time, start, to int) string {
		return fmt.Sprintf(`{"type":"move","time":%d,"start":%d,"to":%d}`+"\n", time, start, to)
	}
	free := func(time, start int) string {
		return fmt.Sprintf(`{"type":"free","time":%d,"start":%d}`+"\n", time, start)
	}
	for _, test := range []struct{ situation, text, want string }{
		{"written again with its end", code("a", 10, `,"compiled_at":1`) + code("a", 10, `,"compiled_at":1,"freed_at":5`), "a@10 1-5"},
		{"only the end, and first", code("a", 10, `,"freed_at":5`) + code("a", 10, `,"compiled_at":1`), "a@10 1-5"},
		{"no beginning at all", code("a", 10, ``) + code("a", 10, `,"freed_at":5`), "a@10 -5"},
		{
			"compiled twice in one place",
			code("a", 10, `,"compiled_at":1`) + code("a", 10, `,"compiled_at":5`) + code("a", 10, `,"freed_at":5`) + code("a", 10, `,"freed_at":9`),
			"a@10 1-5, a@10 5-9",
		},
		{"moved and freed, in any order", free(20, 50) + move(10, 10, 50) + code("a", 10, ``), "a@10 -10, a@50 10-20"},
		{"moved, with an end of its own", code("a", 10, `,"freed_at":30`) + move(10, 10, 50), "a@10 -10, a@50 10-30"},
		{"moved, then written with its end", code("a", 10, ``) + move(10, 10, 50) + code("a", 50, `,"freed_at":30`), "a@10 -10, a@50 10-30"},
		{"swapped", code("a", 10, ``) + code("b", 20, ``) + move(5, 10, 20) + move(5, 20, 10), "a@10 -5, b@10 5-, b@20 -5, a@20 5-"},
		{"moved twice at once", code("a", 10, ``) + move(5, 10, 20) + move(5, 20, 30), "a@10 -5, a@20 5-5, a@30 5-"},
		{"freed as its place is taken", code("a", 10, ``) + code("b", 10, `,"compiled_at":5`) + free(5, 10), "a@10 -5, b@10 5-"},
		{"freed after it was replaced", code("a", 10, ``) + code("b", 10, `,"compiled_at":5`) + free(7, 10), "a@10 -, b@10 5-7"},
		{"another process's", code("a", 10, `,"pid":1`) + code("b", 10, `,"pid":2`) + `{"type":"free","time":3,"start":10,"pid":2}`, "a@10 -, b@10 -3"},
		{"unknown code moved over known", code("a", 10, ``) + move(5, 70, 10), "a@10 -, [unknown]@10 5-, warned"},
		{"freed by an inner address", code("a", 10, ``) + free(5, 12), "a@10 -, warned"},
	} {
		log := mustLoad(t, JSONLines, []byte(header2+test.text)).Log
		warnings := ApplyMoves(&log)
		slices.SortStableFunc(log.Code, func(a, b codeindex.Code) int { return int(a.Start) - int(b.Start) })
		var lives []string
		for _, c := range log.Code {
			lives = append(lives, fmt.Sprintf("%s@%d %d-%d", c.Name, c.Start, c.Life.From, c.Life.Until))
		}
		if len(warnings) > 0 {
			lives = append(lives, "warned")
		}
		open := strings.NewReplacer(fmt.Sprint(codeindex.Always.From), "", fmt.Sprint(codeindex.Always.Until), "")
		if got := open.Replace(strings.Join(lives, ", ")); got != test.want {
			t.Errorf("%s: got %s, want %s", test.situation, got, test.want)
		}
	}
}

func TestWhoWalkedAStoredBuffer(t *testing.T) {
	const recorded = `{"type":"info","kernel_release":"6.1"}` + "\n" + `{"type":"mapping","path":"a","start":1,"size":1}`
	for text, want := range map[string]bool{headerLine + recorded: true, headerLine: false, header2 + recorded: false} {
		if got := mustLoad(t, JSONLines, []byte(text)).Source.KernelWalked; got != want {
			t.Errorf("%s: %v", text, got)
		}
	}
}

func withBadText() content {
	const bad = "bad\xff"
	c := manySamples(1)
	c.Source.Events = []samples.Event{defaultEvent, {Name: bad, Unit: bad}}
	c.Source.Clock, c.Source.Series, c.Log.Host.Name = bad, bad, bad
	c.Log.Code = []codeindex.Code{{Name: bad, File: bad, Size: 9, Inlines: []codeindex.Inline{{Name: bad}}}}
	c.Log.Mappings, c.Log.Names = []codeindex.Mapping{{Path: bad}}, []codeindex.ThreadName{{Name: bad}}
	c.Log.Files = []codeindex.EmbeddedFile{{Path: bad, Symbols: []codeindex.EmbeddedSymbol{{Name: bad}}}}
	c.Log.Frames = []samples.Frame{{Lines: []samples.Line{{Function: bad}}, Module: &samples.Module{Path: bad}}}
	s := &c.Samples[0]
	s.Event, s.Chain[0], s.Labels = 1, samples.Address{Kind: samples.Named}, samples.NewLabels(map[string]string{bad: bad, "bad\xfe": ""})
	return c
}

func TestOnlyValidTextIsWritten(t *testing.T) {
	text := withBadText().encode(t, NewJSONLinesWriter, 1)
	if !utf8.Valid(text) || !bytes.Contains(text, []byte(`"labels":{"bad�":"","bad��":"bad�"}`)) {
		t.Errorf("%q", text)
	}
	if got := mustLoad(t, JSONLines, text); got.Log.Mappings[0].Path != "bad\xff" || got.Samples[0].Event != 1 {
		t.Errorf("%+v", got)
	}
	testenv.Python(t, "pyarrow", `
import base64, sys, pyarrow as pa
pa.ipc.open_stream(base64.b64decode(sys.argv[1])).read_all().validate(full=True)`,
		base64.StdEncoding.EncodeToString(withBadText().encode(t, NewArrowWriter, 1)))
}
