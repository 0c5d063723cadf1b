package export

import (
	"io"

	"github.com/stackmend/stackmend/internal/export/pprof"
	"github.com/stackmend/stackmend/internal/export/tally"
)

// Merger joins pprof results, whatever their events. Its zero value is empty.
type Merger struct{ pprof.Merger }

// Write writes the sum of the profiles, of which there must be one at least.
func (m *Merger) Write(w io.Writer, o Options) error { return m.Merger.Write(w, tally.Options(o)) }
