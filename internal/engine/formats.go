package engine

import (
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/buffer"
	"github.com/stackmend/stackmend/internal/ingest/dartprofile"
	"github.com/stackmend/stackmend/internal/ingest/perfdata"
)

// formats lists the kinds of input. The first that recognizes a file reads it.
var formats = []ingest.Format{
	perfdata.Format,
	buffer.Arrow,
	buffer.JSONLines,
	dartprofile.Service,
	dartprofile.DevTools,
	dartprofile.Perfetto,
}
