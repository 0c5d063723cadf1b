#!/bin/bash
# Builds the demo VM and graph.c with make, a few times over.
#
# usage: make.sh SECONDS
set -eu
here=$(cd "$(dirname "$0")" && pwd)
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
cd "$dir"
cp "$here"/../demovm/*.[ch] "$here/graph.c" .
for _ in $(seq "$((2 * $1))"); do
  make -B CFLAGS='-O2 -g -D_GNU_SOURCE' LDLIBS=-pthread graph compiler.o main.o profiler.o program.o
done
