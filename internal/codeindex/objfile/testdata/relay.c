// relay calls a function of its own unit from inlined code, and then jumps to one of another unit.
int tally(int);
volatile int seen;
__attribute__((noinline)) int near(int n) { return n + seen; }
static inline int through(int n) { return near(n) + 1; }
int relay(int n) { return tally(through(n)); }
