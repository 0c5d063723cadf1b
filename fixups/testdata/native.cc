// Spins in one place of interest, chosen by the argument, for a fifth of a CPU second.
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string>
#include <thread>

#define FUNCTION extern "C" __attribute__((noipa))

static char from[1 << 16], to[1 << 16];
static volatile size_t size = sizeof from;
static volatile unsigned sink;

FUNCTION bool busy() { return std::clock() < CLOCKS_PER_SEC / 5; }

FUNCTION void leaf() {
  for (int i = 0; i < 100000; i++) sink = i;
}

// It works a little itself, so that some sample shows it as the callee of an indirect call.
FUNCTION void spin() {
  while (busy()) {
    leaf();
    for (int i = 0; i < 8000; i++) sink = i;
  }
}

FUNCTION void copy() {
  while (busy())
    for (int i = 0; i < 100; i++) std::memcpy(to, from, size);
}

FUNCTION void handler(int) {
  spin();
  sink = 0;
}

FUNCTION void interrupted() {
  std::signal(SIGUSR1, handler);
  std::raise(SIGUSR1);
  sink = 0;
}

// No root, as it is not in the C library.
FUNCTION void thread_start() {
  spin();
  sink = 0;
}

int main(int, char** argv) {
  std::string place = argv[1];
  if (place == "copy") copy();
  if (place == "signal") interrupted();
  if (place == "thread") std::thread(spin).join();
  if (place == "namesake") thread_start();
  sink = 0;
}
