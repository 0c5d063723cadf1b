#!/bin/bash
# Runs pgbench against a new PostgreSQL server, over a socket in a directory of its own.
#
# usage: postgres.sh SECONDS
set -eu
bin=$(pg_config --bindir)
dir=$(mktemp -d)
cd "$dir"
owner=()
if [ "$(id -u)" = 0 ]; then # the server refuses to run as root
  chown nobody "$dir"
  owner=(setpriv --reuid nobody)
fi
trap '"${owner[@]}" "$bin/pg_ctl" -D data -m immediate stop; rm -rf "$dir"' EXIT
"${owner[@]}" "$bin/initdb" -D data -U bench --no-sync
"${owner[@]}" "$bin/pg_ctl" -D data -l log -o "-k $dir -c listen_addresses= -c fsync=off" start
"$bin/pgbench" -h "$dir" -U bench -i postgres
"$bin/pgbench" -h "$dir" -U bench -c 2 -t "$(($1 * 800))" postgres
