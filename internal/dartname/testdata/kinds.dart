// Spends some time in each kind of function that Dart has. A comment after each call of spin has
// the name of its caller. The arguments say what the program is to save: "trace FILE" streams a
// Perfetto trace, and "service DIRECTORY" saves the answers of its own VM service.
library my_kinds;

import 'dart:developer';
import 'dart:io';
import 'dart:isolate';

const never = pragma('vm:never-inline');

@never
int spin(int seed) {
  for (var i = 0; i < 2500000; i++) {
    seed = (seed * 31 + i) % 1000003;
  }
  return seed;
}

@never
int top_level() => spin(1) + 1; // top_level
@never
int _private_top() => spin(2) + 1; // _private_top
@never
int get top_getter => spin(3) + 1; // top_getter
@never
set top_setter(int x) => sink += spin(4) + x; // top_setter=
final lazy_global = spin(6) + 1; // lazy_global
var sink = 0;

class Vec {
  int x = 0;
  late int lazy_field = spin(8) + 1; // Vec.lazy_field
  static final lazy_static = spin(9) + 1; // Vec.lazy_static

  @never
  Vec() { x += spin(10); } // new Vec
  @never
  Vec.from_parts() { x += spin(11); } // new Vec.from_parts
  @never
  Vec._hidden() { x += spin(12); } // new Vec._hidden
  @never
  factory Vec.make() { sink += spin(13); return Vec._hidden(); } // new Vec.make

  @never
  int get my_len => spin(14) + x; // Vec.my_len
  @never
  set my_len(int v) => x += spin(15) + v; // Vec.my_len=
  @never
  int get _secret => spin(16) + x; // Vec._secret
  @never
  int _private_method() => spin(18) + x; // Vec._private_method
  @never
  static int static_method() => spin(19) + 1; // Vec.static_method
  @never
  int operator +(int y) => spin(20) + y; // Vec.+
  @never
  int operator -() => spin(21) + x; // Vec.unary-
  @never
  int operator |(int y) => spin(22) + y; // Vec.|
  @never
  int operator [](int y) => spin(23) + y; // Vec.[]
  @never
  void operator []=(int y, int z) => x += spin(24) + y; // Vec.[]=
  @never
  int torn_off(int y) => spin(25) + y; // Vec.torn_off
  @never
  int with_closures() {
    @never
    int local_function(int y) => apply((z) => spin(26) + y + z) + 1; // Vec.with_closures.local_function.<anonymous closure>
    return apply(local_function) + 1;
  }
}

class _Private_Box<T extends num> {
  @never
  _Private_Box() { sink += spin(27); } // new _Private_Box
  @never
  int put_in(T value) => spin(28) + value.toInt(); // _Private_Box.put_in
}

class lower_case {
  @never
  int some_method() => spin(29) + 1; // lower_case.some_method
}

mixin Loud {
  @never
  int shout_out() => spin(30) + 1; // Loud.shout_out
}

mixin _Quiet {
  @never
  int whisper() => spin(31) + 1; // _Quiet.whisper
}

class Base {}
class Speaker extends Base with Loud, _Quiet {}

enum Colour {
  red;

  @never
  int mix_in() => spin(32) + index; // Colour.mix_in
}

extension Ext on int {
  @never
  int snake_case_ext() => spin(33) + this; // Ext.snake_case_ext
  @never
  int get ext_getter => spin(34) + this; // Ext.ext_getter
  @never
  set ext_setter(int v) => sink += spin(35) + v; // Ext.ext_setter=
  @never
  int ext_closure() => apply((y) => spin(36) + this + y) + 1; // Ext.ext_closure.<anonymous closure>
  @never
  int ext_torn_off(int y) => spin(37) + y; // Ext.ext_torn_off
  @never
  static int ext_static() => spin(38) + 1; // Ext.ext_static
}

extension on String {
  @never
  int unnamed_ext() => spin(39) + length; // _extension#1.unnamed_ext
}

extension _PrivateExt on double {
  @never
  int _private_ext() => spin(40) + toInt(); // _PrivateExt._private_ext
}

extension type Meters(int value) {
  @never
  Meters.from_feet(int feet) : value = spin(41) + feet; // Meters.from_feet
  @never
  int get in_feet => spin(42) + value; // Meters.in_feet
  @never
  int doubled() => spin(43) + value; // Meters.doubled
}

@never
int apply(int Function(int) f) => f(sink & 1) + 1;
@never
int imageWorker(int y) => spin(44) + y; // imageWorker
@never
int closures() => apply((y) => apply((z) => spin(45) + y + z) + 1) + 1; // closures.<anonymous closure>.<anonymous closure>
@never
Iterable<int> sync_star() sync* { yield spin(46) + 1; } // sync_star
@never
Future<int> async_body() async { await null; return spin(47) + 1; } // async_body
@never
Stream<int> async_star() async* { yield spin(48) + 1; } // async_star

@pragma('vm:prefer-inline')
int inlined(int y) => spin(49) + y; // inlined
@never
int inliner() => inlined(sink) + 1;

// This one has no frame, so a walk from it skips its caller.
@never
int frameless(int y) => ((y * 31 + 1) * (y ^ y >> 7) + 3) * (y ^ y >> 5) * (y + 7);
@never
int frameless_caller(int y) => frameless(y) + 1;
@never
void loop() {
  for (var i = 0; i < 20000000; i++) {
    sink = frameless_caller(i) & 0xff;
  }
}

@never
void dynamic_call(dynamic box) => sink += box.put_in(1) as int;

Future<void> work() async {
  top_setter = top_level() + _private_top() + top_getter + lazy_global;
  final v = Vec();
  v.my_len = v.my_len + v._secret + v._private_method() + v.lazy_field + Vec.lazy_static;
  v[Vec.from_parts().x] = Vec.make().x + Vec.static_method() + (v + 1) + -v + (v | 1) + v[1];
  sink += apply(v.torn_off) + v.with_closures() + lower_case().some_method();
  dynamic_call(_Private_Box<int>());
  sink += Speaker().shout_out() + Speaker().whisper() + Colour.red.mix_in();
  sink.ext_setter = sink.snake_case_ext() + sink.ext_getter + sink.ext_closure() + apply(sink.ext_torn_off) + Ext.ext_static();
  sink += '$sink'.unnamed_ext() + (sink / 2)._private_ext() + Meters.from_feet(sink).in_feet + Meters(sink).doubled();
  sink += apply(imageWorker) + closures() + sync_star().first + inliner();
  sink += await async_body() + await async_star().first;
  loop();
}

Future<void> saveAnswers(String directory) async {
  final service = await Service.controlWebServer(enable: true, silenceOutput: true);
  final client = HttpClient();
  for (final method in ['getCpuSamples', 'getPerfettoCpuSamples']) {
    final query = {'isolateId': Service.getIsolateId(Isolate.current)};
    final request = await client.getUrl(service.serverUri!.resolve(method).replace(queryParameters: query));
    await (await request.close()).pipe(File('$directory/$method.json').openWrite());
  }
  client.close();
}

Future<void> main(List<String> arguments) async {
  switch (arguments) {
    case ['trace', final path]:
      NativeRuntime.streamTimelineTo(TimelineRecorder.perfetto, path: path, enableProfiler: true);
      await work();
      NativeRuntime.stopStreamingTimeline();
    case ['service', final directory]:
      await work();
      await saveAnswers(directory);
    default:
      await work();
  }
}
