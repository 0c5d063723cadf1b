// A sampling profiler for Lua 5.4, which writes a sample buffer.
//
//   cc -O2 sampler.c -I/usr/include/lua5.4 -llua5.4 -o sampler
//   ./sampler graph.lua run.jsonl && stackmend top run.jsonl
//
// It watches the main thread, so the time of a coroutine goes to the call that resumed it.
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>

enum { PERIOD_US = 1000, MAX_DEPTH = 200 };

static lua_State *vm;
static FILE *out;
static long long last_cpu_time;

static long long now(clockid_t clock) {
  struct timespec t;
  clock_gettime(clock, &t);
  return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static void write_string(const char *text) {
  fputc('"', out);
  for (; *text; text++) {
    unsigned char c = *text;
    fprintf(out, c < ' ' || c == '"' || c == '\\' ? "\\u%04x" : "%c", c);
  }
  fputc('"', out);
}

// A Lua function has no name of its own. Its caller's code has one for it, unless C or a tail call led there.
static void write_frame(const lua_Debug *frame) {
  char unnamed[LUA_IDSIZE + 32];
  snprintf(unnamed, sizeof unnamed, "function <%s:%d>", frame->short_src, frame->linedefined);
  fputs("{\"name\":", out);
  write_string(frame->name ? frame->name : *frame->what == 'm' ? "main chunk" : unnamed);
  if (frame->currentline > 0) {
    fputs(",\"file\":", out);
    write_string(frame->short_src);
    fprintf(out, ",\"line\":%d,\"start_line\":%d", frame->currentline, frame->linedefined);
  }
  fputc('}', out);
  // The function that made a tail call has left the stack.
  if (frame->istailcall) fputs(",{\"name\":\"[missing caller]\"}", out);
}

static void take_sample(lua_State *L, lua_Debug *event) {
  lua_sethook(L, NULL, 0, 0);
  // A function that is only being entered has used none of the time.
  int first = event->event == LUA_HOOKCALL;
  lua_Debug frame;
  if (!lua_getstack(L, first, &frame)) return;

  // Signals merge while a C function runs, so a sample weighs the time since the last one.
  long long cpu_time = now(CLOCK_PROCESS_CPUTIME_ID);
  fprintf(out, "{\"type\":\"sample\",\"time\":%lld,\"weight\":%lld,\"frames\":[", now(CLOCK_MONOTONIC), cpu_time - last_cpu_time);
  int level = first;
  for (; level < MAX_DEPTH && lua_getstack(L, level, &frame); level++) {
    lua_getinfo(L, "nSlt", &frame);
    if (level > first) fputc(',', out);
    write_frame(&frame);
  }
  fprintf(out, "],\"callers_truncated\":%s}\n", lua_getstack(L, level, &frame) ? "true" : "false");
  last_cpu_time = now(CLOCK_PROCESS_CPUTIME_ID);
}

// The stack may be half built when a signal arrives. Only lua_sethook is safe there, and it has the
// interpreter call back at its next instruction, call or return.
static void on_tick(int signal) {
  (void)signal;
  lua_sethook(vm, take_sample, LUA_MASKCOUNT | LUA_MASKCALL | LUA_MASKRET, 1);
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fputs("usage: sampler SCRIPT.lua BUFFER.jsonl\n", stderr);
    return 2;
  }
  out = fopen(argv[2], "w");
  if (!out) {
    perror(argv[2]);
    return 1;
  }
  fputs("{\"type\":\"buffer\",\"version\":2,\"event\":\"cpu\",\"unit\":\"nanoseconds\"}\n", out);
  vm = luaL_newstate();
  luaL_openlibs(vm);

  last_cpu_time = now(CLOCK_PROCESS_CPUTIME_ID);
  sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, NULL);
  setitimer(ITIMER_PROF, &(struct itimerval){{0, PERIOD_US}, {0, PERIOD_US}}, NULL);
  int failed = luaL_dofile(vm, argv[1]);
  setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);

  if (failed) fprintf(stderr, "%s\n", lua_tostring(vm, -1));
  return fclose(out) != 0 || failed;
}
