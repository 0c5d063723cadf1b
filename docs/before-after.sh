#!/usr/bin/env bash
# Remakes before-after.png from a real recording. Needs Go, Dart, perf, Chromium and `npm ci`.
set -euo pipefail
repo=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -C "$repo" -o "$work/stackmend" ./cmd/stackmend
cd "$work"

dart compile exe "$repo/testdata/programs/graph.dart" -o graph
perf record -o perf.data -e cpu-clock:u -g ./graph 4

# Both pictures show the same samples, from the function run down.
shown='symbolize: {inlines: false}, root-truncation: {roots: [run]}, select: {functions: [^run$]}, collapse-recursion'
echo "visitors: [$shown]" >before.yaml
echo "visitors: [missing-caller, $shown]" >after.yaml
./stackmend process perf.data -c before.yaml -o before.html
./stackmend process perf.data -c after.yaml -o after.html
node "$repo/docs/before-after.js" before.html after.html "$repo/docs/before-after.png"
