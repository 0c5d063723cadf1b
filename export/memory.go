package export

import (
	"github.com/apache/arrow/go/v15/arrow"
	"github.com/google/pprof/profile"
	"github.com/stackmend/stackmend/internal/export/pprof"
	"github.com/stackmend/stackmend/internal/export/table"
	"github.com/stackmend/stackmend/internal/export/tally"
)

// NewProfileWriter returns a writer that gives use the result as a profile, when it is closed. That is
// the profile which the pprof format would write.
func NewProfileWriter(o Options, use func(*profile.Profile) error) Writer {
	return checked(o, func() Writer { return withComments{pprof.NewInMemory(tally.Options(o), use)} })
}

// NewRecordWriter returns a writer that gives use the rows of the Arrow format, a record at a time and in
// order. There is at least one record, which may be empty. Use may keep a record, and need not release it.
//
// A row is a sample, with columns such as time_ns, weight, leaf and labels. Its column frames is a list,
// innermost first, of structs with function, file, line, address, module, inlined, origin and checked.
// The strings of a frame are dictionary-encoded, and one that is not known is a null in the dictionary.
func NewRecordWriter(o Options, use func(arrow.Record) error) Writer {
	return checked(o, func() Writer { return table.NewRecords(tally.Options(o), use) })
}
