// Runs the given kernel files in turn, each in an isolate group of its own, so that the code of one
// takes the addresses of another's. The first argument is the number of rounds.
import 'dart:isolate';

Future<void> main(List<String> args) async {
  for (var round = 0; round < int.parse(args.first); round++) {
    for (final program in args.skip(1)) {
      final exited = ReceivePort();
      await Isolate.spawnUri(Uri.file(program), [], null, onExit: exited.sendPort);
      await exited.first;
    }
  }
}
