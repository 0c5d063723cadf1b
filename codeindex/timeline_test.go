package codeindex_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"pgregory.net/rapid"
)

// liveNames applies the rule of a code lifetime to every object in turn.
func liveNames(code []codeindex.Code, time int64, address uint64) (names []string) {
	for _, c := range code {
		overwrites := func(later codeindex.Code) bool {
			return later.Start < c.Start+c.Size && c.Start < later.Start+later.Size && c.Life.From < later.Life.From && later.Life.From <= time
		}
		if address-c.Start < c.Size && c.Life.Contains(time) && !slices.ContainsFunc(code, overwrites) {
			names = append(names, c.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestCodeThatBeginsTogetherIsAmbiguousWhileTwoNamesLive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var log codeindex.Log
		for range rapid.IntRange(1, 60).Draw(t, "count") {
			born := rapid.SampledFrom([]int64{0, 0, 0, 0, 0, 0, 0, 9}).Draw(t, "born")
			log.Code = append(log.Code, codeindex.Code{
				Name: fmt.Sprint(rapid.IntRange(0, 7).Draw(t, "name")), PID: 1,
				Start: rapid.Uint64Range(0, 3).Draw(t, "start"), Size: rapid.Uint64Range(1, 4).Draw(t, "size"),
				Life: codeindex.Span{From: born, Until: born + rapid.Int64Range(1, 20).Draw(t, "length")},
			})
		}
		v := viewOf(&log)
		for address := range uint64(8) {
			for step := range int64(30) {
				time := step * 7 % 30
				got, want := holder(v, 1, time, address), liveNames(log.Code, time, address)
				shown := strings.Split(strings.TrimPrefix(got, "[ambiguous] "), " | ")
				isRight := strings.Join(shown, " ") == strings.Join(want, " ")
				if len(want) > 3 {
					isDead := func(name string) bool { return !slices.Contains(want, name) }
					isRight = len(shown) == 4 && shown[3] == "..." && !slices.ContainsFunc(shown[:3], isDead)
				}
				if !isRight {
					t.Fatalf("address %d at time %d: got %q, where %q live", address, time, got, want)
				}
			}
		}
	})
}

// Time that grew with the square of n would not end within the test's limit.
func TestManyNestedObjects(t *testing.T) {
	const n = 100_000
	for _, hasTimes := range []bool{false, true} {
		var log codeindex.Log
		for i := range int64(n) {
			code := codeindex.Code{Name: fmt.Sprintf("%06d", i), PID: 1, Start: uint64(i), Size: uint64(2 * (n - i)), Life: codeindex.Always}
			if hasTimes {
				code.Life = since(i)
			}
			log.Code = append(log.Code, code)
		}
		v := viewOf(&log)
		for i := int64(3); i < n; i++ {
			want := "[ambiguous] 000000 | 000001 | 000002 | ..."
			if hasTimes {
				want = log.Code[i].Name
			}
			if got := holder(v, 1, i, uint64(i)); got != want {
				t.Fatalf("address %d: got %q, want %q", i, got, want)
			}
		}
	}
}
