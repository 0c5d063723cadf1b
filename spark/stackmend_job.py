"""Process a fleet's recordings on Spark.

Writes OUTPUT/samples/ (Parquet), OUTPUT/merged.pb.gz and OUTPUT/report.json.
"""

# The job only moves files; the stackmend binary reads, repairs and merges them.
#
# Every attempt at a task uploads its results under names of its own, in a work directory. Spark
# hands the driver one answer for each task, and the driver publishes just the files that those
# answers name. So an attempt that was lost, or outrun by a speculative twin, counts for nothing.

import argparse
import fnmatch
import inspect
import json
import os
import sys
import tarfile
import tempfile
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from py4j.protocol import Py4JJavaError
from pyspark import SparkConf, SparkContext

from stackmend_plan import Finder, Json, balance
from stackmend_storage import Access, JobError, Storage
from stackmend_task import KIT, Answer, Attempt, Job

MERGE_FAN_IN = 8
RENAME_THREADS = 16  # on an object store a rename is a copy

SAMPLES, MERGED, REPORT, WORK = "samples", "merged.pb.gz", "report.json", "_stackmend-work"
PART = "stackmend-{}.parquet"

Task = TypeVar("Task")


def ship_kit(spark: SparkContext, storage: Storage, args: argparse.Namespace, scratch: Path) -> list[str]:
    """Send the binary, the configuration and the debug files to each executor. Return the binary's flags."""

    def include(path: str, name: str) -> str:
        uri = f"file:{os.path.abspath(path)}" if os.path.exists(path) else path
        storage.download(uri, scratch / KIT / name)
        return f"{KIT}/{name}"

    include(args.stackmend, "stackmend")
    flags = [f"--cores={spark.getConf().get('spark.task.cpus', '1')}"]
    if args.config:
        flags.append(f"--config={include(args.config, 'config/' + Path(args.config).name)}")
    for number, directory in enumerate(args.debug_dir):
        flags.append(f"--debug-dir={include(directory, f'debug{number}')}")
    with tarfile.open(scratch / "kit.tar", "w") as archive:
        for member in (scratch / KIT).iterdir():
            archive.add(member, member.name)
    spark.addArchive(f"{(scratch / 'kit.tar').as_uri()}#{KIT}")
    for module in (Finder, Storage, Attempt):
        spark.addPyFile(inspect.getfile(module))
    return flags


def run_tasks(
    spark: SparkContext, job: Job, work: Callable[[Attempt, Task], Answer], tasks: list[Task]
) -> list[Answer]:
    def attempt(task: Task) -> Answer | JobError:
        with tempfile.TemporaryDirectory(dir=os.environ["SPARK_LOCAL_DIRS"].split(",")[0]) as scratch:
            try:
                return work(Attempt(job, Path(scratch).resolve()), task)
            except JobError as error:
                return error  # raised, it would be retried and then buried in a stack trace

    answers = []
    for answer in spark.parallelize(tasks, len(tasks)).map(attempt).collect():
        if isinstance(answer, JobError):
            raise answer
        answers.append(answer)
    return answers


def merge_as_tree(spark: SparkContext, job: Job, answers: list[Answer]) -> str:
    while len(profiles := [answer.profile for answer in answers if answer.profile]) > 1:
        groups = [profiles[start : start + MERGE_FAN_IN] for start in range(0, len(profiles), MERGE_FAN_IN)]
        answers = run_tasks(spark, job, Attempt.merge, groups)
    return profiles[0]


def combine_reports(reports: list[Json], unreadable: list[Json]) -> Json:
    """List all inputs and sum the events. All else that a task reported stays with the task."""
    inputs = unreadable + [entry for report in reports for entry in report.pop("inputs")]
    events: dict[tuple[str, str], Json] = {}
    for event in (event for report in reports for event in report.pop("events")):
        known = events.setdefault((event["name"], event["unit"]), event)
        if known is not event:
            for key in event.keys() - {"name", "unit"}:
                known[key] = {measure: amount + event[key][measure] for measure, amount in known[key].items()}
    return {"inputs": sorted(inputs, key=lambda entry: entry["name"]), "events": [*events.values()], "tasks": reports}


