package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"

	"github.com/cli/browser"
	"github.com/spf13/cobra"
	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/internal/export/page"
	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/visitors"
)

func viewCommand() *cobra.Command {
	var (
		port            uint16
		diff, noBrowser bool
	)
	cmd := &cobra.Command{
		Use:   "view INPUT...",
		Short: "Show the flame graph, time line, functions and source in the browser",
		Long: `Mends recordings and serves their page to this machine alone, until interrupted.
'stackmend process -o profile.html' writes the same page as a file.`,
		Example: `  stackmend view perf.data
  stackmend view perf.data --diff
  stackmend view perf.data --port 8080 --no-browser`,
		Args: needsInputs,
		RunE: func(cmd *cobra.Command, args []string) error {
			inputs, cfg, err := loadSelectedInputs(cmd, args)
			if err != nil {
				return err
			}
			if diff && slices.ContainsFunc(inputs, isReadOnce) {
				return usage(errors.New("--diff reads each input twice, so it needs files, not pipes"))
			}
			listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
			if err != nil {
				return err
			}
			defer listener.Close()
			html, err := pageOf(cmd, inputs, cfg, diff)
			if err != nil {
				return err
			}
			url := "http://" + listener.Addr().String() + "/"
			fmt.Fprintf(cmd.OutOrStdout(), "Serving %s until Ctrl-C\n", url)
			if !noBrowser && isTerminal(cmd.OutOrStdout()) {
				go openBrowser(cmd.ErrOrStderr(), url)
			}
			return page.Serve(cmd.Context(), listener, html)
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on this port of 127.0.0.1 (default: any free one)")
	cmd.Flags().BoolVar(&diff, "diff", false, "show what the repairs changed: the mended stacks less the sampled ones")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "print the address without opening it")
	config.AddFlags(cmd.Flags(), outputSettings...)
	addSelectionFlags(cmd.Flags())
	return cmd
}

// openBrowser may last as long as the browser does.
func openBrowser(stderr io.Writer, url string) {
	browser.Stdout, browser.Stderr = io.Discard, io.Discard
	if browser.OpenURL(url) != nil {
		printLines(stderr, "No browser could be started; open the address yourself.")
	}
}

func isReadOnce(in stackmend.Input) bool {
	info, err := os.Stat(in.Path)
	return in.Path == stackmend.Stream || err == nil && !info.Mode().IsRegular()
}

var repairsCompared = page.Comparison{
	Names:    [2]string{"as sampled", "mended"},
	Divisors: [2]float64{1, 1},
	Explanation: "The same samples, as sampled and mended. Red (+) paths have gained samples from the repairs, " +
		"and green (−) ones have lost them. A box is as wide as both together.",
	SameSamples: true,
}

func pageOf(cmd *cobra.Command, inputs []stackmend.Input, cfg *config.Config, diff bool) ([]byte, error) {
	p := page.New(tally.Options{Event: cfg.Event, Cores: cfg.Workers(), WithSource: true, Sysroot: cfg.Sysroot})
	if diff {
		if _, err := process(cmd, inputs, withoutRepairs(cfg), p); err != nil {
			return nil, err
		}
		p.Compare(&repairsCompared)
	}
	report, err := process(cmd, inputs, cfg, p)
	if err != nil {
		return nil, err
	}
	// Inputs that were left out are listed, and no reason to withhold the others.
	if err := warn(cmd.ErrOrStderr(), report, cfg); err != nil && len(report.Failed()) == len(inputs) {
		return nil, err
	}
	p.Summary = page.Summary(report.Summary)
	var html bytes.Buffer
	err = p.Write(&html)
	return html.Bytes(), err
}

func withoutRepairs(cfg *config.Config) *config.Config {
	sampled, defaults := *cfg, visitors.Default()
	sampled.Visitors = slices.DeleteFunc(slices.Clone(cfg.Visitors), func(v visitors.Item) bool {
		return defaults.Has(v.Name) && v.Name != "symbolize"
	})
	return &sampled
}
