// A program whose call graph is known (see graph.txt). It spends its time where frame pointers
// mislead: in frameless leaves, prologues, epilogues, the C library and a callback from it.
//
// usage: graph CPU_SECONDS
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __clang__
#define FUNCTION __attribute__((noinline))
#else
#define FUNCTION __attribute__((noipa))
#endif

static double seconds;

FUNCTION unsigned mix(unsigned x) { return (x ^ x >> 15) * 2654435761u; }

FUNCTION unsigned rotate(unsigned x) { return x << 7 | x >> 25; }

FUNCTION unsigned clamp(unsigned x) { return x > 1000 ? x % 1000 : x; }

FUNCTION unsigned square(unsigned x) { return x * x; }

FUNCTION unsigned area(unsigned x) { return x & 1 ? x : square(x) + square(x + 1); }

FUNCTION unsigned checksums(unsigned x) {
  for (int i = 0; i < 400; i++) x += rotate(mix(x + i));
  return x;
}

FUNCTION unsigned geometry(unsigned x) {
  for (int i = 0; i < 300; i++) x += area(clamp(x + i));
  return x;
}

FUNCTION unsigned descend(unsigned x, int depth) {
  if (depth == 0) return mix(x) + 1;
  return descend(x, depth - 1) * descend(x + 1, depth - 1) + 1;
}

FUNCTION int compare(const void *a, const void *b) { return memcmp(a, b, sizeof(unsigned)); }

FUNCTION unsigned build(unsigned x) {
  enum { count = 12 };
  unsigned *values = malloc(count * sizeof *values + x % 64);
  for (int i = 0; i < count; i++) values[i] = x *= 69069;
  qsort(values, count, sizeof *values, compare);
  x = values[0];
  free(values);
  return x;
}

FUNCTION unsigned label(unsigned x) {
  char text[32];
  return snprintf(text, sizeof text, "item %u", x) + text[5];
}

FUNCTION unsigned records(unsigned x) {
  for (int i = 0; i < 4; i++) x += build(x) + label(clamp(x));
  return x;
}

FUNCTION unsigned run(unsigned x) {
  while (clock() < seconds * CLOCKS_PER_SEC)
    for (int i = 0; i < 200; i++) x += checksums(x) + geometry(x) + records(x) + descend(x, 7);
  return x;
}

FUNCTION void *worker(void *result) {
  *(unsigned *)result = run(2);
  return NULL;
}

int main(int argc, char **argv) {
  seconds = argc > 1 ? atof(argv[1]) : 1;
  pthread_t thread;
  unsigned theirs;
  pthread_create(&thread, NULL, worker, &theirs);
  unsigned ours = run(1);
  pthread_join(thread, NULL);
  printf("%u\n", ours + theirs);
}
