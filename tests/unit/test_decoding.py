"""The array path against plain protobuf."""

import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.util.tensor_util import make_tensor_proto

from jupyter_tb_hpc.portable.events.scan import heads, labeller, templates

from ..support.events import (
    FORMS,
    START,
    curve,
    histogram,
    image,
    many_scalars,
    record,
    scalar,
    unchecked_record,
)
from ..support.reference import kept, plain_scalars, read_in_parts, scalars_of
from ..support.seeded import seeded

TAGS = ["a", "b", "loss", "lost", "nine long", "\u635f\u5931", "\t\0\0\0\0\0\0\0"]
TAGS += ["t" * 110, "u" * 300, "v" * 1100]
steps = st.one_of(st.integers(0, 300), st.integers(-(2**63), 2**63 - 1), st.integers(0, 2**57))
wall_times = st.one_of(st.just(START), st.floats())
single = st.builds(
    scalar, st.sampled_from(TAGS), steps, st.floats(width=32), st.sampled_from(FORMS), wall_times
)


def tensor_scalar(tag, step, number):
    event = scalar(tag, step, 0, "keras")
    event.summary.value[0].tensor.CopyFrom(make_tensor_proto(number))
    return event


@st.composite
def payloads(draw):
    event = draw(single)
    variant = draw(st.integers(0, 12))
    if variant == 0:
        for other in draw(st.lists(single, min_size=1, max_size=3)):
            event.summary.value.extend(other.summary.value)
    elif variant == 1:
        event = image("picture", event.step, curve(range(draw(st.integers(0, 3)))))
    elif variant == 2:  # a second step after the summary, which protobuf lets win
        return event.SerializeToString() + b"\x10\x07"
    elif variant == 3:
        number = draw(st.one_of(st.floats().map(np.float64), st.integers(-99, 99)))
        event = tensor_scalar(event.summary.value[0].tag, event.step, number)
    return event.SerializeToString()


@seeded(20)
@given(st.lists(payloads(), min_size=30, max_size=70), st.integers(1, 12_000), st.data())
def test_any_chunk_size_and_cut_point_give_what_protobuf_gives(tmp_path, events, chunk_size, data):
    records = [record(event) for event in events]
    whole = b"".join(records)
    cut = data.draw(st.integers(0, len(whole)))
    complete = sum(end <= cut for end in itertools.accumulate(map(len, records)))
    for parts, count in (([whole[:cut]], complete), ([whole[:cut], whole[cut:]], len(events))):
        file = read_in_parts(tmp_path / "events", parts, chunk_size)
        assert repr(scalars_of(file)) == repr(plain_scalars(events[:count]))
        assert file.damage is None


def together(step):
    event = scalar("first", step, step)
    for number in range(20):
        event.summary.value.add(tag=f"other/{number}", simple_value=step)
    return event


SHAPES = {
    **{form: lambda step, form=form: scalar("loss", step, step, form) for form in FORMS},
    "float64": lambda step: tensor_scalar("loss", step, np.float64(step / 3)),
    "long tag": lambda step: scalar("x" * 250, step, step),
    "several in an event": together,
    "text": lambda step: Event(
        wall_time=START, step=step, summary=text_pb("t", "x" * (step % 300))
    ),
    "histogram": lambda step: histogram("weights", step, 3 + step % 9),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_usual_shapes_need_protobuf_only_at_first(tmp_path, monkeypatch, shape):
    parsed = []
    real = labeller.label_and_number
    monkeypatch.setattr(labeller, "label_and_number", lambda v: parsed.append(v) or real(v))
    some = [*range(300), 2**14, 2**21, 2**40, 2**55]
    data = b"".join(unchecked_record(SHAPES[shape](step)) for step in some)
    series = read_in_parts(tmp_path / "events", [data], 2**20).summary.series.values()
    assert {tuple(each.points.step.tolist()) for each in series} == {tuple(some)}
    assert len(parsed) <= 4 * len(series)


@pytest.mark.parametrize("form", FORMS)
def test_the_quick_writer_of_these_tests_agrees_with_tensorboards(form):
    some = [0, 1, 127, 128, 2**14, 2**40]
    tags = {"a": range(6), "b": range(6)}
    plain = [scalar(t, s, i, form, START + s * 0.5) for i, s in enumerate(some) for t in tags]
    assert many_scalars(some, tags, form) == b"".join(map(record, plain))


def test_equal_hashes_never_confuse_two_tags(tmp_path, monkeypatch):
    monkeypatch.setattr(labeller, "TEMPLATES", templates.Templates())
    monkeypatch.setattr(templates, "slots_of", lambda words: np.ones(len(words), np.int64))
    data = many_scalars(range(1, 30), {"a": [1] * 29, "b": [2] * 29})
    points = scalars_of(read_in_parts(tmp_path / "events", [data], 2**20))
    assert {tag: [p[2] for p in points[tag]] for tag in points} == {"a": [1] * 29, "b": [2] * 29}


@st.composite
def large_events(draw):
    step = draw(st.integers(-3, 200))
    data = curve(range(3)) * draw(st.sampled_from([0, 3, 200]))
    kind = draw(st.sampled_from(["old", "tensor", "histogram", "two", "scalar"]))
    if kind in ("histogram", "scalar"):
        return histogram("weights", abs(step)) if kind == "histogram" else scalar("loss", step, 1)
    event = image("old", step, data)
    if kind == "two":
        event.summary.value.extend(image("second", step, data).summary.value)
    elif kind == "tensor":
        value = event.summary.value[0]
        value.tag = "new"
        value.metadata.plugin_data.plugin_name = "images"
        value.tensor.CopyFrom(make_tensor_proto([b"8", b"8"] + [data] * draw(st.integers(1, 3))))
    return event


@seeded(20)
@given(st.lists(large_events(), min_size=20, max_size=50), st.integers(1, 60_000), st.data())
def test_skipping_the_bodies_of_large_events_changes_nothing(tmp_path, events, chunk_size, data):
    whole = b"".join(map(unchecked_record, events))
    cut = data.draw(st.integers(0, len(whole)))
    skimmed = kept(read_in_parts(tmp_path / "events", [whole[:cut], whole[cut:]], chunk_size))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(heads.Heads, "learn", lambda *_: None)
        assert skimmed == kept(read_in_parts(tmp_path / "events", [whole], len(whole)))


@pytest.mark.parametrize("size", [100, 512, 4096])
@pytest.mark.parametrize("start", range(4000, 4044, 3))
def test_zeros_with_records_after_them_are_damage_until_they_are_filled(tmp_path, start, size):
    path = tmp_path / "tfevents"
    data = many_scalars(range(1000), {"loss": range(1000)})
    file = read_in_parts(path, [data[:start] + bytes(size) + data[start + size :]], 2**20)
    assert "is damaged at byte" in file.damage
    path.write_bytes(data)
    file.refresh()
    assert file.damage is None and [p[2] for p in scalars_of(file)["loss"]] == list(range(1000))


def test_a_huge_record_is_never_held_whole(tmp_path):
    data = curve([1]) + unchecked_record(image("huge", 1, bytes(2**25))) + curve([2])
    tracemalloc.start()
    try:
        file = read_in_parts(tmp_path / "events", [data], 2**20)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert {key.tag: s.total for key, s in file.summary.series.items()} == {"loss": 2, "huge": 1}
    assert peak < 2**23
