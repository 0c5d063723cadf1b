// A program whose call graph is known (see graph.txt). It spends its time where frame pointers
// mislead: in frameless leaves, prologues, epilogues, allocation stubs and intrinsics.
//
// usage: graph.dart CPU_SECONDS
import 'dart:ffi';

final clock = DynamicLibrary.process().lookupFunction<Long Function(), int Function()>('clock');

class Record {
  final int key;
  final List<int> values;
  Record(this.key, this.values);
}

Record? latest;

@pragma('vm:never-inline')
int mix(int x) => ((x ^ x >> 15) * 40503) & 0xfffffff;

@pragma('vm:never-inline')
int rotate(int x) => (x << 7 | x >> 21) & 0xfffffff;

@pragma('vm:never-inline')
int clamp(int x) => x > 1000 ? x & 511 : x;

@pragma('vm:never-inline')
int square(int x) => x * x;

@pragma('vm:never-inline')
int area(int x) => x.isOdd ? x : square(x) + square(x + 1);

@pragma('vm:never-inline')
int checksums(int x) {
  for (var i = 0; i < 400; i++) {
    x = rotate(mix(x + i));
  }
  return x;
}

@pragma('vm:never-inline')
int geometry(int x) {
  for (var i = 0; i < 300; i++) {
    x += area(clamp(x + i));
  }
  return x & 0xfffffff;
}

@pragma('vm:never-inline')
int descend(int x, int depth) {
  if (depth == 0) return mix(x) + 1;
  return (descend(x, depth - 1) + descend(x + 1, depth - 1)) & 0xfffffff;
}

@pragma('vm:never-inline')
int build(int x) {
  final record = latest = Record(x, List.filled(1 + x % 8, x));
  return record.values.length;
}

@pragma('vm:never-inline')
int label(int x) => 'item $x'.hashCode & 0xff;

@pragma('vm:never-inline')
int records(int x) {
  for (var i = 0; i < 20; i++) {
    x += build(x) + label(clamp(x));
  }
  return x;
}

@pragma('vm:never-inline')
int run(double seconds) {
  var x = 1;
  final start = clock(); // a JIT takes a while to get here
  while (clock() - start < seconds * 1e6) {
    for (var i = 0; i < 200; i++) {
      x = (checksums(x) + geometry(x) + records(x) + descend(x, 7)) & 0xfffffff;
    }
  }
  return x;
}

void main(List<String> arguments) {
  print(run(arguments.isEmpty ? 1 : double.parse(arguments.first)));
}
