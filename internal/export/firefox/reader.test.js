// Reads our files with Mozilla's own reader, the command line of the Firefox Profiler.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, copyFileSync, readFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { folder, MARKUP, repo, samples, SOURCE_FILE, stackmend, writeMarkedBuffer } from "../../testenv/stackmend.js";

/** Exports a profile and loads it until the test ends. Returns a function that queries it. */
async function load(t, ...args) {
  stackmend("process", ...args, "-o", "profile.json.gz");
  const reader = path.join(repo, "node_modules/@firefox-devtools/profiler-cli/dist/profiler-cli.js");
  const env = {
    ...process.env,
    PROFILER_CLI_NO_SYMBOLICATE: "1",
    PROFILER_CLI_SESSION_DIR: path.join(folder, "reader"),
  };
  const options = { cwd: folder, env, encoding: "utf8" };
  const run = (...words) => execFileSync(process.execPath, [reader, ...words], options);
  const succeeds = (...words) => spawnSync(process.execPath, [reader, ...words], options).status === 0;
  t.after(() => run("stop", "--all"));
  // The command waits only half a second for its daemon, which goes on starting.
  let isLoaded = succeeds("load", "profile.json.gz");
  for (let tries = 0; !isLoaded && tries < 30; tries++) {
    await setTimeout(500);
    isLoaded = succeeds("profile", "info");
  }
  return (...words) => JSON.parse(run(...words, "--json"));
}

const sum = (some, weightOf) => some.reduce((total, sample) => total + weightOf(sample), 0);
const inMilliseconds = ({ weight }) => weight / 1e6;

/** Checks each function's self and total weight in the selected thread. */
function assertFunctions(query, expected, weightOf) {
  const got = query("thread", "functions").functions.map((f) => [f.name, f.selfSamples, f.totalSamples]);
  const want = [...new Set(expected.flatMap(({ stack }) => stack.map(({ name }) => name)))].map((name) => [
    name,
    sum(expected, (sample) => (sample.stack.at(-1).name === name ? weightOf(sample) : 0)),
    sum(expected, (sample) => (sample.stack.some((frame) => frame.name === name) ? weightOf(sample) : 0)),
  ]);
  assert.deepEqual(got.sort(), want.sort());
}

test("the Firefox Profiler reads threads, times, names and lines", async (t) => {
  const query = await load(t, "app.jsonl");
  const { threads, context } = query("thread", "list");
  assert.deepEqual(threads.map(({ pid, tid, name }) => [pid, tid, name]).sort(), [
    ["10", 10, "server"],
    ["10", 11, "worker"],
    ["20", 20, MARKUP],
  ]);
  assert.equal(context.rootRange.start, 0);

  query("thread", "select", threads.find(({ name }) => name === "worker").threadHandle);
  const own = samples.filter(({ event, thread }) => event === "cpu" && thread.name === "worker");
  assertFunctions(query, own, inMilliseconds);

  const malloc = query("thread", "functions").functions.find(({ name }) => name === "_int_malloc");
  const { filename, lines } = query("function", "annotate", malloc.functionHandle).srcAnnotation;
  assert.equal(filename, SOURCE_FILE);
  const onLine = own.filter(({ stack }) => stack.at(-1).line === 121);
  assert.equal(lines.find(({ lineNumber }) => lineNumber === 121).selfSamples, sum(onLine, inMilliseconds));

  query("zoom", "push", "0.501,1.001");
  const inRange = own.filter(({ time }) => time > 501e6 && time < 1001e6);
  assertFunctions(query, inRange, inMilliseconds);
});

test("the Firefox Profiler reads inlines and categories, and keeps two inputs apart", async (t) => {
  writeMarkedBuffer();
  copyFileSync(path.join(folder, "marks.jsonl"), path.join(folder, "again.jsonl"));
  appendFileSync(path.join(folder, "again.jsonl"), `{"type":"sample","time":9e6,"pc":8208}\n`);
  const query = await load(t, "marks.jsonl", "again.jsonl");
  assert.equal(query("thread", "list").processCount, 2);
  query("thread", "select", "t-0");
  const { categoryBreakdown, topFunctionsBySelf } = query("thread", "samples");
  assert.equal(categoryBreakdown.totalSamples, 4);
  assert.equal(categoryBreakdown.categories.find(({ name }) => name === "Kernel").samples, 1);
  assert.ok(topFunctionsBySelf.some(({ nameWithLibrary }) => nameWithLibrary === "inline!add"));

  const text = String(gunzipSync(readFileSync(path.join(folder, "profile.json.gz"))));
  assert.ok(text.startsWith('{"meta"'), "Perfetto knows the format by its first key");
  const { frameTable, funcTable, stringArray } = JSON.parse(text).shared;
  const inlined = frameTable.func.filter((_, frame) => frameTable.inlineDepth[frame] > 0);
  assert.deepEqual(
    inlined.map((func) => stringArray[funcTable.name[func]]),
    ["add"],
  );
});
