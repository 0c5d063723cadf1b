package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/internal/atomicfile"
)

func mergeCommand() *cobra.Command {
	var output string
	var options export.Options
	cmd := &cobra.Command{
		Use:   "merge PROFILE... -o OUT",
		Short: "Join pprof results into one",
		Long: `Sums pprof profiles that stackmend wrote, also where their events differ. A result can be merged
again, so many profiles can be joined as a tree. A directory stands for the .pb.gz files below it.`,
		Example: `  stackmend process recordings/ --output-dir results
  stackmend merge results -o all.pb.gz`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			paths, err := expandProfiles(paths)
			if err != nil {
				return err
			}
			if err := checkMergeOutput(cmd, output, paths); err != nil {
				return usage(err)
			}
			defer exitOnSignal()()
			if output == stackmend.Stream {
				return merge(cmd.OutOrStdout(), paths, options)
			}
			file, err := atomicfile.Create(output, 0o666)
			if err != nil {
				return err
			}
			defer file.Abort()
			if err := merge(file, paths, options); err != nil {
				return err
			}
			return file.Commit()
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this file, or to - for standard output")
	cmd.Flags().StringVar(&options.Event, "event", "", "open the result on this event (default: as the first profile with samples)")
	return cmd
}

// expandProfiles replaces each directory by the profiles below it, sorted by name.
func expandProfiles(paths []string) (profiles []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); path == stackmend.Stream || err != nil || !info.IsDir() {
			profiles = append(profiles, path)
			continue
		}
		before := len(profiles)
		err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && strings.HasSuffix(name, ".pb.gz") {
				profiles = append(profiles, filepath.Join(path, name))
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		} else if len(profiles) == before {
			return nil, fmt.Errorf("%s: the directory holds no .pb.gz files", path)
		}
	}
	return profiles, nil
}

func checkMergeOutput(cmd *cobra.Command, output string, paths []string) error {
	format, noFormat := export.FormatOf(output, "")
	switch {
	case output == "":
		return errors.New("name the result, as in -o all.pb.gz")
	case output == stackmend.Stream && isTerminal(cmd.OutOrStdout()):
		return errors.New("standard output is a terminal, and pprof is not text")
	case noFormat == nil && format.Name != "pprof":
		return fmt.Errorf("merge writes pprof, but the name %s asks for %s", output, format.Name)
	case len(slices.Compact(slices.Sorted(slices.Values(paths)))) < len(paths):
		return errors.New("a profile is named twice, and would count twice")
	}
	return stackmend.CheckOutputs([]string{output}, paths)
}

func merge(w io.Writer, paths []string, options export.Options) error {
	var merger export.Merger
	for _, path := range paths {
		if err := addProfile(&merger, path); err != nil {
			if cause, ok := errors.AsType[*fs.PathError](err); ok {
				err = cause.Err
			}
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return merger.Write(w, options)
}

func addProfile(merger *export.Merger, path string) error {
	if path == stackmend.Stream {
		return merger.Add(os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return merger.Add(file)
}
