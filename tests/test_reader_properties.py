"""The array path against plain protobuf, and thinning against keeping everything."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from tensorboard.util.tensor_util import make_tensor_proto

from jupyter_tb_hpc.portable.events import scalars
from jupyter_tb_hpc.portable.events.records import PADDING, Chunk, split

from .support.events import (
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
from .support.reference import plain_scalars, read_in_parts, scalars_of

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
TAGS = [
    "a",
    "b",
    "loss",
    "lost",
    "nine long",
    "\u635f\u5931",
    "t" * 110,
    "u" * 300,
    "\t\0\0\0\0\0\0\0",
]
steps = st.one_of(st.integers(0, 300), st.integers(-(2**63), 2**63 - 1), st.integers(0, 2**57))
wall_times = st.one_of(st.just(START), st.floats())
single = st.builds(
    scalar, st.sampled_from(TAGS), steps, st.floats(width=32), st.sampled_from(FORMS), wall_times
)


@st.composite
def payloads(draw):
    event = draw(single)
    variant = draw(st.integers(0, 12))
    if variant == 0:
        event.summary.value.extend(draw(single).summary.value)
    elif variant == 1:
        event = image("picture", event.step, curve(range(draw(st.integers(0, 3)))))
    elif variant == 2:  # a second step after the summary, which protobuf lets win
        return event.SerializeToString() + b"\x10\x07"
    return event.SerializeToString()


def decoded(data):
    buffer = bytearray(data) + bytes(PADDING)
    bounds = split(buffer, len(data))
    return scalars.ScalarDecoder().decode(Chunk(buffer, bounds, bounds, -1))


@settings(seeded, max_examples=120)
@given(st.lists(payloads(), min_size=30, max_size=90), st.integers(1, 12_000), st.data())
def test_any_chunk_size_and_cut_point_give_what_protobuf_gives(tmp_path, events, chunk_size, data):
    records = [record(event) for event in events]
    whole = b"".join(records)
    cut = data.draw(st.integers(0, len(whole)))
    complete = sum(end <= cut for end in itertools.accumulate(map(len, records)))
    for parts, count in (([whole[:cut]], complete), ([whole[:cut], whole[cut:]], len(events))):
        run = read_in_parts(tmp_path / "events", parts, chunk_size, {"scalars": 0})
        expected = plain_scalars(events[:count])
        assert repr(sorted(scalars_of(run).items())) == repr(sorted(expected.items()))
        assert run.problems() == []


@pytest.mark.parametrize("form", FORMS)
def test_the_usual_forms_all_take_the_array_path(form):
    some = [0, 1, 127, 128, 2**14, 2**21, 2**40, 2**55]
    tags = {f"tag/{number}": np.arange(8) for number in range(100)}
    data = many_scalars(some, tags, form)
    plain = [scalar(t, s, i, form, START + s * 0.5) for i, s in enumerate(some) for t in tags]
    assert data == b"".join(map(record, plain))
    found = decoded(data)
    assert found.template.all()
    assert found.step.tolist() == [event.step for event in plain]


def test_equal_hashes_never_confuse_two_tags(monkeypatch):
    monkeypatch.setattr(scalars, "slots_of", lambda words: np.ones(len(words), np.int64))
    found = decoded(many_scalars(range(1, 30), {"a": range(29), "b": range(29)}))
    assert found.template.tolist() == [1, 0] * 29


spans = st.lists(st.tuples(st.integers(0, 20_000), st.integers(1, 15_000)), min_size=1, max_size=4)


@settings(seeded, max_examples=60)
@given(spans, st.sampled_from([5000, 70_000, 2**20]), st.booleans())
def test_thinning_keeps_the_landmarks_through_any_restarts(tmp_path, spans, chunk_size, at_once):
    random, parts, truth = np.random.default_rng(0), [], {}
    for first, count in spans:
        values = random.normal(size=count).astype("f4")
        values[random.random(count) < 1e-4] = np.inf
        parts.append(many_scalars(np.arange(first, first + count), {"loss": values}))
        truth = {step: value for step, value in truth.items() if step < first}
        truth |= dict(enumerate(values.tolist(), first))
    run = read_in_parts(
        tmp_path / "events", [b"".join(parts)] if at_once else parts, chunk_size, {}
    )
    held = {step: value for step, _, value in scalars_of(run)["loss"]}
    assert held.items() <= truth.items() and list(held) == sorted(held)
    assert held == truth if len(truth) <= 4000 else 1000 <= len(held) <= 2010
    finite = [step for step in truth if math.isfinite(truth[step])]
    landmarks = [min(truth), max(truth), *sorted(truth.keys() - finite)[:1]]
    landmarks += [pick(finite, key=truth.get) for pick in (min, max) if finite]
    assert set(landmarks) <= held.keys()


@st.composite
def large_events(draw):
    step, data = draw(st.integers(-3, 200)), curve(range(3)) * draw(st.sampled_from([0, 3, 200]))
    kind = draw(st.sampled_from(["old", "tensor", "histogram", "two", "scalar"]))
    if kind in ("histogram", "scalar"):
        return histogram("weights", abs(step)) if kind == "histogram" else scalar("loss", step, 1)
    event = image("old", step, data)
    if kind == "two":
        event.summary.value.extend(image("second", step, data).summary.value)
    elif kind == "tensor":
        value = event.summary.value[0]
        value.tag, value.metadata.plugin_data.plugin_name = "new", "images"
        value.tensor.CopyFrom(make_tensor_proto([b"8", b"8"] + [data] * draw(st.integers(1, 3))))
    return event


@settings(seeded, max_examples=60)
@given(st.lists(large_events(), min_size=20, max_size=60), st.integers(1, 60_000), st.data())
def test_skipping_the_bodies_of_large_events_changes_nothing(tmp_path, events, chunk_size, data):
    whole = b"".join(map(unchecked_record, events))
    cut = data.draw(st.integers(0, len(whole)))

    def positions(parts, chunk_size):
        found = read_in_parts(tmp_path / "events", parts, chunk_size, {}).contents.series
        return {tag: series.points(10**6).tolist() for tag, series in found.items()}

    # In one chunk no tag is known beforehand, so protobuf parses every large event.
    assert positions([whole[:cut], whole[cut:]], chunk_size) == positions([whole], len(whole))
