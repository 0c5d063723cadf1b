// Package outdir keeps a directory that has one result for each input, and that grows from run to
// run. It names the results, and knows which of them are up to date.
package outdir

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Dir is the output directory of one run. It is safe for concurrent use.
type Dir struct {
	cfg       *config.Config
	extension string
	// recipe stands for the program, the chain and the settings that shape a result.
	recipe string
	// help gives the states of the symbol files that the user has named.
	help      func() []string
	isPresent memo.Once[string, bool]
}

// New returns the directory that cfg names, whose results end in extension.
func New(cfg *config.Config, extension string) (*Dir, error) {
	recipe, err := recipeOf(cfg)
	d := &Dir{cfg: cfg, extension: extension, recipe: recipe}
	d.help = sync.OnceValue(d.givenHelp)
	return d, err
}

// ResultOf returns the path of a file's result: the file's name and a hash of its whole path, so
// that it depends on no other input, and two files named perf.data never share it.
func (d *Dir) ResultOf(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if real, err := filepath.EvalSymlinks(path); err == nil { // else the input is reported when it is read
		path = real
	}
	return d.result(filepath.Base(path), digest(path)), nil
}

// ResultOfStream is [Dir.ResultOf] for an input that has no path of its own, such as a pipe. The
// hash is of its samples.
func (d *Dir) ResultOfStream(rec *ingest.Recording) string {
	hash := sha256.New()
	for chunk := range rec.Chunks {
		free, _ := chunk.Read(func(b *samples.Batch) { // damage is reported when the samples are visited
			for row := range b.Len() {
				s := b.Row(row)
				hash.Write(memo.Bytes([]int64{s.Time, s.Weight, s.PID, s.TID}))
				hash.Write(memo.Bytes(s.Chain))
			}
		})
		free()
	}
	for _, code := range rec.Log.Code {
		hash.Write([]byte(code.Name))
	}
	for _, frame := range rec.Log.Frames {
		fmt.Fprint(hash, frame.Lines)
	}
	return d.result("stream", digest(hash.Sum(nil)))
}

func (d *Dir) result(name, hash string) string {
	const longestName = 200 // file systems allow 255 bytes
	name = strings.ToValidUTF8(name[:min(len(name), longestName)], "")
	return filepath.Join(d.cfg.OutputDir, name+"-"+hash+d.extension)
}

// digest returns 64 bits of the hash of some values, in hex.
func digest(values ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, values...))
	return hex.EncodeToString(sum[:8])
}
