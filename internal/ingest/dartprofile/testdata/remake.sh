#!/bin/sh
# Remakes cpu-samples.json. The VM service listens on a free port of the loopback interface.
set -eu
cd "$(dirname "$0")"
dart --profiler --profile-period=5000 --max-profile-depth=32 profile.dart |
	sed "s|$PWD/|/app/|g; s|$(echo "$PWD/" | sed "s|/|%2F|g")|%2Fapp%2F|g" >cpu-samples.json
