package buffer

import (
	"os"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/internal/testenv"
)

func TestEveryFieldIsDocumented(t *testing.T) {
	page, err := os.ReadFile(testenv.Repo("docs", "buffers.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, column := range append(arrowColumns(), records().frame.columns()...) {
		if !strings.Contains(string(page), "`"+column.Name+"`") {
			t.Errorf("docs/buffers.md lacks %s", column.Name)
		}
	}
}
