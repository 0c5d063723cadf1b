# What lets the manual's commands run unattended, and on a machine with no hardware counters.
export PATH=$PWD/bin:$PATH DEBUGINFOD_URLS= PERF_BUILDID_DIR=$PWD/build-ids

perf() { command perf "$1" -e cpu-clock -o perf.data "${@:2}"; }

flamegraph.pl() { grep ';'; }

# running prints the pid of a process that is busy for a moment.
running() {
  timeout 2 sh -c 'while :; do ./app; done' >/dev/null &
  echo $!
}

stackmend() {
  if [ "$1" != view ]; then
    command stackmend "$@"
    return
  fi
  local line
  exec 3< <(exec stackmend "$@")
  read -r line <&3
  kill $!
  [[ $line == Serving* ]]
}
