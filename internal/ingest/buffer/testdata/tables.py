"""Writes clean.jsonl as Arrow tables with the types that other tools choose."""

import base64
import decimal
import json
import pathlib
import sys

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

SOURCE = pathlib.Path(__file__).with_name("clean.jsonl")
OUT = pathlib.Path(sys.argv[1])
RECORDS = [json.loads(line) for line in SOURCE.read_text().splitlines()]
LOADED = pyarrow.json.read_json(SOURCE)
ADDRESSES = ["start", "pc", "sp", "fp", "pc_marker"]
STRINGS = ["type", "name", "path", "event", *ADDRESSES]


def write(name, table=LOADED, new=pa.ipc.new_stream, rows=None, **options):
    with new(OUT / name, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=rows)


def replaced(**columns):
    return pa.table({name: LOADED[name] for name in LOADED.column_names} | columns)


def column(name, arrow_type, convert=lambda value: value):
    return pa.array([convert(r[name]) if name in r else None for r in RECORDS], arrow_type)


def numbers(arrow_type, list_type, convert):
    columns = {name: column(name, arrow_type, lambda text: convert(int(text, 16))) for name in ADDRESSES}
    callers = column("callers", list_type, lambda texts: [convert(int(text, 16)) for text in texts])
    return replaced(callers=callers, **columns)


def strings(arrow_type):
    return replaced(**{name: column(name, arrow_type) for name in STRINGS})


write("loaded")
write("file form", new=pa.ipc.new_file)
# Polars puts the schema into a file without its prefix, so only the footer leads to the batches.
whole = (OUT / "file form").read_bytes()
(OUT / "file form that holds no stream").write_bytes(whole[:8] + bytes(8) + whole[16:])
(OUT / "bad joined files").write_bytes(whole + whole)
write("a batch per row", rows=1)
write("zstd", compression="zstd")
write("lz4", compression="lz4")
write("columns reversed", LOADED.select(LOADED.column_names[::-1]))
write("large strings", strings(pa.large_string()))
write("string views", strings(pa.string_view()))
write("dictionaries", strings(pa.dictionary(pa.int8(), pa.string())))
write("run ends", replaced(type=pc.run_end_encode(LOADED["type"])))
for make in [pa.list_, pa.large_list, pa.list_view, pa.large_list_view]:
    write(f"uint64 in {make.__name__}", numbers(pa.uint64(), make(pa.uint64()), int))
write("fixed lists", numbers(pa.uint64(), pa.list_(pa.uint64(), 2), int))
write(
    "int64 that wraps",
    numbers(pa.int64(), pa.list_(pa.int64()), lambda n: n - (n >> 63 << 64)),
)
write("decimals", numbers(pa.decimal128(38), pa.list_(pa.decimal128(38)), decimal.Decimal))
write(
    "narrow",
    replaced(
        time=column("time", pa.uint16()),
        pid=column("pid", pa.int8()),
        size=column("size", pa.int32()),
    ),
)
write(
    "floats from pandas",
    replaced(time=column("time", pa.float64()), pid=column("pid", pa.float32())),
)
write(
    "times",
    replaced(
        time=column("time", pa.timestamp("ns")),
        period=column("period", pa.duration("ms"), lambda _: 1),
    ),
)
write("map", replaced(labels=column("labels", pa.map_(pa.string(), pa.string()))))
write(
    "binaries",
    replaced(
        stack=column("stack", pa.binary_view(), base64.b64decode),
        bytes=column("bytes", pa.binary(4), base64.b64decode),
        build_id=column("build_id", pa.large_binary(), bytes.fromhex),
    ),
)
union = pa.UnionArray.from_dense(pa.array([0] * 5, pa.int8()), pa.array(range(5), pa.int32()), [pa.array(range(5))])
write(
    "extra columns",
    replaced(
        lr=pa.nulls(5),
        _note=union,
        _day=pa.array(range(5), pa.date32()),
        _last=LOADED["type"],
    ),
)

types = pa.dictionary(pa.int32(), pa.string())
names = ["buffer", "code", "mapping", "sample"]
schema = LOADED.schema.set(LOADED.schema.get_field_index("type"), pa.field("type", types))
with pa.ipc.new_stream(OUT / "deltas", schema, options=pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True)) as stream:
    for row in range(5):
        kind = pa.DictionaryArray.from_arrays(pa.array([min(row, 3)], pa.int32()), names[: row + 1])
        stream.write_table(LOADED.slice(row, 1).set_column(schema.get_field_index("type"), "type", kind))

write("bad misspelled", LOADED.rename_columns({"pc_marker": "pcMarker"}))
write(
    "bad rounded",
    numbers(pa.uint64(), pa.list_(pa.float64()), lambda n: float(n) if n >> 60 else n),
)
write("bad untyped", LOADED.drop_columns("type"))
write("bad date", replaced(time=column("time", pa.date32())))
