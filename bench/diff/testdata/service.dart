// A service with a fixed amount of work, like service.cc.

const parsePasses = int.fromEnvironment('PARSE_PASSES');

var seed = 1;
int next() => (seed = (seed * 1664525 + 1013904223) & 0xffffffff) >> 8;

@pragma('vm:never-inline')
String request() => [for (var i = 0; i < 60; i++) 'a-rather-long-key-${next() % 500};'].join();

@pragma('vm:never-inline')
List<String> parse(String text) {
  final fields = <String>[];
  for (var pass = 0; pass < parsePasses; pass++) {
    fields.clear();
    for (var start = 0, end = 0; end < text.length; end++) {
      if (text.codeUnitAt(end) != 0x3b) continue;
      fields.add(text.substring(start, end));
      start = end + 1;
    }
  }
  return fields;
}

@pragma('vm:never-inline')
int count(List<String> fields) {
  var size = 0;
  for (var pass = 0; pass < 10; pass++) {
    final counts = <String, int>{};
    for (final field in fields) {
      counts.update(field.substring(2), (n) => n + 1, ifAbsent: () => 1);
    }
    size += counts.length;
  }
  return size;
}

@pragma('vm:never-inline')
int rank() => ([for (var i = 0; i < 900; i++) next()]..sort())[7];

@pragma('vm:never-inline')
int render(List<String> fields) {
  var hash = 0;
  for (var pass = 0; pass < 12; pass++) {
    for (final field in fields) {
      hash ^= '<li>$field</li>'.hashCode;
    }
  }
  return hash;
}

@pragma('vm:never-inline')
int serve() {
  final fields = parse(request());
  return count(fields) + rank() + render(fields);
}

void main() {
  var sum = 0;
  for (var i = 0; i < 1200; i++) {
    sum += serve();
  }
  print(sum);
}
