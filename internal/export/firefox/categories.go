package firefox

import (
	"github.com/stackmend/stackmend/internal/export/calltree"
	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/samples"
)

// Categories colour the profiler's graphs. They carry the marks, for which it has no other place.
const (
	other = iota
	user
	kernel
	inserted
	unchecked
	placeholder
)

type category struct{ name, color string }

var categories = []category{
	other:       {"Other", "grey"}, // the profiler needs a grey one as its default
	user:        {"User", "blue"},
	kernel:      {"Kernel", "orange"},
	inserted:    {"Inserted by a repair", "green"},
	unchecked:   {"Caller not checked", "yellow"},
	placeholder: {"Placeholder", "red"},
}

func categoryList() []object {
	return tally.Map(categories, func(c category) object {
		return object{{"name", c.name}, {"color", c.color}, {"subcategories", []string{"Other"}}}
	})
}

func categoryOf(f calltree.Frame) int {
	switch {
	case f.Origin == samples.Gap:
		return placeholder
	case f.Origin == samples.Label:
		return other
	case f.IsUnchecked:
		return unchecked
	case f.IsInserted():
		return inserted
	case f.IsKernel:
		return kernel
	}
	return user
}
