// A template: PHASE becomes a name. The thread bears it too while the functions run, so that the
// kernel tells of each sample which of them it can be in.
import 'dart:ffi';

final _libc = DynamicLibrary.process();
final _malloc = _libc.lookupFunction<Pointer<Uint8> Function(Size), Pointer<Uint8> Function(int)>('malloc');
final _prctl = _libc.lookupFunction<Int Function(Int, Pointer<Uint8>), int Function(int, Pointer<Uint8>)>('prctl');

void nameThread(String name) {
  const setName = 15;
  final text = _malloc(name.length + 1);
  text.asTypedList(name.length + 1).setAll(0, [...name.codeUnits, 0]);
  _prctl(setName, text);
}

@pragma('vm:never-inline')
int PHASELeaf(int x) => (x * 31 + 7) % 1000003;

@pragma('vm:never-inline')
int PHASELoop(int x) {
  for (var i = 0; i < 1000; i++) {
    x = PHASELeaf(x);
  }
  return x;
}

@pragma('vm:never-inline')
void PHASEWork() {
  for (var i = 0; i < 3000; i++) {
    PHASELoop(i);
  }
}

void main() {
  nameThread('PHASE');
  PHASEWork();
  nameThread('between');
}
