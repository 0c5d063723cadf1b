#include <stdio.h>
#include <string.h>

static inline int square(int n) { return n * n + SEED; }

__attribute__((noinline)) int tally(volatile int n) { return square(n); }
extern int __tally_internal(volatile int) __attribute__((alias("tally")));

int main(int argc, char **argv) { return printf("%d\n", tally(strlen(argv[argc - 1]))) < 0; }
