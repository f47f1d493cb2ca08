"""The quick ways through long files, each against the plain way: patterns, tables and packing."""

import math
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.util.tensor_util import make_tensor_proto

from jupyter_tb_hpc.portable.events import builder, logset
from jupyter_tb_hpc.portable.events.points import Points, packed, positions, unpacked
from jupyter_tb_hpc.portable.events.scan import decoder, labeller
from jupyter_tb_hpc.portable.events.series import EXACT_POINTS, Series, reduced
from jupyter_tb_hpc.portable.events.summary import EventFile

from ..support.events import (
    FORMS,
    START,
    append,
    image,
    many_scalars,
    opening,
    record,
    scalar,
    unchecked_record,
)
from ..support.reference import kept, loaded, plain_scalars, read_in_parts, scalars_of
from ..support.seeded import seeded

TAGS = ("loss", "lost", "a longer tag")


def one_round(step, form):
    """The events of one step of a training loop."""
    events = [
        scalar(tag, step, step / 7 + number, form if form in FORMS else "keras", START + step / 3)
        for number, tag in enumerate(TAGS)
    ]
    if form == "double":
        events[1].summary.value[0].tensor.CopyFrom(make_tensor_proto(np.float64(step / 7)))
    if form == "together":
        events[0].summary.value.extend(events.pop().summary.value)
    return events


BREAKS = {
    "a validation": lambda events: events.append(scalar("val", events[0].step, 1)),
    "a picture": lambda events: events.append(image("picture", events[0].step, b"png")),
    "a missing point": lambda events: events.pop(),
    "two tags swapped": lambda events: events.reverse(),
    "a tag of the same length": lambda events: setattr(events[0].summary.value[0], "tag", "lose"),
    "a step that goes back": lambda events: setattr(events[0], "step", events[0].step - 9),
    "a negative step": lambda events: setattr(events[1], "step", -1),
    "no valid time": lambda events: setattr(events[1], "wall_time", math.nan),
}


@st.composite
def training_loops(draw):
    """Its steps may come to need one more byte."""
    form = draw(st.sampled_from([*FORMS, "double", "together"]))
    first = draw(st.sampled_from([0, 2**14 - 150, 2**28 - 150, 2**49 - 150, 2**56 - 150]))
    rounds = [one_round(step, form) for step in range(first, first + 300)]
    breaks = st.dictionaries(st.integers(0, 299), st.sampled_from(list(BREAKS)), max_size=4)
    for place, name in draw(breaks).items():
        BREAKS[name](rounds[place])
    return [event.SerializeToString() for events in rounds for event in events]


@seeded(40)
@given(training_loops(), st.integers(1000, 9000), st.floats(0, 1))
def test_a_loop_that_breaks_its_pattern_gives_what_protobuf_gives(tmp_path, events, size, share):
    whole = b"".join(map(record, events))
    cut = int(share * len(whole))
    file = read_in_parts(tmp_path / "events", [whole[:cut], whole[cut:]], size)
    assert scalars_of(file) == plain_scalars(events)
    assert file.damage is None


PATTERN = many_scalars(range(200, 600), dict.fromkeys(TAGS, range(400)))


@seeded(40)
@given(st.integers(0, 40_000), st.binary(min_size=1, max_size=60), st.booleans())
def test_damage_inside_a_pattern_is_judged_as_anywhere_else(tmp_path, at, stray, is_inserted):
    data = PATTERN[:at] + stray + PATTERN[at + (0 if is_inserted else len(stray)) :]
    quick = read_in_parts(tmp_path / "events", [data], 4096)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoder, "pattern_ending", lambda *_: None)
        plain = read_in_parts(tmp_path / "events", [data], 4096)
    assert kept(quick) == kept(plain)
    assert (quick.damage, quick.summary.malformed) == (plain.damage, plain.summary.malformed)


def test_a_long_file_may_begin_with_a_large_graph(tmp_path):
    graph = unchecked_record(Event(wall_time=START, graph_def=bytes(100_000)))
    data = opening(START) + graph + many_scalars(range(3000), {"loss": range(3000)})
    assert len(scalars_of(read_in_parts(tmp_path / "events", [data], 2**20))["loss"]) == 3000


