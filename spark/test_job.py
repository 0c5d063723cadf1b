"""Runs the job on a cluster of two executors, and compares it with one run of the binary."""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq
import pytest

HERE = Path(__file__).parent

# The job sees the files through a mount table, as it would HDFS or S3: only Hadoop's client,
# with the driver's settings, can reach them.
FLEET, OUTPUT = "viewfs://test/fleet", "viewfs://test/results/out"


def submit(fleet, results, binary, *arguments):
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.executor.memory": "512m",
        "spark.hadoop.fs.viewfs.mounttable.test.link./fleet": fleet.as_uri(),
        "spark.hadoop.fs.viewfs.mounttable.test.link./results": results.as_uri(),
    }
    command = ["spark-submit", "--master=local-cluster[2,1,512]"]
    command += [f"--conf={key}={value}" for key, value in settings.items()]
    command += [HERE / "stackmend_job.py", "--stackmend", binary, "--output", OUTPUT, *arguments]
    return subprocess.run(
        command, cwd=results, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600
    )


def process_fleet(fleet, results, binary, *arguments):
    settings = [f"--config={FLEET}/chain.yaml", f"--debug-dir={FLEET}/symbols"]
    done = submit(fleet, results, binary, *settings, *arguments, f"{FLEET}/recordings/n*/*", f"{FLEET}/recordings")
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def alone(stackmend, fleet, tmp_path_factory):
    """The directory with what the binary makes of the fleet by itself."""
    out = tmp_path_factory.mktemp("alone")
    outputs = ["-o", out / "samples.parquet", "-o", out / "merged.pb.gz", "--report", out / "report.json"]
    settings = ["--keep-going", "--config=chain.yaml", "--debug-dir=symbols"]
    assert subprocess.run([stackmend, "process", *settings, *outputs, "recordings"], cwd=fleet).returncode == 1
    return out


@pytest.fixture(scope="module")
def results(stackmend, fleet, tmp_path_factory):
    """The directory that holds out/, after a first run with enough tasks for two levels of merging."""
    results = tmp_path_factory.mktemp("results")
    process_fleet(fleet, results, stackmend, "--tasks=13")
    return results


def weights(parquet):
    total = Counter()
    for row in pq.read_table(parquet, columns=["source", "stack_id", "weight"]).to_pylist():
        total[row["source"].removeprefix(f"{FLEET}/"), row["stack_id"]] += row["weight"]
    return total


def top(profile):
    command = ["go", "tool", "pprof", "-top", "-nodefraction=0", "-symbolize=none", "-unit=ns", profile]
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return table[table.index("flat%") :]


def assert_same(out, alone):
    assert weights(out / "samples") == weights(alone / "samples.parquet")
    assert top(out / "merged.pb.gz") == top(alone / "merged.pb.gz")
    reports = [json.loads((directory / "report.json").read_text()) for directory in (out, alone)]
    ours, theirs = ({event["name"]: event for event in report["events"]} for report in reports)
    assert ours == theirs


def test_results_equal_those_of_the_binary_alone(results, alone):
    assert_same(results / "out", alone)


def test_side_files_debug_files_and_configuration_reach_the_executors(results):
    rows = pq.read_table(results / "out/samples").to_pylist()
    assert any("hotSpot" in row["leaf"] for row in rows if row["source"] == f"{FLEET}/recordings/node/perf.data")
    assert any((frame["file"] or "").endswith("graph.c") for row in rows for frame in row["frames"])
    assert all(("fleet", "test") in row["labels"] for row in rows)


def test_damaged_recording_is_listed_with_its_reason(results, alone):
    inputs = json.loads((results / "out/report.json").read_text())["inputs"]
    [failed] = [entry for entry in inputs if "error" in entry]
    assert failed["name"] == f"{FLEET}/recordings/vm/damaged.data"
    [want] = [entry for entry in json.loads((alone / "report.json").read_text())["inputs"] if "error" in entry]
    assert f"recordings/vm/damaged.data: {failed['error']}" == want["error"]
    assert len(inputs) == 13


def test_documented_query(results, alone, spark):
    [query] = re.findall(r"```sql\n(.*?);\n```", (HERE / "../docs/spark.md").read_text(), re.DOTALL)
    hottest = spark.sql(re.sub("`.*`", f"`{results}/out/samples`", query)).first()
    by_leaf = pq.read_table(alone / "samples.parquet").group_by("leaf").aggregate([("weight", "sum")])
    want = max(by_leaf.to_pylist(), key=lambda row: row["weight_sum"])
    assert (hottest.leaf, hottest.cpu_seconds) == (want["leaf"], pytest.approx(want["weight_sum"] / 1e9))


# Stands in for the binary. Its first `process` freezes the executor that it runs under, and kills
# it once the attempt has uploaded its results and cleared its scratch directory. Spark never hears
# of those files.
SABOTEUR = """#!/bin/sh
if [ "$1" = process ] && mkdir {marker} 2>/dev/null; then
    executor=$$
    until grep -qa CoarseGrainedExecutorBackend /proc/$executor/cmdline; do
        executor=$(awk '/^PPid/ {{print $2}}' /proc/$executor/status)
        [ "$executor" -gt 1 ] || exit 1
    done
    kill -STOP $executor
    (while [ -d "$PWD" ]; do sleep 0.1; done; kill -KILL $executor) </dev/null >/dev/null 2>&1 &
fi
exec {binary} "$@"
"""


def test_rerun_with_a_killed_executor_counts_nothing_twice(stackmend, fleet, results, alone, tmp_path):
    saboteur = tmp_path / "saboteur"
    saboteur.write_text(SABOTEUR.format(marker=tmp_path / "struck", binary=stackmend))
    log = process_fleet(fleet, results, saboteur, "--tasks=3")
    assert "ExecutorLostFailure" in log
    assert_same(results / "out", alone)
    assert sorted(path.name for path in (results / "out").glob("[!.]*")) == ["merged.pb.gz", "report.json", "samples"]


def test_mistake_in_the_configuration_keeps_the_earlier_results(stackmend, fleet, results, alone, tmp_path):
    (tmp_path / "typo.yaml").write_text("visitors: [symbolise]\n")
    done = submit(fleet, results, stackmend, "--config", tmp_path / "typo.yaml", f"{FLEET}/recordings/native")
    assert done.returncode == 1
    assert 'did you mean "symbolize"' in done.stdout
    assert "Traceback" not in done.stdout
    assert_same(results / "out", alone)
