package jit

import "testing"

// The map lists one method, whose instructions are four bytes apart. Something runs for 100 ms, and
// after a pause the method does.
func TestHotSpotsMapNamesNothingThatIsShownToBeOlder(t *testing.T) {
	const method, doubted = heap + 0x1000, "[ambiguous] Late.run() | ..."
	for name, test := range map[string]struct {
		earlyPC func(step uint64) uint64
		want    string
	}{
		"the method itself":       {func(step uint64) uint64 { return method + step%16*4 }, "Late.run()"},
		"another loop of it":      {func(step uint64) uint64 { return method + 0x80 + step%16*3 }, "Late.run()"},
		"code that began earlier": {func(step uint64) uint64 { return method - 32 + step%16*4 }, doubted},
		"code that ended later":   {func(step uint64) uint64 { return method + 0xe0 + step%16*4 }, doubted},
		"other instructions":      {func(step uint64) uint64 { return method + 1 + step%16*3 }, doubted},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRun(t)
			r.write(r.inputDir, mapName, "7f0000080000 10 flush_icache_stub\n7f0000001000 100 void Late.run()\n")
			for step := range int64(100) {
				r.sample(1100*ms+step*ms, test.earlyPC(uint64(step)))
				r.sample(1500*ms+step*ms, method+uint64(step)%16*4)
			}
			r.attach(Options{})
			r.wantName(pid, 1150*ms, method, test.want)
			r.wantName(pid, 1500*ms, method, "Late.run()")
			if (len(r.Warnings) > 0) != (test.want == doubted) {
				t.Errorf("warnings are %q", r.Warnings)
			}
		})
	}
}
