package engine

import (
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// pathLabels returns a label for each directory named key=value in an input's name, as in Hive,
// which escapes both parts like a URL. Of two with one key, the inner one counts.
func pathLabels(in ingest.Input) samples.Labels {
	pairs := map[string]string{}
	for _, name := range []string{in.Path, in.Name} {
		for directory := range strings.SplitSeq(path.Dir(filepath.ToSlash(name)), "/") {
			if key, value, ok := strings.Cut(directory, "="); ok && key != "" {
				pairs[unescaped(key)] = unescaped(value)
			}
		}
	}
	return samples.NewLabels(pairs)
}

func unescaped(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// attachLabels adds the input's labels to those of each sample.
func (j *job) attachLabels(b *samples.Batch) {
	if j.labels == (samples.Labels{}) {
		return
	}
	joined := map[samples.Labels]samples.Labels{}
	for row := range b.Len() {
		own := b.Labels.At(row)
		labels, ok := joined[own]
		if !ok {
			labels = own.With(j.labels)
			joined[own] = labels
		}
		b.Labels.Set(row, labels)
	}
}
