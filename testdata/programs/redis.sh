#!/bin/bash
# Runs redis-benchmark against a new Redis server, over a socket in a directory of its own.
#
# usage: redis.sh SECONDS
set -eu
dir=$(mktemp -d)
redis-server --port 0 --unixsocket "$dir/socket" --dir "$dir" --save '' &
server=$!
trap 'kill $server; wait; rm -rf "$dir"' EXIT
for _ in $(seq 100); do [ -S "$dir/socket" ] || sleep 0.1; done
redis-benchmark -s "$dir/socket" -q -P 16 -r 10000 -n "$(($1 * 30000))" -t set,get,lpush,zadd,hset,lrange_100
redis-benchmark -s "$dir/socket" -q -n "$(($1 * 5000))" eval 'local s = 0 for i = 1, 200 do s = s + #tostring(i) end return s' 0
