// Holds the secrets in $SECRETS, four words, wherever a sampler may find them. For x86-64.
//
//   secrets        keeps them in registers, on the stack, and where the kernel's walk will read them
//   secrets jit    generates code that has them as a constant and beside it, and names it in a perf map
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static unsigned long secrets[4];

__attribute__((noipa)) void hold(unsigned long for_rbp) {
  volatile unsigned long on_stack[] = {secrets[2], secrets[2]};
  asm volatile("mov %0, %%rbp; mov %1, %%rbx; mov $200000, %%ecx; 1: dec %%ecx; jnz 1b"
               : : "r"(for_rbp), "r"(secrets[3]) : "rbp", "rbx", "rcx");
}

static void generate(void) {
  unsigned char code[] = {
      0x55, 0x48, 0x89, 0xe5,                    // mid:  push rbp; mov rbp, rsp
      0xe8, 7, 0, 0, 0,                          // 1:    call leaf
      0x48, 0xff, 0xcf, 0x75, 0xf6, 0x5d, 0xc3,  //       dec rdi; jnz 1b; pop rbp; ret
      0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0,        // leaf: movabs rax, secret
      0xb9, 200, 0, 0, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3,  // mov ecx, 200; 2: dec ecx; jnz 2b; ret
  };
  memcpy(code + 18, secrets, 8);
  char *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(memory, code, sizeof code);
  memcpy(memory + sizeof code, secrets + 1, 8);  // a literal, within the leaf's range
  memcpy(memory + 64, secrets + 2, 16);          // data that the map names
  char *volatile data = memory + 64;
  while (clock() < CLOCKS_PER_SEC / 4) ((void (*)(long))memory)(1000);
  usleep(500000);  // the recorder has to find it alive, however busy the machine is

  char path[32];  // like HotSpot, write the map only at the end
  sprintf(path, "/tmp/perf-%d.map", getpid());
  FILE *map = fopen(path, "w");
  fprintf(map, "%p 10 mid\n%p 1c leaf\n%p 10 table\n", memory, memory + 16, data);
  fclose(map);
  puts(path);
}

int main(int argc, char **argv) {
  memcpy(secrets, getenv("SECRETS"), sizeof secrets);
  if (argc > 1) {
    generate();
    return 0;
  }
  // These pass for frame records. The second's return address is the kernel's marker in perf's chains.
  static unsigned long list[6];
  list[0] = (unsigned long)&list[2], list[1] = secrets[1];
  list[2] = (unsigned long)&list[4], list[3] = -128;
  list[4] = secrets[0], list[5] = secrets[1];
  while (clock() < CLOCKS_PER_SEC / 8) {
    hold(secrets[0]);
    hold((unsigned long)list);
  }
}
