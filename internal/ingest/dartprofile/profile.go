package dartprofile

import (
	"cmp"
	"math"
	"net/url"

	"github.com/stackmend/stackmend/samples"
)

// profile is what both formats come down to: a call tree, and samples that point into it.
type profile struct {
	pid, periodMicros int64
	// depthLimit is the profiler's, where samples do not say themselves that they were cut.
	depthLimit int

	hasFunctions bool
	functions    []function
	nodes        []node
	samples      []sample

	children map[node]int32
	nodeByID map[string]int32
	labels   map[tags]samples.Labels
}

func newProfile() *profile {
	return &profile{children: map[node]int32{}, nodeByID: map[string]int32{}, labels: map[tags]samples.Labels{}}
}

type function struct {
	name, file string
	line       int
}

const unknownName = "[unknown]"

func newFunction(name, uri string, line int) function {
	if parsed, err := url.Parse(uri); err == nil && parsed.Scheme == "file" {
		uri = parsed.Path
	}
	return function{cmp.Or(name, unknownName), uri, max(line, 0)}
}

// node indexes the nodes and the functions.
type node struct{ parent, function int32 }

const (
	noNode    = -1
	undefined = math.MaxInt32
)

type sample struct {
	micros float64
	tid    int64
	leaf   int32
	isCut  bool
	labels samples.Labels
}

type tags struct{ VMTag, UserTag string }

func (p *profile) labelsOf(t tags) samples.Labels {
	labels, ok := p.labels[t]
	if !ok {
		pairs := map[string]string{}
		for key, tag := range map[string]string{"vm_tag": t.VMTag, "user_tag": t.UserTag} {
			if tag != "" {
				pairs[key] = tag
			}
		}
		labels = samples.NewLabels(pairs)
		p.labels[t] = labels
	}
	return labels
}
