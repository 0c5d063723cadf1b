package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/export"
)

// Merge sums pprof results into one, which appears whole or not at all. A directory stands for the
// .pb.gz files below it, and [Stream] for standard input or output. A request that cannot be met is
// a [UsageError].
func Merge(paths []string, output string, options export.Options) error {
	paths, err := expandProfiles(paths)
	if err != nil {
		return err
	}
	if err := checkMerge(paths, output); err != nil {
		return UsageError{err}
	}
	out, err := create(output, publicMode)
	if err != nil {
		return err
	}
	defer out.abort()
	var merger export.Merger
	for _, path := range paths {
		if err := addProfile(&merger, path); err != nil {
			if cause, ok := errors.AsType[*fs.PathError](err); ok {
				err = cause.Err
			}
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if err := merger.Write(out, options); err != nil {
		return err
	}
	return commit(out)
}

// expandProfiles replaces each directory by the profiles below it, sorted by name.
func expandProfiles(paths []string) (profiles []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); path == Stream || err != nil || !info.IsDir() {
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

func checkMerge(paths []string, output string) error {
	format, noFormat := export.FormatOf(output, "")
	switch {
	case len(paths) == 0:
		return errors.New("name a profile to merge")
	case output == "":
		return errors.New("name the result, as in -o all.pb.gz")
	case noFormat == nil && format.Name != "pprof":
		return fmt.Errorf("merge writes pprof, but the name %s asks for %s", output, format.Name)
	case len(slices.Compact(slices.Sorted(slices.Values(paths)))) < len(paths):
		return errors.New("a profile is named twice, and would count twice")
	}
	return cmp.Or(CheckOutputs([]string{output}, paths), sparesRecordings(output))
}

func addProfile(merger *export.Merger, path string) error {
	if path == Stream {
		return merger.Add(os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return merger.Add(file)
}
