// What the JavaScript tests share: the built command, a scratch folder and a made-up recording.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";

export const repo = path.join(import.meta.dirname, "..", "..");
export const folder = mkdtempSync(path.join(tmpdir(), "stackmend-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

export const command = path.join(folder, "stackmend");
execFileSync("go", ["build", "-o", command, "./cmd/stackmend"], { cwd: repo });

/** Runs stackmend in the scratch folder, and returns its standard output. */
export function stackmend(...args) {
  return execFileSync(command, args, { cwd: folder, encoding: "utf8", stdio: "pipe" });
}

export const MARKUP = `</script><img src=x onerror="document.title='ran'">&amp;`;
export const SOURCE_FILE = path.join(folder, "app.src");
const MILLISECOND = 1e6;
const FUNCTIONS = ["main", "serve", "parse", "walk", "malloc", "_int_malloc", "operator[](a.*b)", MARKUP, "stub"];

const startOf = (name) => 0x10000 * (FUNCTIONS.indexOf(name) + 1);
/** Each function has four lines, of 16 bytes each. */
const lineOf = (name, offset) => 20 * (FUNCTIONS.indexOf(name) + 1) + offset;

/** Stacks are root first. The sampler misses the caller of stub, which the pc marker names. */
const STACKS = [
  ["main", "serve", "parse", "malloc"],
  ["main", "serve", "parse", "malloc", "_int_malloc"],
  ["main", "serve", "_int_malloc"],
  ["main", "serve", "parse", "stub"],
  ["main", "walk", "walk", "walk"],
  ["main", "walk", "walk", "malloc"],
  ["main", "walk", "parse", "walk"],
  ["main", "operator[](a.*b)"],
  ["main", MARKUP],
];

const THREADS = [
  { pid: 10, tid: 10, name: "server" },
  { pid: 10, tid: 11, name: "worker" },
  { pid: 20, tid: 20, name: MARKUP },
];

/** The samples of app.jsonl as they truly were. Their times count from the first. */
export const samples = makeSamples();

function makeSamples() {
  let seed = 1;
  const random = (below) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
  return Array.from({ length: 1000 }, (_, i) => ({
    time: 2 * i * MILLISECOND,
    event: i % 10 === 9 ? "faults" : "cpu",
    weight: i % 10 === 9 ? 1 + random(2000) : (1 + random(3)) * MILLISECOND,
    thread: THREADS[random(THREADS.length)],
    labels: { phase: i < 300 ? "start" : MARKUP },
    stack: STACKS[random(STACKS.length)].map((name) => ({ name, line: lineOf(name, random(4)) })),
  }));
}

function sampleRecord({ time, event, weight, thread, labels, stack }) {
  const addressOf = ({ name, line }) => startOf(name) + 16 * (line - lineOf(name, 0)) + 8;
  const [pc, ...callers] = stack.map(addressOf).reverse();
  const marker = stack.at(-1).name === "stub" ? callers.shift() : undefined;
  const registers = { sp: 0x7f00, fp: 0x7f20, pc_marker: marker };
  const { pid, tid } = thread;
  return { type: "sample", time: 7e12 + time, event, weight, pid, tid, labels, pc, callers, ...registers };
}

/** Writes a sample buffer into the scratch folder. */
export function writeBuffer(name, records) {
  const header = { type: "buffer", version: 1, arch: "x86_64", event: "cpu", unit: "nanoseconds", period: MILLISECOND };
  writeFileSync(path.join(folder, name), [header, ...records].map((record) => JSON.stringify(record) + "\n").join(""));
}

writeFileSync(SOURCE_FILE, Array.from({ length: 400 }, (_, i) => `text of line ${i + 1} <b>\r\n`).join(""));
writeBuffer("app.jsonl", [
  ...THREADS.map((thread) => ({ type: "thread", ...thread })),
  ...FUNCTIONS.map((name) => ({
    type: "code",
    name,
    start: startOf(name),
    size: 64,
    file: SOURCE_FILE,
    line_table: [0, 1, 2, 3].map((i) => ({ offset: 16 * i, line: lineOf(name, i) })),
  })),
  ...samples.map(sampleRecord),
]);

/** Writes marks.jsonl, whose stacks have an inlined function, kernel code and a placeholder. Needs gcc. */
export function writeMarkedBuffer() {
  writeFileSync(
    path.join(folder, "inline.c"),
    `volatile int total;
     static inline __attribute__((always_inline)) void add(void) { total += 3; }
     void _start(void) { add(); }`,
  );
  const flags = ["-O1", "-g", "-static", "-nostdlib", "-fcf-protection=none", "-Wl,-Ttext=0x401000"];
  execFileSync("gcc", [...flags, "-o", "inline", "inline.c"], { cwd: folder });
  writeBuffer("marks.jsonl", [
    { type: "mapping", path: path.join(folder, "inline"), start: 0x400000, size: 0x2000 },
    { type: "mapping", path: "/missing/libgone.so", start: 0x500000, size: 0x1000 },
    { type: "code", name: "main", start: 0x1000, size: 64 },
    { type: "code", name: "deep", start: 0x2000, size: 64 },
    { type: "code", name: "sys_read", kind: "kernel", start: "0xffffffff81000000", size: 64 },
    { type: "sample", time: 1e6, pc: 0x401006, callers: [] },
    { type: "sample", time: 2e6, pc: "0xffffffff81000010", callers: [0x1010], address_spaces: "ku" },
    { type: "sample", time: 3e6, pc: 0x2010, callers: [], callers_truncated: true },
    { type: "sample", time: 4e6, pc: 0x500010, callers: [0x1010] },
  ]);
}
