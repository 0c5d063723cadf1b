// Package words writes numbers as messages show them.
package words

import (
	"fmt"
	"math"
	"strconv"
)

// Percent writes a share, which is 0% or 100% only if it is exactly that.
func Percent(part, whole int64) string {
	share := 100 * float64(part) / float64(max(whole, 1))
	switch {
	case part == 0 || part == whole:
		return fmt.Sprintf("%.0f%%", share)
	case share < 0.1:
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", min(share, 99.9))
}

// Count writes a number of things, as in "1,200 samples".
func Count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Grouped(n) + " " + noun
}

// Grouped writes a count with commas between its thousands.
func Grouped(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", Grouped(n/1000), n%1000)
}

// Shares writes parts of a whole as percentages that add up to exactly 100. None is 0% unless it is
// exactly that.
func Shares(parts ...float64) []string {
	tenths, largest, sum := make([]int, len(parts)), 0, 0
	for i, part := range parts {
		tenths[i] = int(math.Round(1000 * part))
		if part > 0 {
			tenths[i] = max(tenths[i], 1)
		}
		if part > parts[largest] {
			largest = i
		}
		sum += tenths[i]
	}
	tenths[largest] += 1000 - sum
	texts := make([]string, len(parts))
	for i, n := range tenths {
		texts[i] = strconv.FormatFloat(float64(n)/10, 'f', -1, 64) + "%"
	}
	return texts
}