def check_replaceable(storage: Storage, samples: str) -> None:
    for entry in storage.children(samples) if storage.stat(samples) else []:
        if not entry.name.startswith(".") and not fnmatch.fnmatchcase(entry.name, PART.format("*")):
            raise JobError(f"{entry.uri} is no result of this job, which would delete it; choose another --output")


def publish(storage: Storage, output: str, stage: str, parts: list[str], profile: str, report: Path) -> None:
    """Replace an earlier run's results. The report goes first and comes last, so it vouches for the rest."""
    storage.make_directory(f"{stage}/{SAMPLES}")
    targets = [f"{stage}/{SAMPLES}/{PART.format(f'{number:05}')}" for number in range(len(parts))]
    with ThreadPoolExecutor(RENAME_THREADS) as pool:
        list(pool.map(storage.rename, parts, targets))
    storage.rename(profile, f"{stage}/{MERGED}")
    storage.upload(report, f"{stage}/{REPORT}")

    for name in (REPORT, MERGED, SAMPLES):
        storage.delete(f"{output}/{name}")
    for name in (SAMPLES, MERGED, REPORT):
        storage.rename(f"{stage}/{name}", f"{output}/{name}")


def summarize(inputs: list[Json]) -> None:
    shown = 20
    failed = [entry for entry in inputs if "error" in entry]
    for entry in failed[:shown]:
        say(f"left out {entry['name']}: {entry['error']}")
    if len(failed) > shown:
        say(f"left out {len(failed) - shown} more")
    samples = sum(entry["samples"] for entry in inputs)
    say(f"read {samples:,} samples from {len(inputs) - len(failed):,} of {len(inputs):,} inputs")
    if len(failed) == len(inputs):
        raise JobError("found no recording that can be read, and wrote nothing")


def say(message: str) -> None:
    for line in message.split("\n"):
        print("stackmend_job:", "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line), file=sys.stderr)


def run(spark: Any, args: argparse.Namespace, scratch: Path) -> None:
    storage = Storage(spark._jvm, spark._jsc.hadoopConfiguration())
    output = storage.qualify(args.output).rstrip("/")
    check_replaceable(storage, f"{output}/{SAMPLES}")
    stage = f"{output}/{WORK}/{uuid.uuid4()}"
    job = Job(Access.of(spark), f"{stage}/attempts", ship_kit(spark, storage, args, scratch))

    finder = Finder(storage, ignored=[f"{output}/{name}" for name in (SAMPLES, MERGED, REPORT, WORK)])
    for pattern in args.inputs:
        finder.add(pattern)
    tasks = balance(finder.recordings, args.tasks or spark.defaultParallelism)

    storage.make_directory(job.attempts)
    try:
        answers = run_tasks(spark, job, Attempt.process, tasks) if tasks else []
        report = combine_reports([answer.report for answer in answers], finder.unreadable)
        summarize(report["inputs"])
        (scratch / REPORT).write_text(json.dumps(report, indent=2) + "\n")
        parts = [answer.samples for answer in answers if answer.samples]
        publish(storage, output, stage, parts, merge_as_tree(spark, job, answers), scratch / REPORT)
    finally:
        storage.delete(f"{output}/{WORK}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--stackmend", required=True, metavar="BINARY", help="the binary, built for the executors")
    add("--output", required=True, help="the directory for the results, which replace an earlier run's")
    add("--config", metavar="YAML", help="the chain and its settings")
    add("--debug-dir", action="append", default=[], metavar="DIR", help="debug files and binaries; repeatable")
    add("--tasks", type=int, metavar="N", help="make at least N tasks (default: Spark's default parallelism)")
    add("inputs", nargs="+", metavar="INPUT", help="a recording, a directory or a glob")
    args = parser.parse_args()
    if args.tasks is not None and args.tasks < 1:
        parser.error("--tasks must be at least 1")
    return args


def main() -> int:
    args = parse_arguments()
    conf = SparkConf().setIfMissing("spark.app.name", "stackmend")
    with tempfile.TemporaryDirectory() as scratch, SparkContext(conf=conf) as spark:
        try:
            run(spark, args, Path(scratch))
        except (JobError, Py4JJavaError) as error:
            say(str(error if isinstance(error, JobError) else error.java_exception.toString()))
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
