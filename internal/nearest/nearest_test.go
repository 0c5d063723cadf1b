package nearest

import "testing"

func TestName(t *testing.T) {
	valid := []string{"pc", "pid", "pc_marker", "callers", "weight", "missing-caller"}
	for _, test := range []struct {
		situation, got, best string
		close                bool
	}{
		{"camel case", "pcMarker", "pc_marker", true},
		{"other separator", "missing_caller", "missing-caller", true},
		{"upper case", "PID", "pid", true},
		{"swapped letters", "wieght", "weight", true},
		{"singular", "caller", "callers", true},
		{"another short word", "uid", "pid", false},
		{"cut short", "missingcal", "missing-caller", true},
	} {
		if best, close := Name(test.got, valid); best != test.best || close != test.close {
			t.Errorf("%s: Name(%q) = %q, %v; want %q, %v", test.situation, test.got, best, close, test.best, test.close)
		}
	}
}
