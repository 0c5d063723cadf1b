import pytest

from stackmend_job import check_replaceable
from stackmend_plan import TASK_BYTES, Finder, Recording, balance
from stackmend_storage import Entry, JobError, Storage

FILES = [
    "a/1.data",
    "a/2.data",
    "a/jit-7.dump",
    "a/perf-7.map",
    "a/_SUCCESS",
    "a/.1.data.crc",
    "b/1.data",
    "odd/09:00.data",
    "odd/x[1] %20,y.data",
    "threads/perf.data/data",
    "threads/perf.data/data.0",
    "out/samples/stackmend-00000.parquet",
]


@pytest.fixture
def storage(spark, tmp_path):
    for name in FILES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "latest").symlink_to("b")
    return Storage(spark._jvm, spark._jsc.hadoopConfiguration())


@pytest.mark.parametrize(
    ("patterns", "found", "unreadable"),
    [
        pytest.param(["a/"], ["a/1.data", "a/2.data"], [], id="directory with side files and hidden ones"),
        pytest.param(["a/*"], ["a/1.data", "a/2.data"], [], id="glob over side files"),
        pytest.param(["{a,b}/1.*"], ["a/1.data", "b/1.data"], [], id="globs at two levels"),
        pytest.param(["a/../b/?.data"], ["a/../b/1.data"], [], id="spelling is kept"),
        pytest.param(["a/2.data", "a", "./a/*.data"], ["a/2.data", "a/1.data"], [], id="named three times"),
        pytest.param(["b", "latest"], ["b/1.data"], [], id="link to a directory"),
        pytest.param(["odd/*"], ["odd/09:00.data", "odd/x[1] %20,y.data"], [], id="odd names"),
        pytest.param(["odd/x[1] %20,y.data"], ["odd/x[1] %20,y.data"], [], id="name that looks like a glob"),
        pytest.param(["threads"], ["threads/perf.data"], [], id="perf record --threads"),
        pytest.param(["out"], [], [], id="the job's own results"),
        pytest.param(["c.data", "a/*.gz", "a/[", "b"], ["b/1.data"], ["c.data", "a/*.gz", "a/["], id="no match"),
    ],
)
def test_finding(storage, tmp_path, patterns, found, unreadable):
    finder = Finder(storage, ignored=[storage.qualify(f"{tmp_path}/out/samples")])
    for pattern in patterns:
        finder.add(f"{tmp_path}/{pattern}")
    assert [recording.source for recording in finder.recordings] == [f"{tmp_path}/{name}" for name in found]
    assert [entry["name"] for entry in finder.unreadable] == [f"{tmp_path}/{name}" for name in unreadable]


def test_odd_names_can_be_downloaded(storage, tmp_path):
    for entry in storage.children(f"{tmp_path}/odd"):
        storage.download(entry.uri, tmp_path / "copy")
        assert (tmp_path / "copy").read_text() == f"odd/{entry.name}"


def test_only_the_jobs_own_files_are_replaced(storage, tmp_path):
    check_replaceable(storage, f"{tmp_path}/out/samples")
    with pytest.raises(JobError, match="1.data is no result of this job"):
        check_replaceable(storage, f"{tmp_path}/b")


GIB = 1 << 30


@pytest.mark.parametrize(
    ("sizes", "least_tasks", "want"),
    [
        pytest.param([GIB // 8] * 4 + [GIB // 2], 2, [[GIB // 2], [GIB // 8] * 4], id="one large, many small"),
        pytest.param([1, 2], 100, [[2], [1]], id="more cores than recordings"),
        pytest.param([TASK_BYTES // 3] * 4, 1, [[TASK_BYTES // 3] * 2] * 2, id="too much for one task"),
        pytest.param([0] * 3000, 1, [[0] * 1500] * 2, id="too many for one command line"),
        pytest.param([], 2, [], id="nothing"),
    ],
)
def test_balance(sizes, least_tasks, want):
    tasks = balance([Recording("", Entry("", size, False)) for size in sizes], least_tasks)
    assert [[recording.entry.size for recording in task] for task in tasks] == want
