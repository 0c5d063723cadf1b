// Works under two user tags, then asks its own VM service for the samples and prints the answer.
// See remake.sh.
import 'dart:convert';
import 'dart:developer';
import 'dart:io';
import 'dart:isolate';

class Mixer {
  @pragma('vm:never-inline')
  int mix(int x) {
    for (var i = 0; i < 5000; i++) {
      x = (x * 31 + i) % 1000003;
    }
    return x;
  }
}

@pragma('vm:never-inline')
int descend(int depth) => depth == 0 ? Mixer().mix(1) : descend(depth - 1) + 1;

void work(String tag, int depth) {
  UserTag(tag).makeCurrent();
  final watch = Stopwatch()..start();
  while (watch.elapsedMilliseconds < 100) {
    descend(depth);
  }
  UserTag.defaultTag.makeCurrent();
}

Future<void> main() async {
  final start = Timeline.now;
  work('shallow', 2);
  work('deep', 100);
  final end = Timeline.now;

  final service = await Service.controlWebServer(enable: true, silenceOutput: true);
  final client = HttpClient();
  final request = await client.getUrl(
    service.serverUri!.resolve('getCpuSamples').replace(queryParameters: {
      'isolateId': Service.getIsolateId(Isolate.current),
      'timeOriginMicros': '$start',
      'timeExtentMicros': '${end - start}',
    }),
  );
  final answer = jsonDecode(await utf8.decodeStream(await request.close()));
  client.close();
  dropUnsampledFunctions(answer['result']);
  print(jsonEncode(answer));
}

// The VM lists every compiled function, which would make a fixture of 2 MB.
void dropUnsampledFunctions(Map<String, dynamic> profile) {
  final used = [...{for (final sample in profile['samples']) ...sample['stack']}];
  profile['functions'] = [for (final index in used) profile['functions'][index]];
  for (final sample in profile['samples']) {
    sample['stack'] = [for (final index in sample['stack']) used.indexOf(index)];
  }
}
