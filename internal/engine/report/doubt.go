package report

import (
	"fmt"
	"path"
	"slices"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// explainDoubt says in the user's words why a stack is not whole, and which step would make it so.
// The step fits how the input was recorded: it is never one that the user has taken.
func explainDoubt(c condition, rec *ingest.Recording, leftOut []string) (module, reason, advice string) {
	code := "generated code"
	if c.doubted != nil && c.doubted.Code == nil && c.doubted.Mapping.HasFile() {
		module = c.doubted.Mapping.Path
		code = path.Base(module)
	}
	steps := stepsFor(rec)
	switch c.doubt {
	case samples.NoBinary:
		reason = "a binary was not found"
		if c.doubted != nil {
			reason, advice = c.doubted.WhyUnnamed()
		}
		return module, fmt.Sprintf("the callers in %s could not be checked (%s)", code, reason), advice
	case samples.NoCodeBytes:
		return "", "the recording does not hold the bytes of generated code, so its callers could not be checked", steps.saveCode
	case samples.UnreadableCode:
		return module, code + " has no unwind data that shows its callers", ""
	case samples.NoFramePointer:
		return module, "the chain broke in " + code + ", which has no frame pointers", steps.goOn
	case samples.SeveralCallers, samples.HiddenCaller:
		return "", "a function with no frame hid its caller, and the code does not show which it was", steps.copyStack
	case samples.OtherCallee:
		return "", "the stack was being switched or unwound, as by a longjmp or an exception", ""
	case samples.OddAddress:
		return "", "a trampoline, as between two languages, left a word in the chain that is no return address", ""
	case samples.Interrupted:
		return "", "a signal interrupted a function, which the chain then skips", steps.copyStack
	case samples.DepthLimit:
		if !rec.Source.KernelWalked {
			return "", "the input has only the inner part of the stack, as when a sampler reaches its greatest depth", ""
		}
		return "", "the sampler stopped at its greatest depth", steps.copyStack
	case samples.EndOfStackCopy:
		return "", "the stack is deeper than the copy that was taken of it", steps.copyMore
	case samples.NoCallers:
		if rec.Source.KernelWalked && len(rec.Log.Frames) > 0 { // its only named frames stand for such time
			return "", "the time was counted, but no stack could be taken", ""
		}
		return "", "no callers were recorded", steps.copyStack
	case samples.NoThreadStart:
		return module, "the chain ends in " + code + ", before the thread's start", steps.goOn
	}
	if rec.Source.Finished {
		return "", "the profile does not say whether its callers are right", ""
	}
	for _, repair := range []string{"missing-caller", "root-truncation"} {
		if slices.Contains(leftOut, repair) {
			return "", "nothing was checked, as the chain has no " + repair, addToDefault
		}
	}
	return "", "the input does not say whether the callers are right", ""
}

// steps are the remedies that are open to the user of one kind of sampler.
type steps struct {
	// copyStack gets the stack's words, and copyMore more of them. saveCode gets the bytes of generated
	// code. goOn gets past code that hides its callers.
	copyStack, copyMore, saveCode, goOn string
}

func stepsFor(rec *ingest.Recording) steps {
	const record = "record with `stackmend record`, which "
	switch {
	case rec.Source.Finished:
		return steps{}
	case !rec.Source.KernelWalked:
		return steps{copyMore: "have the sampler copy more of it", saveCode: "give the `code` records their `bytes`"}
	case !rec.HasStackBytes:
		const needsNone = record + "saves the stack itself"
		return steps{copyStack: needsNone, goOn: needsNone, saveCode: record + "saves them"}
	case rec.EndsWithCopy:
		const goesOn = record + "follows frame pointers too"
		return steps{copyMore: record + "copies more, and follows frame pointers beyond", goOn: goesOn, saveCode: record + "saves them"}
	}
	return steps{copyMore: "a larger --stack-size may hold it"}
}
