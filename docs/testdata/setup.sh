#!/usr/bin/env bash
# Fills a directory with the programs and recordings that the manual's commands speak of.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
go build -C "$here/../.." -o "$1/bin/stackmend" ./cmd/stackmend
cd "$1"
cp "$here/stand-ins.sh" .
. ./stand-ins.sh

echo 'int main(void) { for (volatile long i = 0; i < 100000000; i++); }' | gcc -fno-omit-frame-pointer -xc -o app -
sed -n '/^```dart$/,/^```$/{/```/!p}' "$here/../dart.md" >app.dart
echo 'Future<void> work() async { for (final w = Stopwatch()..start(); w.elapsedMilliseconds < 100;) {} }' >>app.dart
echo 'let x = 1; for (let i = 0; i < 3e7; i++) x = x * 3 % 1001;' >app.js
echo 'print(sum(i * i for i in range(2_000_000)))' >app.py
echo 'class Main { public static void main(String[] a) { for (long i = 0; i < 1e8; i++); } }' >Main.java
javac Main.java

perf record -N -g ./app
for directory in recordings old new; do
  mkdir "$directory"
  cp perf.data "$directory"
done
stackmend process recordings --output-dir results
