"""Files on any of Hadoop's file systems, for the driver and for the executors."""

from __future__ import annotations

import functools
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway
from py4j.protocol import Py4JJavaError
from pyspark import SparkFiles


class JobError(Exception):
    """A failure that a retry would not mend, in words for the user."""


@dataclass(frozen=True)
class Entry:
    """A file or directory, under its full URI."""

    uri: str
    size: int
    is_directory: bool

    @property
    def parent(self) -> str:
        return self.uri.rpartition("/")[0] + "/"

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]


class Storage:
    """Hadoop's file systems, by way of a JVM. Files are streamed, and never pass through Python."""

    def __init__(self, jvm: Any, configuration: Any) -> None:
        hadoop = jvm.org.apache.hadoop.fs
        self._path, self._file, self._glob_filter = hadoop.Path, jvm.java.io.File, hadoop.GlobFilter
        self._copy = hadoop.FileUtil.copy
        self._configuration = configuration
        # The layer above the raw one writes .crc files, and fails on a colon in a name.
        self._local = hadoop.FileSystem.getLocal(configuration).getRawFileSystem()

    def _locate(self, uri: str) -> tuple[Any, Any]:
        path = self._path(uri)
        system = path.getFileSystem(self._configuration)
        return self._local if system.getUri().getScheme() == "file" else system, path

    def qualify(self, uri: str) -> str:
        system, path = self._locate(uri)
        return str(system.makeQualified(path).toString())

    def stat(self, uri: str) -> Entry | None:
        system, path = self._locate(uri)
        if not system.exists(path):
            return None
        status = system.getFileStatus(path)
        return Entry(self.qualify(uri), status.getLen(), status.isDirectory())

    def children(self, uri: str, glob: str = "*") -> list[Entry]:
        system, path = self._locate(uri)
        entries = [
            Entry(status.getPath().toString(), status.getLen(), status.isDirectory())
            for status in system.listStatus(path, self._glob_filter(glob))
        ]
        return sorted(entries, key=lambda entry: entry.uri)

    def download(self, uri: str, local: Path) -> None:
        """Copy a file, or a directory with all that is in it."""
        local.parent.mkdir(parents=True, exist_ok=True)
        self._copy(*self._locate(uri), self._file(str(local)), False, self._configuration)

    def upload(self, local: Path, uri: str) -> None:
        self._copy(self._file(str(local)), *self._locate(uri), False, self._configuration)

    def make_directory(self, uri: str) -> None:
        system, path = self._locate(uri)
        if not system.mkdirs(path):
            raise JobError(f"cannot create {uri}")

    def rename(self, uri: str, new_uri: str) -> None:
        system, path = self._locate(uri)
        if not system.rename(path, self._path(new_uri)):
            raise JobError(f"cannot rename {uri} to {new_uri}")

    def delete(self, uri: str) -> None:
        system, path = self._locate(uri)
        if not system.delete(path, True) and system.exists(path):
            raise JobError(f"cannot delete {uri}")


@dataclass(frozen=True)
class Access:
    """What it takes to reach the file systems as the driver does."""

    configuration: bytes
    credentials: bytes
    class_path: str

    @staticmethod
    def of(spark: Any) -> Access:
        hadoop = spark._jvm.org.apache.hadoop

        def serialize(writable: Any) -> bytes:
            buffer = spark._jvm.java.io.ByteArrayOutputStream()
            writable.write(spark._jvm.java.io.DataOutputStream(buffer))
            return bytes(buffer.toByteArray())

        return Access(
            serialize(spark._jsc.hadoopConfiguration()),
            serialize(hadoop.security.UserGroupInformation.getCurrentUser().getCredentials()),
            spark.getConf().get("spark.executor.extraClassPath", ""),
        )


@functools.cache
def executor_storage(access: Access) -> Storage:
    """Start a JVM that lasts as long as this Python worker, which cannot call into its executor's."""
    jars = next(Path(entry).parent for entry in sys.path if Path(entry).match("spark-core*.jar"))
    class_path = [
        access.class_path,
        f"{jars}/*",
        f"{SparkFiles.getRootDirectory()}/*",  # --jars and --packages
        os.environ.get("CLASSPATH"),
        os.environ.get("SPARK_DIST_CLASSPATH"),
    ]
    port, token = launch_gateway(
        java_path=None,  # from JAVA_HOME
        jarpath=str(next(jars.glob("py4j*.jar"))),
        classpath=os.pathsep.join(filter(None, class_path)),
        javaopts=["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"],
        redirect_stderr=sys.stderr,
        enable_auth=True,
        die_on_exit=True,
    )
    jvm = JavaGateway(gateway_parameters=GatewayParameters(port=port, auth_token=token)).jvm
    hadoop = jvm.org.apache.hadoop

    def deserialize(writable: Any, data: bytes) -> Any:
        writable.readFields(jvm.java.io.DataInputStream(jvm.java.io.ByteArrayInputStream(data)))
        return writable

    configuration = deserialize(hadoop.conf.Configuration(False), access.configuration)
    users = hadoop.security.UserGroupInformation
    users.setConfiguration(configuration)
    users.getCurrentUser().addCredentials(deserialize(hadoop.security.Credentials(), access.credentials))
    return Storage(jvm, configuration)


def reason(error: Py4JJavaError) -> str:
    return str(error.java_exception.toString()).partition("\n")[0]
