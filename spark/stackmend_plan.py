"""Finds the recordings and deals them out to tasks, on the driver."""

import fnmatch
import heapq
import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from py4j.protocol import Py4JJavaError

from stackmend_storage import Entry, Storage, reason

TASK_BYTES = 2 << 30  # a task's inputs lie on its executor's disk, all at once
FILE_OVERHEAD_BYTES = 1 << 20  # what a file costs beyond its size; this also bounds a command line
SIDE_FILES = ("jit-*.dump", "perf-*.map")

Json = dict[str, Any]


@dataclass(frozen=True)
class Recording:
    source: str  # as the user named it
    entry: Entry


def left_out(source: str, why: str) -> Json:
    """Return a report's entry for an input that could not be read."""
    return {"name": source, "samples": 0, "error": why}


class Finder:
    """Turns paths and globs into recordings, and takes each once however often it is named."""

    def __init__(self, storage: Storage, ignored: Iterable[str] = ()) -> None:
        self.recordings: list[Recording] = []
        self.unreadable: list[Json] = []
        self._storage = storage
        self._seen = {self._identity(uri) for uri in ignored}

    def add(self, pattern: str) -> None:
        try:
            matches = list(self._expand(pattern))
        except Py4JJavaError as error:
            self.unreadable.append(left_out(pattern, reason(error)))
            return
        if not matches:
            self.unreadable.append(left_out(pattern, "no such file or directory"))
        for source, entry in matches:
            self._visit(source, entry)

    def _expand(self, pattern: str, start: int = 0) -> Iterator[tuple[str, Entry]]:
        """Yield what a glob matches, spelled as the glob is. Up to start it is plain text."""
        if entry := self._storage.stat(pattern):
            yield pattern, entry
        elif wild := re.compile(r"[^/]*[*?\[{\\][^/]*").search(pattern, start):
            head, tail = pattern[: wild.start()], pattern[wild.end() :]
            directory = self._storage.stat(head or ".")
            for child in self._list(directory, wild[0]) if directory and directory.is_directory else []:
                if not tail:
                    yield head + child.name, child
                elif child.is_directory:
                    yield from self._expand(head + child.name + tail, len(head + child.name))

    def _list(self, directory: Entry, glob: str = "*") -> list[Entry]:
        """List a directory as Spark does, less the names that begin with a dot or an underscore."""
        children = self._storage.children(directory.uri, glob)
        return [child for child in children if child.name[0] not in "._" or child.name[0] == glob[0]]

    def _visit(self, source: str, entry: Entry) -> None:
        identity = self._identity(entry.uri)
        if identity in self._seen or any(fnmatch.fnmatchcase(entry.name, glob) for glob in SIDE_FILES):
            return
        self._seen.add(identity)
        if not entry.is_directory:
            self.recordings.append(Recording(source, entry))
            return
        try:
            children = self._list(entry)
        except Py4JJavaError as error:
            self.unreadable.append(left_out(source, reason(error)))
            return
        if {"data", "data.0"} <= {child.name for child in children}:  # from perf record --threads
            size = sum(child.size for child in children)
            self.recordings.append(Recording(source, Entry(entry.uri, size, True)))
            self._seen.update(self._identity(child.uri) for child in children)
            return
        for child in children:
            self._visit(f"{source.rstrip('/')}/{child.name}", child)

    @staticmethod
    def _identity(uri: str) -> str:
        return os.path.realpath(uri.removeprefix("file:")) if uri.startswith("file:") else uri


def balance(recordings: Sequence[Recording], least_tasks: int) -> list[list[Recording]]:
    """Deal the recordings out, largest first, each to the task that has least."""

    def cost(recording: Recording) -> int:
        return recording.entry.size + FILE_OVERHEAD_BYTES

    count = max(least_tasks, math.ceil(sum(map(cost, recordings)) / TASK_BYTES))
    tasks: list[list[Recording]] = [[] for _ in range(min(count, len(recordings)))]
    loads = [(0, number) for number in range(len(tasks))]
    for recording in sorted(recordings, key=cost, reverse=True):
        load, number = loads[0]
        tasks[number].append(recording)
        heapq.heapreplace(loads, (load + cost(recording), number))
    return tasks
