package engine

import (
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/buffer"
	"github.com/stackmend/stackmend/internal/ingest/dartprofile"
	"github.com/stackmend/stackmend/internal/ingest/perfdata"
	"github.com/stackmend/stackmend/internal/ingest/result"
)

// formats lists the kinds of input. The first that recognizes a file reads it, and the first
// kind of result that a directory has stands for the others.
var formats = []ingest.Format{
	perfdata.Format,
	result.Parquet,
	result.Arrow,
	buffer.Arrow,
	buffer.JSONLines,
	dartprofile.Service,
	dartprofile.DevTools,
	result.Pprof,
	dartprofile.Perfetto,
	result.Folded,
}
