package buffer_test

import (
	"log"
	"os"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest/buffer"
	"github.com/stackmend/stackmend/samples"
)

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
