"""Steps that go back: which run each point lands in."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_tb_hpc.portable.events.assembly import assemble
from jupyter_tb_hpc.portable.events.scan import records
from jupyter_tb_hpc.portable.events.values import BLOBS, SCALAR, Key
from jupyter_tb_hpc.portable.wire import Steps

from ..support.events import (
    START,
    append,
    curve,
    hyperparameters,
    image,
    many_scalars,
    opening,
    record,
    scalar,
)
from ..support.reference import drawn, exported, loaded, read_in_parts
from ..support.seeded import seeded


def write(folder, *files, purge_step=None):
    """Each file maps tags to steps. Its number is its values, and comes with a later time."""
    for number, tags in enumerate(files):
        time = START + 100 * number
        data = opening(time, purge_step if number else None)
        data += b"".join(curve(steps, t, lambda _, n=number: n, time) for t, steps in tags.items())
        append(folder, data, f"events.out.tfevents.{number + 9}")  # so .10 sorts before .9
    return folder


def at(steps, value):
    return [(step, value) for step in steps]


def facts(logs):
    (assembly,) = logs.assemblies()
    return assembly.superseded, assembly.attempts, assembly.writers


@pytest.mark.parametrize("steps", [[0] * 100, [*range(20)] * 5, [100, 300, 200, 700, 400]])
def test_one_file_shows_every_point_as_it_was_logged(tmp_path, steps):
    logs = loaded(write(tmp_path, {"loss": steps}))
    assert drawn(logs) == at(steps, 0) and facts(logs) == (0, 0, 0)


def test_a_lone_step_in_a_later_file_is_placed_by_its_step_and_replaces_nothing(tmp_path):
    logs = loaded(write(tmp_path, {"loss": [0, 19, 39]}, {"loss": [0]}, {"loss": [20, 20]}))
    assert drawn(logs) == [(0, 0), (0, 1), (19, 0), (20, 2), (20, 2), (39, 0)]
    assert logs.runs()["."].curves[Key("loss", "scalars", SCALAR)].top()[::2] == (39, 0)


def test_a_resumed_job_gives_one_curve_and_the_rest_on_request(tmp_path):
    first = {"loss": range(150), "val": [80, 120, 140], "hp": [0, 50, 99], "epoch": [0, 1, 2]}
    later = {"loss": range(100, 120), "val": [120, 140], "hp": [0, 119], "epoch": [2, 3]}
    logs = loaded(write(tmp_path, first, later))
    assert drawn(logs) == at(range(100), 0) + at(range(100, 120), 1)
    assert drawn(logs, tag="val") == [(80, 0), (120, 1), (140, 1)]
    assert drawn(logs, tag="epoch") == at([0, 1], 0) + at([2, 3], 1)
    assert drawn(logs, tag="hp") == [(0, 0), (0, 1), (50, 0), (99, 0), (119, 1)]
    assert list(logs.runs()) == ["."] and facts(logs) == (53, 0, 0)
    assert drawn(logs, ". (superseded)") == at(range(100, 150), 0)


@pytest.mark.parametrize("count", [100, 10_000])
def test_half_is_a_resume_and_more_is_a_new_attempt(tmp_path, count):
    for first, expected in ((count // 2, (count // 2, 0, 0)), (count // 2 - 1, (0, 1, 0))):
        append(tmp_path / str(first), many_scalars(np.arange(count), {"loss": np.ones(count)}))
        later = curve([first, first + 1], wall_time=START + count)
        append(tmp_path / str(first), later, "events.out.tfevents.2")
        assert facts(loaded(tmp_path / str(first))) == expected


def test_a_fresh_start_keeps_each_earlier_attempt_whole(tmp_path):
    full = {"loss": range(200), "val": [150, 199]}
    logs = loaded(write(tmp_path, full, full, {"loss": range(3), "val": [250, 299]}))
    assert sorted(logs.runs()) == [".", ". (attempt 1)", ". (attempt 2)"]
    assert drawn(logs) == at(range(3), 2) and drawn(logs, tag="val") == at([250, 299], 2)
    assert drawn(logs, ". (attempt 1)") == at(range(200), 0) and facts(logs) == (0, 2, 0)


def test_whether_a_tag_begins_again_is_not_judged_by_another_tags_steps(tmp_path):
    def job(name, start, steps):
        """`epoch` is first logged at step 800, and `session` counts from 50 in each job."""
        events = [scalar("loss", step, name, wall_time=start + step) for step in steps]
        for count, step in enumerate(steps[::100]):
            events.append(scalar("session", 50 + count, name, wall_time=start + step))
            events += [scalar("epoch", step // 100, name, wall_time=start + step)] * (step >= 800)
        events.sort(key=lambda event: event.wall_time)
        append(tmp_path, b"".join(map(record, events)), f"tfevents.{name}")

    job(0, START, range(1000))
    job(1, START + 9000, range(700, 1100))
    logs = loaded(tmp_path)
    assert drawn(logs, tag="epoch") == at([8, 9, 10], 1)
    assert len(drawn(logs, tag="session")) == 14 and facts(logs) == (302, 0, 0)


def test_a_resume_is_one_run_even_if_a_counter_that_begins_again_has_most_points(tmp_path):
    first = {"loss": [49, 99], "epoch": [49, 99], "val_step": range(40)}
    later = {"loss": [149, 199], "epoch": [149, 199], "val_step": range(40)}
    logs = loaded(write(tmp_path, first, later))
    assert facts(logs) == (0, 0, 0) and len(drawn(logs)) == 4


def test_a_second_test_does_not_displace_the_main_curve(tmp_path):
    logs = loaded(write(tmp_path, {"loss": range(50)}, {"test": range(9)}, {"test": range(9)}))
    assert facts(logs) == (0, 0, 0) and drawn(logs, tag="test") == at(range(9), 1) + at(range(9), 2)


@pytest.mark.parametrize(
    ("rate", "steps", "attempts"), [(1, [0], 0), (5, [0], 1), (5, [], 1), (5, [50, 51], 0)]
)
def test_other_hyperparameters_are_another_attempt_unless_it_resumes(
    tmp_path, rate, steps, attempts
):
    write(tmp_path, {"loss": range(50)}, {"loss": steps})
    append(tmp_path, hyperparameters({"lr": 1}), "events.out.tfevents.9")
    append(tmp_path, hyperparameters({"lr": rate}, START + 100), "events.out.tfevents.10")
    assert facts(loaded(tmp_path)) == (0, attempts, 0)


def test_an_attempt_never_takes_the_name_of_a_folder(tmp_path):
    write(tmp_path / "a", {"loss": range(5)}, {"loss": range(5)})
    write(tmp_path / "a (attempt 1)", {"loss": [7]})
    logs = loaded(tmp_path)
    assert drawn(logs, "a (attempt 1)") == [(7, 0)] and len(logs.runs()) == 3


def test_a_purge_step_cuts_every_tag_and_every_kind_of_value(tmp_path):
    first = {"loss": range(100), "val": range(0, 100, 20)}
    write(tmp_path, first, {"loss": range(10, 18)}, purge_step=10)
    pictures = [image("img", step, b"png") for step in (0, 9, 10)]
    append(tmp_path, b"".join(map(record, pictures)), "events.out.tfevents.9")
    logs = loaded(tmp_path)
    assert drawn(logs) == at(range(10), 0) + at(range(10, 18), 1)
    assert drawn(logs, tag="val") == [(0, 0)] and facts(logs) == (94, 0, 0)
    assert logs.runs()["."].curves[Key("img", "images", BLOBS)].total == 2
    assert logs.assemblies()[0].superseded_others == 1


def test_ranks_that_resume_together_stay_apart_and_a_silent_one_cuts_nothing(tmp_path):
    for job, steps in enumerate([np.arange(60), np.arange(50, 90)]):
        for rank in range(3):
            time = START + 1000 * job + rank / 10
            data = opening(time, 50 if job else None)
            if rank < 2:
                data += many_scalars(steps, {"loss": steps * 0 + rank}, start=time)
            append(tmp_path, data, f"events.out.tfevents.{job}.{rank}")
    logs = loaded(tmp_path)
    assert drawn(logs) == at(range(90), 0) and drawn(logs, ". (writer 2)") == at(range(90), 1)
    assert facts(logs) == (20, 0, 1)


def test_without_purging_all_is_one_run(tmp_path):
    write(tmp_path, {"loss": range(9)}, {"loss": range(9)}, {"loss": [7, 8]}, purge_step=7)
    logs = loaded(tmp_path, purge=False)
    assert drawn(logs) == at(range(9), 0) + at(range(9), 1) + at([7, 8], 2)
    assert facts(logs) == (0, 0, 0)


def test_without_purging_no_result_is_credited_to_other_hyperparameters(tmp_path):
    write(tmp_path, {"loss": range(9)}, {"loss": range(9, 18)})
    append(tmp_path, hyperparameters({"lr": 1}), "events.out.tfevents.9")
    append(tmp_path, hyperparameters({"lr": 2}, START + 100), "events.out.tfevents.10")
    logs = loaded(tmp_path, purge=False)
    assert drawn(logs) == at(range(9, 18), 1)
    assert drawn(logs, ". (attempt 1)") == at(range(9), 0)


def test_values_that_do_not_say_what_they_are_go_on_from_those_that_did(tmp_path):
    events = [scalar("loss", step, step, "float_val") for step in range(6)]
    for event in events[1:]:
        event.summary.value[0].ClearField("metadata")
    for name, some in (("tfevents.1", events[:3]), ("tfevents.2", events[3:])):
        append(tmp_path, b"".join(map(record, some)), name)
    logs = loaded(tmp_path)
    assert drawn(logs) == [(step, step) for step in range(6)] and len(exported(logs.runs())) == 6


def test_cutting_a_long_file_reads_little_of_it_and_loses_no_spike_before_the_cut(
    tmp_path, monkeypatch
):
    values = np.zeros(200_000)
    values[[149_998, 150_001]] = 5, 9  # in one bucket
    size = len(data := many_scalars(np.arange(200_000), {"loss": values}))
    append(tmp_path, data)
    logs = loaded(tmp_path)
    read = []
    real = records.Reader.fill
    monkeypatch.setattr(records.Reader, "fill", lambda *a: read.append(real(*a)) or read[-1])
    append(
        tmp_path,
        curve([150_000, 150_001], "loss", lambda _: 0, START + 1e6),
        "events.out.tfevents.2",
    )
    logs.refresh()
    assert drawn(logs)[-4:] == [(149_998, 5), (149_999, 0), (150_000, 0), (150_001, 0)]
    assert facts(logs) == (50_000, 0, 0) and sum(read) < size / 50


stretches = st.tuples(
    st.sampled_from(["a", "b", "c"]),
    st.one_of(st.just(0), st.integers(0, 9000)),
    st.sampled_from([1, 2, 40, 3000, 9000]),
)
files = st.tuples(
    st.lists(stretches, max_size=3),
    st.one_of(st.none(), st.none(), st.integers(0, 9000)),  # the purge step
    st.sampled_from([0, 10**6, 10**6]),  # how long after the file before it began
    st.integers(3000, 300_000),  # the size of chunks
)


@seeded(40)
@given(st.lists(files, min_size=1, max_size=5), st.booleans(), st.integers(0, 9000))
def test_every_point_is_in_exactly_one_runs_export_or_is_counted_as_superseded(plan, purge, cut):
    logged = []
    summaries = []
    time = START
    with tempfile.TemporaryDirectory() as folder:
        for number, (written, purge_step, pause, chunk_size) in enumerate(plan):
            time += pause + 1
            parts = [opening(time, purge_step)]
            for tag, first, count in written:
                steps = np.arange(first, first + count)
                serials = np.arange(count) + len(logged)
                parts.append(many_scalars(steps, {tag: serials}, start=time))
                logged += [
                    (tag, *point) for point in zip(steps.tolist(), serials.tolist(), strict=True)
                ]
            summaries.append(read_in_parts(Path(folder, str(number)), parts, chunk_size).summary)
        assembly = assemble(summaries, purge)
        shown = exported(assembly.runs)
        hidden = exported(assembly.superseded_runs)
        assert sorted(point[1:] for point in shown + hidden) == sorted(logged)
        assert len(hidden) == assembly.superseded
        zoom = Steps(cut, cut + 999)
        assert exported(assembly.runs, zoom) == [
            p for p in shown if zoom.start <= p[2] <= zoom.stop
        ]
        for name, run in {**assembly.runs, **assembly.superseded_runs}.items():
            for key, series in run.curves.items():
                own = [p[2:] for p in shown + hidden if p[:2] == (name, key.tag)]
                assert series.total == len(own)
                for steps in (Steps(), zoom):
                    truth = Counter(p for p in own if steps.start <= p[0] <= steps.stop)
                    points = series.drawn(steps, 4000).points
                    chart = Counter(zip(points.step.tolist(), points.value.tolist(), strict=True))
                    assert chart == truth if truth.total() <= 4000 else chart <= truth
