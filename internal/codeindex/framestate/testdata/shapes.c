// Functions with frames of many shapes. On arm64 the program runs, with no C library.
#define APART __attribute__((noinline))

volatile long sink;

APART long leaf(long x) { return x * 3 + sink; }

APART long leaf_with_locals(long x) {
  volatile long slots[4];
  slots[x & 3] = x;
  return slots[x & 3];
}

APART long shrink_wrapped(long x) {
  if (x < 2) return x;
  return leaf(x) * leaf(x + 1) + x;
}

APART long tail_call(long x) { return shrink_wrapped(leaf(x) & 3); }

APART long variable_frame(long n) {
  volatile char bytes[n + 1];
  bytes[n] = leaf(n);
  return bytes[n];
}

APART long large_frame(long x) {
  volatile char bytes[20000];
  bytes[x] = leaf(x);
  return bytes[x];
}

APART long realigned(long n) {
  _Alignas(64) volatile long slots[8];
  volatile char bytes[n + 1];
  bytes[n] = slots[n] = leaf(n);
  return bytes[n] + slots[n];
}

APART long choose(long x) {
  switch (x) {
    case 0: return leaf_with_locals(x) + 1;
    case 1: return tail_call(x);
    case 2: return variable_frame(x) + 2;
    case 3: return large_frame(x) ^ 5;
    case 4: return realigned(x) * 7;
    case 5: return shrink_wrapped(x) - 1;
    case 6: return sink;
    case 7: return leaf(x) << 2;
    case 8: return choose(sink & 1) + choose(1);
    case 9: return leaf(x) >> 1;
    case 10: return leaf(x) | 64;
    case 11: return leaf(x) & 9;
  }
  return 0;
}

long (*volatile chooser)(long) = choose;

#ifdef __aarch64__
static inline __attribute__((always_inline)) long system_call(long number, long a, long b) {
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
  register long x2 __asm__("x2") = 0, x3 __asm__("x3") = 8;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
}

static void on_signal(int number) { sink = number; }

void _start(void) {
  enum { EXIT = 93, KILL = 129, SIGACTION = 134, GETPID = 172, SIGUSR1 = 10 };
  static void *action[4] = {on_signal};
  for (long i = 0; i <= 12; i++) chooser(i);
  system_call(SIGACTION, SIGUSR1, (long)action);
  system_call(KILL, system_call(GETPID, 0, 0), SIGUSR1);
  system_call(EXIT, 0, 0);
}
#endif
