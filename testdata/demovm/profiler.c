// The profiler: all that a VM needs to write a sample buffer. The buffer is JSON Lines on standard
// output: a `buffer` record, then `code` and `sample` records in any order, with times from one
// clock. The sampler only copies. It looks nothing up and mends nothing.

#include "vm.h"

#include <dlfcn.h>
#include <elf.h>
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>

enum { PERIOD_US = 4000, MAX_SAMPLES = 400, MAX_CALLERS = 16 };

// Addresses go out as strings, since many JSON tools round numbers to 53 bits.
#define ADDRESS "\"0x%" PRIxPTR "\""

struct sample {
  int64_t time;
  uintptr_t pc, sp, fp, pc_marker;
  uintptr_t callers[MAX_CALLERS];
  int caller_count;
  const char *plugin;
};

static struct sample samples[MAX_SAMPLES];
static volatile sig_atomic_t sample_count;
static uintptr_t stack_end;

int64_t profiler_clock(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

// Sampling. This part runs in a signal handler, so it neither locks nor allocates.

// Reports whether it is safe to read a frame at fp. A safe frame may still be a false one.
static bool is_on_stack(uintptr_t fp, uintptr_t lowest) {
  return fp % 8 == 0 && lowest <= fp && fp <= stack_end - 16;
}

static void walk_frames(struct sample *s) {
  uintptr_t fp = s->fp, lowest = s->sp;
  if (is_on_stack(fp, lowest)) s->pc_marker = ((uintptr_t *)fp)[-1];

  while (is_on_stack(fp, lowest) && s->caller_count < MAX_CALLERS) {
    const uintptr_t *frame = (uintptr_t *)fp;
    s->callers[s->caller_count++] = frame[1]; // as it is: do not subtract one
    lowest = fp + 16;
    fp = frame[0];
  }
}

static void on_sigprof(int signal, siginfo_t *info, void *context) {
  const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  // Only guest code is profiled, which keeps the C library out of the buffer.
  if (profiler_is_full() || !is_generated(registers[REG_RIP])) return;

  struct sample *s = &samples[sample_count++];
  s->time = profiler_clock();
  s->pc = registers[REG_RIP];
  s->sp = registers[REG_RSP];
  s->fp = registers[REG_RBP];
  s->plugin = loaded_plugin();
  walk_frames(s);
}

bool profiler_is_full(void) { return sample_count == MAX_SAMPLES; }

void profiler_start(pthread_t thread) {
  pthread_attr_t attributes;
  void *stack;
  size_t size;
  if (pthread_getattr_np(thread, &attributes) || pthread_attr_getstack(&attributes, &stack, &size))
    errx(1, "cannot find the thread's stack");
  pthread_attr_destroy(&attributes);
  stack_end = (uintptr_t)stack + size;

  struct sigaction action = {.sa_sigaction = on_sigprof, .sa_flags = SA_SIGINFO | SA_RESTART};
  struct itimerval timer = {.it_interval.tv_usec = PERIOD_US, .it_value.tv_usec = PERIOD_US};
  if (sigaction(SIGPROF, &action, NULL) || setitimer(ITIMER_PROF, &timer, NULL)) err(1, "SIGPROF");
}

// Writing. The names here are C identifiers; a VM with freer names must escape them.

void profiler_begin_buffer(void) {
  printf("{\"type\":\"buffer\",\"version\":1,\"arch\":\"x86_64\","
         "\"event\":\"cpu\",\"unit\":\"nanoseconds\",\"period\":%d}\n",
         PERIOD_US * 1000);
}

// A VM may as well log code when it compiles it, and leave freed_at out: later code at the same
// address ends its life too. Only freed_at, though, keeps its name off code that is never logged.
void profiler_log_code(const struct function *f, int64_t freed_at) {
  printf("{\"type\":\"code\",\"name\":\"%s\",\"file\":\"%s\",\"line\":%d,\"start\":" ADDRESS
         ",\"size\":%zu,\"compiled_at\":%" PRId64 ",\"freed_at\":%" PRId64 "}\n",
         f->name, f->file, f->line, (uintptr_t)f->code, f->size, f->compiled_at, freed_at);
}

// Naming native functions in the buffer lets it be read on any machine. The other way is a
// `mapping` record for each binary, whose file stackmend then opens.
void profiler_log_native(void *function) {
  Dl_info info;
  Elf64_Sym *symbol;
  if (!dladdr1(function, &info, (void **)&symbol, RTLD_DL_SYMENT) || !symbol)
    errx(1, "no symbol at %p: link with -rdynamic", function);
  printf("{\"type\":\"code\",\"kind\":\"native\",\"name\":\"%s\",\"start\":" ADDRESS
         ",\"size\":%" PRIu64 "}\n",
         info.dli_sname, (uintptr_t)info.dli_saddr, symbol->st_size);
}

static void write_sample(const struct sample *s) {
  printf("{\"type\":\"sample\",\"time\":%" PRId64 ",\"pc\":" ADDRESS ",\"sp\":" ADDRESS
         ",\"fp\":" ADDRESS ",\"pc_marker\":" ADDRESS ",\"callers\":[",
         s->time, s->pc, s->sp, s->fp, s->pc_marker);
  for (int i = 0; i < s->caller_count; i++) printf("%s" ADDRESS, i ? "," : "", s->callers[i]);
  printf("],\"labels\":{\"plugin\":\"%s\"}}\n", s->plugin);
}

void profiler_finish(void) {
  for (int i = 0; i < sample_count; i++) write_sample(&samples[i]);
  if (fflush(stdout) || ferror(stdout)) err(1, "standard output");
}
