// A program whose call graph is known (see graph.txt), as long as V8 does not inline. It spends its
// time in prologues, epilogues, built-ins and the garbage collector.
//
// usage: graph.js CPU_SECONDS
let latest;

function mix(x) { return ((x ^ x >> 15) * 40503) & 0xfffffff; }

function rotate(x) { return (x << 7 | x >> 21) & 0xfffffff; }

function clamp(x) { return x > 1000 ? x & 511 : x; }

function square(x) { return x * x; }

function area(x) { return x & 1 ? x : square(x) + square(x + 1); }

function checksums(x) {
  for (let i = 0; i < 400; i++) x = rotate(mix(x + i));
  return x;
}

function geometry(x) {
  for (let i = 0; i < 300; i++) x += area(clamp(x + i));
  return x & 0xfffffff;
}

function descend(x, depth) {
  if (depth === 0) return mix(x) + 1;
  return (descend(x, depth - 1) + descend(x + 1, depth - 1)) & 0xfffffff;
}

function build(x) {
  latest = new Array(1 + x % 8).fill(x);
  return latest.length;
}

function label(x) { return `item ${x}`.toUpperCase().length; }

function records(x) {
  for (let i = 0; i < 20; i++) x += build(x) + label(clamp(x));
  return x;
}

function run(seconds) {
  let x = 1;
  const start = process.cpuUsage(); // Node takes a while to get here
  while (process.cpuUsage(start).user < seconds * 1e6) {
    for (let i = 0; i < 200; i++) x = (checksums(x) + geometry(x) + records(x) + descend(x, 7)) & 0xfffffff;
  }
  return x;
}

function main() { console.log(run(Number(process.argv[2] ?? 1))); }

main();
