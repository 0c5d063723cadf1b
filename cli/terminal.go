package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/internal/codeindex/debuginfod"
	"golang.org/x/term"
)

// printable escapes what a terminal would act on. All text from an input goes through it.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strconv.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// printLines prints each line of a message, made printable.
func printLines(w io.Writer, message string) {
	for line := range strings.SplitSeq(message, "\n") {
		fmt.Fprintln(w, printable(strings.ReplaceAll(line, "\t", "  ")))
	}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// showProgress returns a context under which long work draws a bar, if standard error is a
// terminal, and a function that takes the bar away.
func showProgress(cmd *cobra.Command, cfg *config.Config) (ctx context.Context, done func()) {
	const steps, patience = 1000, 500 * time.Millisecond
	if cfg.Quiet || !isTerminal(cmd.ErrOrStderr()) {
		return cmd.Context(), func() {}
	}
	var bar *progressbar.ProgressBar
	start := time.Now()
	ctx = debuginfod.WithProgress(cmd.Context(), downloadBars(cmd.ErrOrStderr()))
	ctx = stackmend.WithProgress(ctx, func(share float64) {
		if bar == nil && time.Since(start) > patience {
			bar = progressbar.NewOptions(steps, progressbar.OptionSetWriter(cmd.ErrOrStderr()),
				progressbar.OptionSetDescription("mending"), progressbar.OptionSetPredictTime(false),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		}
		if bar != nil {
			_ = bar.Set(int(share * steps)) // a bar that cannot be drawn is no reason to stop
		}
	})
	return ctx, func() {
		if bar != nil {
			_ = bar.Finish()
		}
	}
}
