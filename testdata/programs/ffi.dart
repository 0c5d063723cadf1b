// A program whose call graph is known (see graph.txt). Its work is resumed from the event loop, calls
// the C library, and is called back from there.
//
// usage: ffi.dart CPU_SECONDS
import 'dart:ffi';

typedef Comparison = Int32 Function(Pointer<Uint32>, Pointer<Uint32>);

final libc = DynamicLibrary.process();
final clock = libc.lookupFunction<Long Function(), int Function()>('clock');
final malloc = libc.lookupFunction<Pointer<Uint32> Function(Size), Pointer<Uint32> Function(int)>('malloc');
final strlen = libc.lookupFunction<Size Function(Pointer), int Function(Pointer)>('strlen', isLeaf: true);
final qsort = libc
    .lookupFunction<Void Function(Pointer, Size, Size, Pointer), void Function(Pointer, int, int, Pointer)>('qsort');

const count = 12;
final values = malloc(4 * count);
final text = malloc(4096)
  ..asTypedList(1024).fillRange(0, 1023, 0x61616161)
  ..[1023] = 0;

@pragma('vm:never-inline')
int mix(int x) => ((x ^ x >> 15) * 40503) & 0xfffffff;

@pragma('vm:never-inline')
int rotate(int x) => (x << 7 | x >> 21) & 0xfffffff;

@pragma('vm:never-inline')
int checksums(int x) {
  for (var i = 0; i < 400; i++) {
    x = rotate(mix(x + i));
  }
  return x;
}

@pragma('vm:never-inline')
int compare(Pointer<Uint32> a, Pointer<Uint32> b) => a.value.compareTo(b.value);

@pragma('vm:never-inline')
int build(int x) {
  for (var i = 0; i < count; i++) {
    values[i] = x = x * 69069 & 0xfffffff;
  }
  qsort(values, count, 4, Pointer.fromFunction<Comparison>(compare, 0));
  return values[0];
}

@pragma('vm:never-inline')
int label(int x) => strlen(text) + x;

@pragma('vm:never-inline')
int records(int x) {
  for (var i = 0; i < 20; i++) {
    x = label(x) & 0xfffffff;
  }
  return build(x) + 1;
}

@pragma('vm:never-inline')
int run(int x) => (checksums(x) + records(x)) & 0xfffffff;

@pragma('vm:never-inline')
Future<int> worker(int x) async {
  for (var i = 0; i < 20; i++) {
    x = run(await Future.value(x));
  }
  return x;
}

Future<void> main(List<String> arguments) async {
  var x = 1;
  final start = clock();
  while (clock() - start < double.parse(arguments.first) * 1e6) {
    x = await Future(() => worker(x));
  }
  print(x);
}
