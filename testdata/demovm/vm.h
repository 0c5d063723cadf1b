// A toy virtual machine for x86-64 Linux that profiles itself, and a worked example of how to write
// a stackmend sample buffer.
//
//   program.c   the guest program: a fixed call graph
//   compiler.c  turns it into machine code, and frees and reuses some of that code
//   profiler.c  samples the running code and writes the buffer; start here for the format
//   main.c      runs it all on a thread

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <pthread.h>

enum kind {
  ORDINARY,  // builds a frame, works, makes its calls and returns
  STUB,      // works and returns, with no frame
  LOOP,      // works and makes its calls for ever
  NO_RETURN, // ends in a call that never comes back, so it has no epilogue
  PLUGIN,    // is compiled anew for each call, at the address that all plugins share
  SNIPPET,   // a plugin that the profiler is not told of
};

struct function {
  const char *name;
  const char *file;
  int line;
  enum kind kind;
  int work;                  // how long it spins, in units of about 2 ms
  struct function *calls[4]; // ends at the first NULL

  uint8_t *code; // NULL until it is compiled
  size_t size;
  int64_t compiled_at;
};

// program.c
extern struct function server_main, print_usage, report_crash;

// compiler.c
void compile(struct function *);
bool is_generated(uintptr_t pc);
const char *loaded_plugin(void);
void free_all_code(void);

// profiler.c
int64_t profiler_clock(void);
void profiler_begin_buffer(void);
void profiler_log_code(const struct function *, int64_t freed_at);
void profiler_log_native(void *function);
void profiler_start(pthread_t);
bool profiler_is_full(void);
void profiler_finish(void);

// main.c
void safepoint(void);
