// Something for dart2js to compile, which is the workload.
import 'dart:convert';

Future<void> main() async {
  await for (final line in Stream.fromIterable(['{"hello": "world"}'])) {
    print(jsonDecode(line));
  }
}
