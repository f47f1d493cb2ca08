"""Values, files and names that are not as PyTorch writes them on a local disk."""

import os
import struct

import numpy as np
import pytest
from tensorboard.compat.proto import types_pb2
from tensorboard.compat.proto.event_pb2 import Event

from jupyter_tb_hpc import read_scalars
from jupyter_tb_hpc.launch.remedies import explain
from jupyter_tb_hpc.portable.events.scan import labeller
from jupyter_tb_hpc.portable.events.scan.outline import varint
from jupyter_tb_hpc.portable.logtree.files import origin_of

from ..support.events import START, append, curve, image, many_scalars, record, scalar
from ..support.reference import drawn, exported, loaded, read_in_parts, scalars_of

LINE = b"Epoch 3: loss = 0.25\n"


def values_in(logs):
    assert [(step, value) for *_, step, value in exported(logs.runs())] == drawn(logs)
    return [value for _, value in drawn(logs)]


def bare(step, shape=()):
    event = scalar("loss", step, step, "float_val")
    event.summary.value[0].ClearField("metadata")
    for size in shape:
        event.summary.value[0].tensor.tensor_shape.dim.add(size=size)
    return event


@pytest.mark.parametrize("where", ["together", "appended", "in the next file"])
@pytest.mark.parametrize("has_number", [True, False])
def test_only_the_first_value_need_say_that_it_is_a_scalar(tmp_path, has_number, where):
    first = bare(0, [1])
    first.summary.value[0].metadata.plugin_data.plugin_name = "scalars"
    if not has_number:
        first.summary.value[0].ClearField("tensor")
    append(tmp_path, record(first))
    logs = loaded(tmp_path)
    name = "events.out.tfevents.2" if where == "in the next file" else "events.out.tfevents.1"
    append(tmp_path, b"".join(record(bare(step, [1])) for step in range(1, 10)), name)
    logs = loaded(tmp_path) if where == "together" else logs
    logs.refresh()
    assert values_in(logs) == list(range(0 if has_number else 1, 10))
    assert [warning[:15] for warning in logs.warnings] == (not has_number) * ["1 of the values"]


@pytest.mark.parametrize(
    ("fields", "number"),
    [
        ({"dtype": types_pb2.DT_BFLOAT16, "half_val": [0xBFC0]}, -1.5),
        ({"dtype": types_pb2.DT_BFLOAT16, "tensor_content": b"\xc0\x3f"}, 1.5),
        ({"dtype": types_pb2.DT_UINT32, "uint32_val": [2**32 - 1]}, 2**32 - 1),
        ({"dtype": types_pb2.DT_UINT64, "tensor_content": struct.pack("<Q", 2**63)}, 2**63),
    ],
)
def test_other_types_of_number(tmp_path, fields, number):
    event = scalar("loss", 1, 0, "keras")
    tensor = event.summary.value[0].tensor
    tensor.CopyFrom(type(tensor)(**fields))
    append(tmp_path, record(event))
    assert values_in(loaded(tmp_path)) == [number]


@pytest.mark.parametrize("into", range(len(curve([50]))))
def test_a_line_of_text_costs_at_most_the_record_that_it_lands_in(tmp_path, into):
    data = curve(range(101))
    at = len(curve(range(50))) + into
    path = append(tmp_path, data[:at] + LINE + data[at:])
    logs = loaded(tmp_path)
    expected = [step for step in range(101) if step != 50 or not into]
    assert values_in(logs) == expected and "is damaged at byte" in logs.warnings[0]
    grown = read_in_parts(path, [data[:at], LINE, data[at:]], 100)
    assert [step for step, *_ in scalars_of(grown)["loss"]] == expected and grown.damage


def test_records_after_a_torn_one_are_not_hidden_silently(tmp_path):
    torn = record(image("picture", 1, bytes(200_000)))[:4096]
    append(tmp_path, curve(range(9)) + torn + curve(range(9, 99)))
    assert "is damaged at byte" in loaded(tmp_path).warnings[0]


def test_new_damage_never_makes_an_export_short(tmp_path):
    path = append(tmp_path, many_scalars(np.arange(5000), {"loss": np.arange(5000)}))
    logs = loaded(tmp_path)
    with open(path, "r+b") as file:
        file.seek(90_000)
        file.write(9 * LINE)
    with pytest.raises(Exception, match="tfevents"):
        exported(logs.runs())


@pytest.mark.parametrize("count", [1000, 20_000])
def test_a_read_ends_where_the_open_file_ends(tmp_path, monkeypatch, count):
    path = append(tmp_path, curve(range(501)))
    board = loaded(tmp_path)
    real = os.stat
    old = real(path)
    monkeypatch.setattr(os, "stat", lambda p, **more: old if p == str(path) else real(p, **more))
    append(tmp_path, many_scalars(np.arange(501, count), {"loss": np.arange(501, count)}))
    assert len(read_scalars(tmp_path)) == count
    board.refresh(is_thorough=True)
    assert len(exported(board.runs())) == count
    board.refresh()
    assert len(exported(board.runs())) == count


def as_julia_writes(step):
    value = b"\x3a\x04loss" + scalar("loss", step, step).summary.value[0].SerializeToString()
    summary = b"\x0a" + varint(len(value)) + value
    start = Event(wall_time=START, step=step).SerializeToString()
    return record(start + b"\x2a" + varint(len(summary)) + summary)


def test_fields_in_another_order_need_protobuf_only_at_first(tmp_path, monkeypatch):
    parsed = []
    real = labeller.label_and_number
    monkeypatch.setattr(labeller, "label_and_number", lambda v: parsed.append(v) or real(v))
    append(tmp_path, b"".join(map(as_julia_writes, range(300))))
    assert values_in(loaded(tmp_path)) == list(range(300)) and len(parsed) <= 4


@pytest.mark.parametrize(
    ("ending", "seconds", "host"),
    [
        ("1798200000.cn7.site.org.42.0", 1798200000, "cn7.site.org"),
        ("1798200000.3f2a.42.0.v2", 1798200000, "3f2a"),
        ("1798200000.cn7", 1798200000, "cn7"),
        ("1798200000.25.cn7", 1798200000.25, "cn7"),
        ("1.79820000025e9.cn7", 1798200000.25, "cn7"),
        ("1798200000.v2", 1798200000, None),
        ("1", None, None),
    ],
)
def test_a_files_name_gives_its_time_and_host(ending, seconds, host):
    assert origin_of(f"events.out.tfevents.{ending}") == (seconds, host)


def test_a_tensorboard_that_is_too_old_for_numpy_gets_its_remedy():
    output = "AttributeError: `np.string_` was removed in the NumPy 2.0 release. Use `np.bytes_`."
    assert "pip install --upgrade tensorboard" in explain("exited with status 1", output)
