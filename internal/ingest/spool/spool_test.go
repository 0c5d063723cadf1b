package spool

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"
)

func TestASpoolLeavesNoFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file keeps its name")
	}
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	var spool Spool
	defer spool.Close()
	text := strings.Repeat("some text", spoolMemory/8)
	_, err1 := spool.Write([]byte(text[:10]))
	_, err2 := spool.Write([]byte(text[10:]))
	data, release, err := spool.File().View(5, spool.Len()-5)
	if err := errors.Join(err1, err2, err); err != nil {
		t.Fatal(err)
	}
	defer release()
	if entries, _ := os.ReadDir(dir); len(entries) > 0 || string(data) != text[5:] {
		t.Errorf("the directory holds %v; the content is right: %t", entries, string(data) == text[5:])
	}
	if _, _, err := spool.File().View(5, spool.Len()); err == nil {
		t.Error("a view reaches past the end")
	}
}
