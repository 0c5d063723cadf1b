#!/usr/bin/env bash
# Remakes before-after.png from a real recording. Needs Go, Dart, perf and Chromium.
set -euo pipefail
repo=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'kill $(jobs -p); rm -rf "$work"' EXIT
go build -C "$repo" -o "$work/stackmend" ./cmd/stackmend
cd "$work"

dart compile exe "$repo/testdata/programs/graph.dart" -o graph
perf record -o perf.data -e cpu-clock:u -g ./graph 4

# Both pictures show the same samples, from the function run down.
shown='symbolize: {inlines: false}, root-truncation: {roots: [run]}, select: {functions: [^run$]}, collapse-recursion'
echo "visitors: [$shown]" >before.yaml
echo "visitors: [missing-caller, $shown]" >after.yaml
./stackmend view perf.data -c before.yaml --port 8391 --no-browser >before.log &
./stackmend view perf.data -c after.yaml --port 8392 --no-browser >after.log &
timeout 30 sh -c 'until grep -q Serving before.log && grep -q Serving after.log; do sleep 0.2; done'

cat >page.html <<'HTML'
<style>
  body { margin: 10px; font: 15px sans-serif }
  p { margin: 6px 0 }
  div { height: 122px; overflow: hidden }
  iframe { width: 100%; height: 400px; margin-top: -86px; border: 0 }
</style>
<p><b>As sampled.</b> At the right, rotate, clamp and mix hang from run, which never calls them.</p>
<div><iframe src="http://127.0.0.1:8391/flamegraph"></iframe></div>
<p><b>Mended.</b> The same samples, under their true callers.</p>
<div><iframe src="http://127.0.0.1:8392/flamegraph"></iframe></div>
HTML
[ "$(id -u)" = 0 ] && sandbox=--no-sandbox
timeout 60 chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
  --disable-component-update --disable-sync ${sandbox:-} --user-data-dir=profile --hide-scrollbars \
  --window-size=1000,330 --virtual-time-budget=5000 --screenshot="$repo/docs/before-after.png" page.html
