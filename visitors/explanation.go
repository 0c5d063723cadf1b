package visitors

import "github.com/stackmend/stackmend/samples"

// Explanation follows one sample through the chain.
type Explanation struct {
	// Sample is the sample as it was taken, without its stack bytes.
	Sample samples.Sample
	// Number is its position in the input, from 0.
	Number int64
	// Alike counts the samples of the input that were repaired in the same way. It is zero for a
	// sample that was chosen.
	Alike int64
	// Sampled is its stack before any visitor, and Traces what each made of it.
	Sampled []*samples.Frame
	Traces  []Trace
	// Names holds the lines of each frame in those stacks, whether or not the chain had named it.
	Names map[*samples.Frame][]samples.Line
}

// Trace is what one visitor made of one sample.
type Trace struct {
	// Item is the visitor's position in the chain.
	Item int
	// Before and After are the sample's stacks. After is nil if the visitor dropped the sample.
	Before, After []*samples.Frame
	Outcomes      []Outcome
	Evidence      []string
}

// Verdict is the kind of an outcome.
type Verdict string

// What a visitor can report of a sample.
const (
	Did      Verdict = "did"
	Declined Verdict = "declined"
	Dropped  Verdict = "dropped"
)

// Outcome is something that a visitor reported.
type Outcome struct {
	// Item is the visitor's position in the chain.
	Item    int
	Verdict Verdict
	Text    string
}
