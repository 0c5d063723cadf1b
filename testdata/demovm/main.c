// Runs the guest program on a thread until the profiler has enough samples.

#include "vm.h"

#include <err.h>
#include <stdlib.h>

struct task {
  void *run, *on_crash;
};

// The root of the guest's stack. Like any code built without frame pointers, it uses rbp as it
// pleases: here, to point at its copy of the task. A frame-pointer walk takes that for one more
// frame, and on_crash for a return address.
__attribute__((naked)) void *thread_start(void *task) {
  __asm__("push %rbp\n"
          "push 8(%rdi)\n"
          "push 0(%rdi)\n"
          "mov  %rsp, %rbp\n"
          "call *0(%rbp)\n"
          "ud2");
}

// Generated code calls this on each turn of a loop.
void safepoint(void) {
  if (!profiler_is_full()) return;
  free_all_code();
  profiler_finish();
  exit(0);
}

int main(void) {
  profiler_begin_buffer();
  profiler_log_native(thread_start);

  compile(&server_main);
  compile(&print_usage);
  compile(&report_crash);

  struct task task = {.run = server_main.code, .on_crash = report_crash.code};
  pthread_t thread;
  if (pthread_create(&thread, NULL, thread_start, &task)) errx(1, "cannot start a thread");
  profiler_start(thread);
  pthread_join(thread, NULL);
}
