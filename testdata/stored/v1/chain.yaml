visitors:
  - select: {from: 0s, to: 1s, from-ns: 0, to-ns: 1000, pids: [7, 8], tids: [7, 8], processes: [vm], threads: [vm], events: [cpu, faults], labels: {}, functions: []}
  - unwind
  - missing-caller: {sources: [marker, call-site], placeholder: true}
  - symbolize: {inlines: true}
  - root-truncation: {roots: [host_main]}
  - code-timestamp: {action: rename}
  - drop-frames: {functions: [^glue$], modules: [libglue]}
  - rename: {from: ^host_, to: ""}
  - collapse-recursion
  - label-frames: {labels: [service, vm_tag]}
outputs: []
output-dir: ""
format: ""
event: ""
group-by: []
labels: {service: api}
report: ""
source-names: {}
debug-dirs: []
sysroot: ""
kallsyms: ""
vmlinux: ""
jitdumps: []
perf-maps: []
keep-going: false
cores: 1
quiet: false
