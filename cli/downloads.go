package cli

import (
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/stackmend/stackmend/internal/codeindex/debuginfod"
)

// downloadBars draws a bar for a download. Of several at once, only the first has one.
func downloadBars(terminal io.Writer) debuginfod.Progress {
	var line sync.Mutex
	return func(name string, size int64) (advance func(int64), end func()) {
		if !line.TryLock() {
			return func(int64) {}, func() {}
		}
		bar := progressbar.NewOptions64(size, progressbar.OptionSetWriter(terminal),
			progressbar.OptionSetDescription("fetching "+printable(name)), progressbar.OptionShowBytes(true),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		advance = func(bytes int64) { _ = bar.Set64(bytes) } // a bar that cannot be drawn is no reason to stop
		return advance, func() {
			_ = bar.Finish()
			line.Unlock()
		}
	}
}
