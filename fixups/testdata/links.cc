// Calls whose links only a whole binary can prove. The argument chooses one.
#include <cstring>
#include <ctime>

#define APART extern "C" __attribute__((noipa))
volatile long sink;

APART void checksum(long n) { while (n--) sink = n; }
APART void scan(long n) { while (n--) sink = n + 1; }
APART void probe(long n) { while (n--) sink = n + 2; }

// The methods are too thin to be sampled, but for Cache::put.
struct Sink {
  virtual void put() = 0;
  virtual void sync() = 0;
  virtual void open() = 0;
};
struct Disk : Sink {
  void put() override { checksum(3000000); sink = 0; }
  void sync() override { scan(3000000); sink = 0; }
  void open() override { scan(1); sink = 1; }
};
struct Cache : Sink {
  void put() override { checksum(0); for (long n = 300000; n--;) sink = n; }
  void sync() override { for (long n = 300000; n--;) sink = n; }
  void open() override { sink = 2; }
};
APART void put(Sink* to) { to->put(); sink = 0; }
APART void flush(Sink* to) { to->sync(); sink = 0; }

APART void dispatch() { sink = 1; probe(3000000); }
APART void outer() { dispatch(); sink = 2; }
APART void parse() { checksum(3000000); sink = 3; }

int main(int, char** argv) {
  Sink* sinks[] = {new Disk, new Cache};
  for (int i = 0; clock() < CLOCKS_PER_SEC / 8; i++) {
    if (!strcmp(argv[1], "put")) put(sinks[i % 2]);
    if (!strcmp(argv[1], "flush")) flush(sinks[i % 2]);
    if (!strcmp(argv[1], "tail")) outer();
    if (!strcmp(argv[1], "parse")) parse();
    if (!strcmp(argv[1], "main")) probe(3000000);
  }
}
