package perfdata_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/internal/testenv"
)

// The answers are those of simpleperf's own tests.
func TestAndroidRecordings(t *testing.T) {
	for recording, want := range map[string]string{
		"perf_with_jit_symbol.data":            ";com.android.simpleperf.debuggable.MainActivity$1.run;java.lang.Thread.sleep;",
		"perf_unwind_embedded_lib_in_apk.data": "[libc.so];BusyThreadFunc ",
	} {
		cfg := config.Default()
		cfg.Outputs, cfg.Sysroot = []string{filepath.Join(t.TempDir(), "out.folded")}, testenv.Public(t, "android")
		inputs, err := stackmend.Files([]string{testenv.Public(t, "android", recording)}, cfg)
		if err == nil {
			_, err = stackmend.Convert(t.Context(), inputs, cfg)
		}
		stacks, _ := os.ReadFile(cfg.Outputs[0])
		if err != nil || !strings.Contains(string(stacks), want) || strings.Contains(string(stacks), "jit_app_cache") {
			t.Errorf("%s: no stack has %q, or a method has no name; error %v", recording, want, err)
		}
	}
}
