package buffer_test

import (
	"log"
	"os"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/ingest/buffer"
	"github.com/stackmend/stackmend/samples"
)

// A VM writes an interpreted function that compiled code has called.
func Example() {
	w := buffer.NewJSONLinesWriter(os.Stdout)
	_ = w.WriteHeader(&samples.Source{Series: "vm-7", Events: []samples.Event{{Name: "cpu", Unit: "nanoseconds", Period: 1000}}})
	_ = w.AddCode(codeindex.Code{Name: "run", Start: 0x9000, Size: 64})
	_ = w.AddSample(ingest.Sample{Time: 500, PC: 0x9008})
	_ = w.AddSample(ingest.Sample{Time: 600, Frames: []ingest.Frame{{Name: "lex", Line: 4}, {Address: 0x9010}}})
	if err := w.Close(); err != nil { // the first error of any call
		log.Fatal(err)
	}
	// Output:
	// {"type":"buffer","version":2,"arch":"unknown","event":"cpu","unit":"nanoseconds","period":1000,"series":"vm-7"}
	// {"type":"code","name":"run","start":"0x9000","size":64}
	// {"type":"sample","time":500,"pc":"0x9008"}
	// {"type":"sample","time":600,"frames":[{"name":"lex","line":4},{"address":"0x9010"}]}
}

func ExampleWriter() {
	var batch samples.Batch
	batch.Append(&samples.Sample{Time: 500, Weight: 1000, Chain: []samples.Address{{Raw: 0x1010, Kind: samples.Exact}, {Raw: 0x2010}}})
	parse := codeindex.Code{Name: "parse", Start: 0x1000, Size: 64, PID: codeindex.EveryProcess, Life: codeindex.Always}

	w := buffer.NewJSONLinesWriter(os.Stdout)
	_ = w.WriteHeader(&samples.Source{Arch: samples.ARM64, Events: []samples.Event{{Name: "cpu", Unit: "nanoseconds", Period: 1000}}})
	_ = w.WriteBatch(&batch)
	_ = w.WriteLog(&codeindex.Log{Code: []codeindex.Code{parse}})
	if err := w.Close(); err != nil { // the first error of any call
		log.Fatal(err)
	}
	// Output:
	// {"type":"buffer","version":1,"arch":"arm64","event":"cpu","unit":"nanoseconds","period":1000}
	// {"type":"sample","time":500,"pc":"0x1010","callers":["0x2010"]}
	// {"type":"code","name":"parse","start":"0x1000","size":64}
}
