// Programs that wait in known places, for the tests of `stackmend record --wall`.
//
//   waits mixed          sleeps, waits for a mutex and runs; prints how long each took, in ns
//   waits idle           has a thread that sleeps for ever, and reads its standard input
//   waits busy SECONDS   two threads wake each other as fast as they can, beside one that naps
//   waits brief COUNT    starts children that each run for a third of a millisecond
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline, noipa, optimize("no-optimize-sibling-calls")))

static long clock_ns(clockid_t clock) {
  struct timespec t;
  clock_gettime(clock, &t);
  return t.tv_sec * 1000000000L + t.tv_nsec;
}

static long now(void) { return clock_ns(CLOCK_MONOTONIC); }

#define TIMED(name, call)                     \
  do {                                        \
    long start = now();                       \
    call;                                     \
    printf("%s %ld\n", name, now() - start);  \
  } while (0)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int there[2], back[2];

OWN_FRAME void nap(long microseconds) { usleep(microseconds); }

OWN_FRAME void spin(long ns) {
  long end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ns;
  while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
    for (volatile int i = 0; i < 2000; i++) {}
}

OWN_FRAME void take_lock(void) { pthread_mutex_lock(&mutex); }

OWN_FRAME void *contender(void *unused) {
  TIMED("take_lock", take_lock());
  return NULL;
}

OWN_FRAME void *sleeper(void *unused) {
  for (;;) pause();
}

OWN_FRAME int await_byte(int fd) {
  char byte;
  return read(fd, &byte, 1) == 1;
}

OWN_FRAME void *answerer(void *unused) {
  while (await_byte(there[0]) && write(back[1], "", 1) == 1) {}
  return NULL;
}

OWN_FRAME void *napper(void *end) {
  long start = now();
  while (now() < *(long *)end) nap(150000);
  printf("napper %ld\n", now() - start);
  return NULL;
}

OWN_FRAME void asker(long end) {
  long rounds = 0;
  for (; now() < end && write(there[1], "", 1) == 1; rounds++) await_byte(back[0]);
  printf("rounds %ld\n", rounds);
}

int main(int argc, char **argv) {
  pthread_t one, other;
  long start = now();
  if (!strcmp(argv[1], "mixed")) {
    pthread_mutex_lock(&mutex);
    pthread_create(&one, NULL, contender, NULL);
    TIMED("nap", nap(600000));
    pthread_mutex_unlock(&mutex);
    pthread_join(one, NULL);
    TIMED("spin", spin(200000000));
  } else if (!strcmp(argv[1], "idle")) {
    pthread_create(&one, NULL, sleeper, NULL);
    await_byte(0);
  } else if (!strcmp(argv[1], "busy") && !pipe(there) && !pipe(back)) {
    long end = start + atof(argv[2]) * 1e9;
    pthread_create(&one, NULL, answerer, NULL);
    pthread_create(&other, NULL, napper, &end);
    TIMED("asker", asker(end));
    close(there[1]);
    pthread_join(one, NULL);
    pthread_join(other, NULL);
  } else if (!strcmp(argv[1], "brief")) {
    for (int i = atoi(argv[2]); i > 0; i--) {
      if (fork() == 0) {
        spin(330000);
        _exit(0);
      }
      wait(NULL);
    }
  }
  printf("main %ld\n", now() - start);
}
