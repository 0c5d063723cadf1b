package export

import "github.com/stackmend/stackmend/samples"

// Writer receives the batches that have passed the visitors' chain.
type Writer interface {
	// Encode does a batch's heavy work, and is called on many goroutines at once. The function
	// that it returns is called in input order, one at a time; until that returns, the batch is
	// valid. All batches of one input come before the next input's, and there is at least one,
	// which may be empty.
	Encode(*samples.Batch) (commit func() error)
	// Close writes what is left, after the last commit.
	Close() error
}
