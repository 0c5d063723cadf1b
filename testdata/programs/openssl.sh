#!/bin/bash
# Runs OpenSSL's hand-written assembly: digests, ciphers, big numbers and elliptic curves.
#
# usage: openssl.sh SECONDS
set -eu
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
cd "$dir"
key=000102030405060708090a0b0c0d0e0f
openssl rand -out data "$(($1 * 20000000))"
for digest in sha1 sha256 sha512 sha3-256; do openssl dgst "-$digest" data; done
for cipher in aes-256-cbc chacha20; do openssl enc "-$cipher" -K $key$key -iv $key -in data -out /dev/null; done
openssl genrsa -out key 3072
openssl speed -elapsed -seconds 1 ecdsap256
