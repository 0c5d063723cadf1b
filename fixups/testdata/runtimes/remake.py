"""Cuts the stored samples here out of the recordings that bench/accuracy has made.

usage: remake.py DIR    (DIR is the benchmark's -dir; stackmend must be on PATH)

A sample keeps its generated code with the bytes. Native code is left out, so no binary is needed.
"""

import base64
import json
import pathlib
import re
import subprocess
import sys

SAMPLES, STACK_BYTES, LARGEST_CODE = 24, 768, 1024
LEAF = re.compile(r"\b(mix|rotate|clamp|square|area)\b")


def address(text):
    return int(text, 16)


def cut(records):
    code = [r for r in records if r["type"] == "code"]

    def holder(at):
        return next((c for c in reversed(code) if 0 <= at - address(c["start"]) < c["size"]), None)

    used, samples, seen = {}, [], set()
    for sample in reversed([r for r in records if r["type"] == "sample"]):
        if sample["pc"] in seen or len(samples) == SAMPLES:
            continue
        seen.add(sample["pc"])
        leaf = holder(address(sample["pc"]))
        if not leaf or not LEAF.search(leaf["name"]):
            continue
        stack = base64.b64decode(sample["stack"])[:STACK_BYTES]
        words = [int.from_bytes(stack[i : i + 8], "little") for i in range(0, len(stack), 8)]
        callers = sample["callers"][:6]
        for found in filter(None, map(holder, [address(sample["pc"]), *map(address, callers), *words])):
            used[found["start"]] = found
        fields = {name: sample[name] for name in ("type", "time", "pc", "sp", "fp")}
        samples.append(fields | {"callers": callers, "stack": base64.b64encode(stack).decode()})

    yield {"type": "buffer", "version": 2, "arch": "x86_64", "walked_by": "kernel"}
    for c in used.values():
        kept = ("type", "name", "start", "size", "tier") + (("bytes",) if c["size"] <= LARGEST_CODE else ())
        yield {name: c[name] for name in kept if name in c}
    yield from samples


for runtime in ("hotspot", "dotnet", "node-map"):
    command = ["stackmend", "pack", "-q", f"{sys.argv[1]}/{runtime}.record.buffer", "-o", "-"]
    lines = subprocess.run(command, check=True, capture_output=True).stdout.splitlines()
    text = "".join(json.dumps(r, separators=(",", ":")) + "\n" for r in cut([json.loads(line) for line in lines]))
    (pathlib.Path(__file__).parent / f"{runtime}.jsonl").write_text(text)