@pytest.mark.parametrize("form", [*FORMS, "double", "together"])
def test_little_of_a_regular_loop_is_decoded_record_by_record(tmp_path, monkeypatch, form):
    counts = []
    real = labeller.layout_of
    monkeypatch.setattr(labeller, "layout_of", lambda c: counts.append(len(c.bounds)) or real(c))
    events = [event for step in range(200, 2700) for event in one_round(step, form)]
    file = read_in_parts(tmp_path / "events", [b"".join(map(unchecked_record, events))], 2**14)
    assert [series.total for series in file.summary.series.values()] == [2500] * len(TAGS)
    assert sum(counts) < len(events) / 10


@seeded(10)
@given(st.lists(st.integers(1, 20_000), min_size=2, max_size=4), st.integers(1, 30_000))
def test_series_that_are_thinned_together_keep_what_each_would_alone(tmp_path, lengths, pending):
    random = np.random.default_rng(pending)
    data = b""
    expected = {}
    for number, length in enumerate(lengths):
        steps = np.arange(200, 200 + length // 2 + 1)
        values = np.where(random.random(len(steps)) < 0.01, np.nan, random.random(len(steps)))
        records = many_scalars(steps, {f"tag{number}": values})
        # Every other series goes back, and ends below its highest step.
        repeated = len(steps) // 2 * (number % 2)
        size = len(records) // len(steps)
        order = np.concatenate([np.arange(len(steps)), np.arange(repeated)])
        offsets = len(data) + size * np.arange(len(order))
        columns = steps[order], START + steps[order] / 2, values[order].astype("f4"), offsets
        points = Points(positions(0, len(order)), *columns)
        series = Series(None, len(order), 1, not repeated, 200, steps[-1], points)
        expected[f"tag{number}"] = reduced(series, EXACT_POINTS)
        data += records + records[: size * repeated]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(builder, "FEWEST_PENDING", pending)
        found = read_in_parts(tmp_path / "events", [data], 2**16).summary.series
    assert len(found) == len(expected)
    for key, series in found.items():
        assert series[1:-1] == expected[key.tag][1:-1]
        for column, plain in zip(series.points, expected[key.tag].points, strict=True):
            np.testing.assert_array_equal(column, plain)


@seeded(100)
@given(st.sampled_from(["u2", "u4", "i4", "i8", "f8"]), st.integers(0, 64), st.integers(0, 99))
def test_a_packed_column_gives_back_every_bit(dtype, gap_bits, seed):
    random = np.random.default_rng(seed)
    gaps = random.integers(0, 2**gap_bits, 50, np.uint64)
    bits = (random.integers(0, 2**64, 1, np.uint64) + gaps.cumsum()).view(np.int64)
    column = bits.view("f8") if dtype == "f8" else bits.astype(dtype)
    again = unpacked(packed(column))
    assert (again.dtype, again.tobytes()) == (column.dtype, column.tobytes())


@pytest.mark.parametrize(
    ("allowed", "reading", "expected"),
    [(2, {}, 2), (1, {}, 1), (64, {}, 4), (64, {"threads": 3}, 3), (64, {"cores": 1}, 1)],
)
def test_as_many_long_files_are_read_at_once_as_there_are_cores_to_use(
    tmp_path, monkeypatch, allowed, reading, expected
):
    monkeypatch.setattr(logset, "allowed_cores", lambda: allowed)
    monkeypatch.setattr(logset, "BULK", 0)
    data = many_scalars(range(7000), {"loss": range(7000)})
    for number in range(12):
        append(tmp_path / str(number), data)
    together = threading.Barrier(expected, timeout=30)
    busy = set()
    counts = []
    real = EventFile.refresh

    def refresh(file, *arguments):
        busy.add(file)
        together.wait()
        counts.append(len(busy))
        real(file, *arguments)
        busy.remove(file)

    monkeypatch.setattr(EventFile, "refresh", refresh)
    assert len(loaded(tmp_path, **reading).runs()) == 12
    assert max(counts) == expected


def test_a_table_widens_its_columns_and_keeps_what_they_held():
    narrow = (1, 2, 3.5, 0.5, 4)
    wide = (2**16, 2**31, 4.5, 0.1, 2**32)
    table = builder.Table()
    for row in (narrow, wide, narrow):
        table.append(builder.Rows(*(np.array([number]) for number in row)))
    table.keep(np.array([1, 0, 2]))
    assert list(zip(*(column.tolist() for column in table.rows), strict=True)) == [
        wide,
        narrow,
        narrow,
    ]
