package buffer

import "github.com/stackmend/stackmend/internal/ingest/buffer"

// Arrow is the columnar form of a sample buffer.
var Arrow = buffer.Arrow
