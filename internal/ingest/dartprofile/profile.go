package dartprofile

import (
	"math"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
)

// profile is what all the formats come down to: a call tree, and samples that point into it.
type profile struct {
	frames  []frame
	nodes   []node
	samples []sample
	// log has the threads, and the mappings that the frames' pcs lie in.
	log codeindex.Log

	// pid and isolate go with the samples that have none of their own.
	pid     int64
	isolate string
	// periodMicros is the time between samples that the VM was asked for, or 0.
	periodMicros int64
	// depthLimit is the number of pcs at which the VM ends a walk, or 0.
	depthLimit int
	// marksCuts is set if the samples say themselves that they hit that limit.
	marksCuts bool
	clock     string
	// classNames holds the names of classes by id, for the samples of an allocation trace.
	classNames map[string]string
	warnings   []string
	// cutOff is the warning that the file ends too early, if it does.
	cutOff string

	children map[node]int32
	nodeByID map[string]int32
	tagSets  []tags
	tagIndex map[tags]int32
}

func newProfile() *profile {
	return &profile{
		children: map[node]int32{}, nodeByID: map[string]int32{}, tagIndex: map[tags]int32{},
		classNames: map[string]string{}, clock: samples.Monotonic,
	}
}

// node indexes the nodes and the frames.
type node struct{ parent, frame int32 }

const (
	noNode = -1
	// undefined is the frame of a node that was referred to, but never described.
	undefined = math.MaxInt32
)

type sample struct {
	// time is in nanoseconds, or impossibleTime.
	time     int64
	pid, tid int64
	leaf     int32
	// tags indexes the tag sets.
	tags  int32
	isCut bool
}

const impossibleTime = math.MinInt64

// maxMicros is the greatest time that fits in nanoseconds.
const maxMicros = math.MaxInt64/1000 - 1

func fromMicros(micros float64) int64 {
	if math.Abs(micros) > maxMicros {
		return impossibleTime
	}
	return int64(micros) * 1000
}

// tags are what the VM notes beside a stack. Each may be empty.
type tags struct {
	vm, user, isolate string
	// allocatedClass is the id of a class, in the samples of an allocation trace.
	allocatedClass string
}

func (p *profile) tagSet(t tags) int32 {
	index, ok := p.tagIndex[t]
	if !ok {
		index = int32(len(p.tagSets))
		p.tagSets = append(p.tagSets, t)
		p.tagIndex[t] = index
	}
	return index
}

func (p *profile) addFrame(f frame) int32 {
	p.frames = append(p.frames, f)
	return int32(len(p.frames) - 1)
}

// child returns the node of a frame under its caller's, making it if need be.
func (p *profile) child(parent, frame int32) int32 {
	key := node{parent, frame}
	index, ok := p.children[key]
	if !ok {
		index = int32(len(p.nodes))
		p.nodes = append(p.nodes, key)
		p.children[key] = index
	}
	return index
}
