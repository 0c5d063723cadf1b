package cli

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/internal/pprofweb"
	"github.com/stackmend/stackmend/visitors"
)

func viewCommand() *cobra.Command {
	var (
		port            uint16
		diff, noBrowser bool
	)
	cmd := &cobra.Command{
		Use:   "view INPUT...",
		Short: "Show a flame graph in the browser",
		Long: `Mends recordings and serves pprof's web interface to this machine alone, until interrupted.
Only its graph page needs Graphviz.`,
		Example: `  stackmend view perf.data
  stackmend view perf.data --diff
  stackmend view perf.data --port 8080 --no-browser`,
		Args: needsInputs,
		RunE: func(cmd *cobra.Command, args []string) error {
			inputs, cfg, err := loadInputs(cmd, args)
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
			page, err := pageOf(cmd, inputs, cfg, diff)
			if err != nil {
				return err
			}
			page.OpenBrowser = !noBrowser && isTerminal(cmd.OutOrStdout())
			page.Log = func(message string) { printLines(cmd.ErrOrStderr(), message) }
			page.Ready = func(url string) { fmt.Fprintf(cmd.OutOrStdout(), "Serving %s until Ctrl-C\n", url) }
			return page.Serve(cmd.Context(), listener)
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on this port of 127.0.0.1 (default: any free one)")
	cmd.Flags().BoolVar(&diff, "diff", false, "show what the repairs changed: the mended stacks less the sampled ones")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "print the address without opening it")
	config.AddFlags(cmd.Flags(), outputSettings...)
	return cmd
}

func isReadOnce(in stackmend.Input) bool {
	info, err := os.Stat(in.Path)
	return in.Path == stackmend.Stream || err == nil && !info.Mode().IsRegular()
}

func pageOf(cmd *cobra.Command, inputs []stackmend.Input, cfg *config.Config, diff bool) (page pprofweb.Page, err error) {
	var report *stackmend.Report
	if page.Profile, report, err = pprofOf(cmd, inputs, cfg); err != nil {
		return page, err
	}
	// Inputs that were left out are listed, and no reason to withhold the others.
	if err := warn(cmd.ErrOrStderr(), report, cfg); err != nil && len(report.Failed()) == len(inputs) {
		return page, err
	}
	if diff {
		sampled := *cfg
		repairs := visitors.Default()
		sampled.Visitors = slices.DeleteFunc(slices.Clone(cfg.Visitors), func(v visitors.Item) bool {
			return repairs.Has(v.Name) && v.Name != "symbolize"
		})
		page.Base, _, err = pprofOf(cmd, inputs, &sampled)
	}
	return page, err
}

func pprofOf(cmd *cobra.Command, inputs []stackmend.Input, cfg *config.Config) ([]byte, *stackmend.Report, error) {
	format, err := export.FormatOf("", "pprof")
	if err != nil {
		return nil, nil, err
	}
	var encoded bytes.Buffer
	report, err := process(cmd, inputs, cfg, format.New(&encoded, export.Options{Event: cfg.Event, Cores: cfg.Workers()}))
	return encoded.Bytes(), report, err
}
