#!/bin/sh
# Builds the demo VM, runs it, and prints its sample buffer. Needs x86-64 Linux and a C compiler.
# To remake the buffer that `stackmend demo` embeds:
#
#   testdata/demovm/record.sh > cli/demo.jsonl
set -eu
cd "$(dirname "$0")"
build=$(mktemp -d)
trap 'rm -r "$build"' EXIT
cc -O2 -Wall -D_GNU_SOURCE -pthread -rdynamic -o "$build/demovm" main.c compiler.c profiler.c program.c
"$build/demovm"
