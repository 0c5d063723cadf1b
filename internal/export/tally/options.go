package tally

import "runtime"

// Options are the settings of all formats, as package export documents them.
type Options struct {
	Event   string
	GroupBy []string
	Cores   int

	WithSource bool
	Sysroot    string
}

// Workers returns the number of goroutines that a writer may keep busy.
func (o Options) Workers() int {
	if o.Cores > 0 {
		return o.Cores
	}
	return runtime.GOMAXPROCS(0)
}

// Grouping returns what GroupBy asks for, or else a format's default. [ParseGrouping] must have
// accepted GroupBy.
func (o Options) Grouping(otherwise Grouping) Grouping {
	if len(o.GroupBy) == 0 {
		return otherwise
	}
	g, _ := ParseGrouping(o.GroupBy)
	return g
}
