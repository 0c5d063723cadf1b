package export

// Summary is what a user should know of a run before trusting its result. The terminal, the report
// and the exports that have room for it all say the same.
//
// A [Writer] that has a method SetSummary(Summary) is given it after the last commit, before Close.
type Summary struct {
	// Name is the input's name, or says how many inputs there were.
	Name string `json:"name"`
	// These shares of the stacks add up to 1, unless there are none. A stack is marked if it has a
	// placeholder, unchecked if it has none but a link that nothing shows to be right, and else
	// whole.
	Whole     float64 `json:"whole"`
	Marked    float64 `json:"marked"`
	Unchecked float64 `json:"unchecked"`
	// Warnings tell what was lost, cut off or left out.
	Warnings []string `json:"warnings"`
	// Lasting are those warnings that concern the inputs, and so stay true whatever is done with the result.
	Lasting []string `json:"-"`
	// Advice has a sentence for each large flaw: its cause, and the step that removes it.
	Advice []string `json:"advice"`
}
