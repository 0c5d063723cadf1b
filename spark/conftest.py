"""Recordings, the binary and a local Spark session for the tests."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pyspark.sql import SparkSession

REPO = Path(__file__).parent.parent

os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable, DEBUGINFOD_URLS="")


def run(*command, cwd=None):
    if not shutil.which(command[0]):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {command[0]}")
    subprocess.run(command, cwd=cwd, check=True)


def record(directory, *command):
    directory.mkdir(parents=True, exist_ok=True)
    options = ["--quiet", "--no-buildid-cache", "--no-bpf-event", "-e", "cpu-clock", "-k", "mono", "-F", "2000", "-g"]
    run("perf", "record", *options, "-o", "perf.data", "--", *command, cwd=directory)


@pytest.fixture(scope="session")
def stackmend(tmp_path_factory):
    binary = tmp_path_factory.mktemp("bin") / "stackmend"
    run("go", "build", "-o", binary, "./cmd/stackmend", cwd=REPO)
    return binary


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    """A directory with recordings/, symbols/ and chain.yaml, moved away from where it was recorded."""
    made = tmp_path_factory.mktemp("made")
    recordings = made / "recordings"

    (made / "symbols").mkdir()
    program = made / "symbols" / "graph"
    run("gcc", "-O2", "-g", "-fno-omit-frame-pointer", "-pthread", "-o", program, REPO / "testdata/programs/graph.c")
    record(recordings / "native", program, "0.2")

    script = "function hotSpot(n) { return n < 2 ? n : hotSpot(n - 1) + hotSpot(n - 2) }; hotSpot(35)"
    record(recordings / "node", "node", "--perf-prof", "--no-logfile-per-isolate", "-e", script)
    (recordings / "node" / "v8.log").unlink(missing_ok=True)

    lines = (REPO / "cli/demo.jsonl").read_text().splitlines(keepends=True)
    (recordings / "vm").mkdir()
    for host in range(10):
        (recordings / "vm" / f"host {host},a=b.jsonl").write_text("".join(lines[: len(lines) - 30 * host]))
    (recordings / "vm" / "damaged.data").write_bytes(b"PERFILE2" + b"\xff" * 200)

    (made / "chain.yaml").write_text("labels: {fleet: test}\n")
    return made.rename(made.with_name("fleet"))


@pytest.fixture(scope="session")
def spark():
    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", False)
    with builder.config("spark.sql.shuffle.partitions", 1).getOrCreate() as session:
        yield session
