"""A task on an executor: download, run the binary, upload."""

import json
import shutil
import subprocess
import sys
import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark import SparkFiles

from stackmend_plan import SIDE_FILES, Json, Recording, left_out
from stackmend_storage import Access, Entry, JobError, executor_storage, reason

KIT = "stackmend-kit"  # the archive with the binary, the configuration and the debug files
EXIT_USAGE = 2


@dataclass(frozen=True)
class Job:
    access: Access
    attempts: str  # the directory to upload to
    flags: list[str]


@dataclass
class Answer:
    """What an attempt tells the driver. Its files are None if it had nothing to write."""

    report: Json = field(default_factory=lambda: {"inputs": [], "events": []})
    samples: str | None = None
    profile: str | None = None


class Attempt:
    """One try at a task, in a scratch directory of its own."""

    def __init__(self, job: Job, scratch: Path) -> None:
        self._job = job
        self._scratch = scratch
        self._storage = executor_storage(job.access)
        self._unreadable: list[Json] = []
        (scratch / KIT).symlink_to(SparkFiles.get(KIT))
        (scratch / KIT / "stackmend").chmod(0o755)

    def process(self, recordings: list[Recording]) -> Answer:
        neighbours = defaultdict(list)
        for recording in recordings:
            neighbours[recording.entry.parent].append(recording)
        sources: dict[str, str] = {}
        for number, group in enumerate(neighbours.values()):
            sources |= self._fetch(group, f"in{number}")
        answer = self._convert(sources) if sources else Answer()
        answer.report["inputs"] += self._unreadable
        return answer

    def merge(self, profiles: list[str]) -> Answer:
        names = [f"{number}.pb.gz" for number in range(len(profiles))]
        for profile, name in zip(profiles, names, strict=True):
            self._storage.download(profile, self._scratch / name)
        self._run("merge", "--output=merged.pb.gz", *names)
        return Answer(profile=self._upload("merged.pb.gz"))

    def _fetch(self, group: list[Recording], directory: str) -> dict[str, str]:
        """Download recordings of one directory and their side files. Return the sources by local path."""
        sources = {
            f"{directory}/{number}": recording.source
            for number, recording in enumerate(group)
            if self._download(recording.source, recording.entry, f"{directory}/{number}")
        }
        parent = group[0].entry.parent
        try:
            side_files = self._storage.children(parent, "{" + ",".join(SIDE_FILES) + "}")
        except Py4JJavaError as error:
            self._unreadable.append(left_out(parent, f"cannot look for side files: {reason(error)}"))
            return sources
        wanted = set(json.loads(self._run("side-files", *sources))) if sources and side_files else set()
        for entry in side_files:
            if entry.name in wanted:
                self._download(entry.uri, entry, f"{directory}/{entry.name}")
        return sources

    def _download(self, source: str, entry: Entry, local: str) -> bool:
        try:
            self._storage.download(entry.uri, self._scratch / local)
        except Py4JJavaError as error:
            if shutil.disk_usage(self._scratch).free < entry.size:
                raise  # the file is not to blame, and Spark may find an executor with room
            self._unreadable.append(left_out(source, reason(error)))
            return False
        return True

    def _convert(self, sources: dict[str, str]) -> Answer:
        report = self._scratch / "report.json"
        try:
            self._run(
                "process",
                "--keep-going",
                "--quiet",
                "--report=report.json",
                "--output=samples.parquet",
                "--output=profile.pb.gz",
                *self._job.flags,
                *(f"--source-name={local}={source}" for local, source in sources.items()),
                *sources,
            )
        except RuntimeError:
            if not report.exists():  # with a report, it was only some inputs that failed
                raise
        answer = Answer(json.loads(report.read_bytes()))
        del answer.report["outputs"]
        failed = [entry for entry in answer.report["inputs"] if "error" in entry]
        for local, entry in zip(sources, answer.report["inputs"], strict=True):
            if "error" in entry:
                entry["error"] = entry["error"].removeprefix(f"{local}: ")
        if len(failed) < len(sources):
            answer.samples, answer.profile = self._upload("samples.parquet"), self._upload("profile.pb.gz")
        return answer

    def _run(self, *arguments: str) -> str:
        command = [str(self._scratch / KIT / "stackmend"), *arguments]
        done = subprocess.run(command, cwd=self._scratch, capture_output=True, encoding="utf-8", errors="replace")
        sys.stderr.write(done.stderr)
        crashed = "\ngoroutine " in done.stderr  # Go's runtime exits with the same status
        if done.returncode == EXIT_USAGE and not crashed:
            raise JobError(done.stderr.strip())
        if done.returncode:
            raise RuntimeError(f"stackmend {arguments[0]}: exit status {done.returncode}: {done.stderr}")
        return done.stdout

    def _upload(self, name: str) -> str:
        uri = f"{self._job.attempts}/{uuid.uuid4()}-{name}"
        self._storage.upload(self._scratch / name, uri)
        return uri
