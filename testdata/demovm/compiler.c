// The compiler. Every function but a stub builds this frame:
//
//   fp + 8   return address
//   fp + 0   the caller's fp
//   fp - 8   pc marker: an address in the function that owns the frame
//   fp - 16  padding, as calls into C need an aligned stack

#include "vm.h"

#include <err.h>
#include <string.h>
#include <sys/mman.h>

enum { HEAP_SIZE = 4096, PLUGIN_SIZE = 256, MAX_FUNCTIONS = 32, TURNS_PER_WORK = 5000000 };

static uint8_t *heap;     // begins with the plugins' place
static uint8_t *heap_top; // functions follow each other with no gap
static uint8_t *cursor;   // where the next instruction goes

static struct function *permanent[MAX_FUNCTIONS];
static int permanent_count;
static struct function *plugin;

static void emit(const void *bytes, size_t size) {
  memcpy(cursor, bytes, size);
  cursor += size;
}

#define EMIT(literal) emit(literal, sizeof(literal) - 1)

static void emit_prologue(void) {
  EMIT("\x55");                 // push rbp
  EMIT("\x48\x89\xe5");         // mov  rbp, rsp
  EMIT("\x48\x8d\x05\0\0\0\0"); // lea  rax, [rip]
  EMIT("\x50");                 // push rax
  EMIT("\x50");                 // push rax
}

static void emit_work(int32_t turns) {
  EMIT("\xb9"), emit(&turns, 4); // mov ecx, turns
  EMIT("\xff\xc9");              // dec ecx
  EMIT("\x75\xfc");              // jnz back to the dec
}

static void emit_call(void *target) {
  EMIT("\x48\xb8"), emit(&target, 8); // mov  rax, target
  EMIT("\xff\xd0");                   // call rax
}

static void emit_jump(uint8_t *target) {
  int32_t distance = target - (cursor + 5);
  EMIT("\xe9"), emit(&distance, 4); // jmp target
}

static bool is_plugin(const struct function *f) { return f->kind == PLUGIN || f->kind == SNIPPET; }

static void load_plugin(struct function *);

static void emit_guest_call(struct function *callee) {
  if (!is_plugin(callee)) {
    emit_call(callee->code);
    return;
  }
  EMIT("\x48\xbf"), emit(&callee, 8); // mov rdi, callee
  emit_call(load_plugin);
  emit_call(heap);
}

static void emit_function(struct function *f, uint8_t *address) {
  f->code = cursor = address;
  if (f->kind != STUB) emit_prologue();

  uint8_t *body = cursor;
  emit_work(f->work * TURNS_PER_WORK);
  for (struct function **callee = f->calls; *callee; callee++) emit_guest_call(*callee);

  switch (f->kind) {
  case STUB:
    EMIT("\xc3"); // ret
    break;
  case LOOP:
    emit_call(safepoint);
    emit_jump(body);
    break;
  case NO_RETURN:
    break;
  default:
    EMIT("\xc9\xc3"); // leave; ret
  }
  f->size = cursor - address;
  f->compiled_at = profiler_clock();
}

static void free_code(struct function *f) {
  if (f && f->kind != SNIPPET) profiler_log_code(f, profiler_clock());
}

// Generated code calls this before each call of a plugin.
static void load_plugin(struct function *f) {
  free_code(plugin);
  emit_function(f, heap);
  plugin = f;
}

static void map_heap(void) {
  int access = PROT_READ | PROT_WRITE | PROT_EXEC;
  heap = mmap(NULL, HEAP_SIZE, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (heap == MAP_FAILED) err(1, "mmap");
  heap_top = heap + PLUGIN_SIZE;
}

// Compiles all that f can reach and then f, but leaves plugins until they are called.
void compile(struct function *f) {
  if (!heap) map_heap();
  if (f->code) return;
  for (struct function **callee = f->calls; *callee; callee++) compile(*callee);
  if (is_plugin(f)) return;

  emit_function(f, heap_top);
  heap_top += f->size;
  permanent[permanent_count++] = f;
}

void free_all_code(void) {
  free_code(plugin);
  for (int i = 0; i < permanent_count; i++) free_code(permanent[i]);
}

bool is_generated(uintptr_t pc) { return pc - (uintptr_t)heap < HEAP_SIZE; }

const char *loaded_plugin(void) { return plugin ? plugin->name : "none"; }
