#include "shapes.h"

extern "C" int puts(const char *) noexcept;
extern "C" __attribute__((cold, noreturn)) void abort() noexcept;

namespace {
struct Sum {
  volatile long total;
  void add(long n) { total = total * 31 + n; }
};
}

int shapes::measure(int count) {
  Sum sum{0};
  auto visit = [&](int i) { sum.add(Box<long>{i}.volume() + wrap(i)); };
  for (int i = 0; i < count; i++) {
    visit(i);
    if (sum.total == 77) {
      puts("unlucky");
      abort();
    }
  }
  return sum.total;
}

int unused(int n) { return shapes::Box<int>{n}.area(); }
