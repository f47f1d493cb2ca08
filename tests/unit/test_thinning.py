"""What a chart gets of a long curve."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_tb_hpc.portable.events import builder
from jupyter_tb_hpc.portable.wire import Steps

from ..support.events import append, many_scalars
from ..support.reference import drawn, kept, loaded, read_in_parts
from ..support.seeded import seeded

STEPS = np.arange(100_000)
RANDOM = np.random.default_rng(0)
SPIKES = RANDOM.choice(len(STEPS), 30, replace=False)
IS_SPIKE = np.isin(STEPS, SPIKES)
FALLING = 10 * np.exp(-STEPS / 20_000) + RANDOM.normal(0, 0.02, len(STEPS))
CURVES = {
    "alternating": STEPS % 2,
    "every fourth": STEPS % 4 == 0,
    "sawtooth": STEPS % 64,
    "heavy tail": RANDOM.lognormal(0, 1, len(STEPS)),
    "spikes on noise": RANDOM.normal(size=len(STEPS)) + 12 * IS_SPIKE,
    "dips on noise": RANDOM.normal(size=len(STEPS)) - 12 * IS_SPIKE,
    "spikes on a line": 1.0 * IS_SPIKE,
    "spikes on a falling curve": FALLING + 0.5 * IS_SPIKE,
    "spikes on a curve that exploded once": FALLING + IS_SPIKE + 1e12 * (STEPS == 70_007),
    "spikes on many magnitudes": 10.0 ** (3 - STEPS / 6000) * (1 + 99 * IS_SPIKE),
    "rare successes": RANDOM.random(len(STEPS)) < 0.008,
    "burst": FALLING + (abs(STEPS - 45_000) < 2000) * (STEPS % 131 == 0),
    "lone infinities": np.where(IS_SPIKE, np.inf, FALLING),
    "unstable": FALLING + 2 * ((STEPS >= 60_000) & (STEPS < 60_050)),
    "diverged": np.where(STEPS < 54_321, FALLING, np.nan),
}


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    append(folder, many_scalars(STEPS, CURVES))
    return loaded(folder)


def shown(logs, tag, **options):
    steps, values = map(np.array, zip(*drawn(logs, tag=tag, **options), strict=True))
    np.testing.assert_array_equal(values, CURVES[tag].astype("f4")[steps])  # none is invented
    assert (np.diff(steps) > 0).all()
    return steps, values


@pytest.mark.parametrize("tag", ["alternating", "every fourth", "sawtooth", "rare successes"])
def test_a_periodic_or_sparse_curve_keeps_its_mean(logs, tag):
    truth = CURVES[tag].astype(float)
    assert abs(shown(logs, tag)[1].mean() - truth.mean()) < 0.05 * np.ptp(truth)


def test_noise_with_a_heavy_tail_keeps_its_mean(logs):
    assert shown(logs, "heavy tail")[1].mean() == pytest.approx(CURVES["heavy tail"].mean(), 0.25)


@pytest.mark.parametrize("tag", [tag for tag in CURVES if " on " in tag or "lone" in tag])
def test_every_spike_and_dip_is_kept(logs, tag):
    steps, _ = shown(logs, tag)
    assert set(SPIKES) <= set(steps) and 1000 <= len(steps) <= 4000


def test_a_crowd_of_spikes_is_still_seen(logs):
    steps, values = shown(logs, "burst")
    assert (values > FALLING[steps] + 0.5).sum() >= 2


@pytest.mark.parametrize("at_most", [4000, 400, 20])
def test_the_ends_the_extremes_and_the_first_nan_are_always_kept(logs, at_most):
    steps, _ = shown(logs, "diverged", at_most=at_most)
    finite = CURVES["diverged"][:54_321].astype("f4")
    assert {0, 99_999, 54_321, finite.argmin(), finite.argmax()} <= set(steps)
    assert len(steps) <= at_most


def test_an_instability_is_seen_at_once_and_can_be_zoomed_to_its_steps(logs):
    for steps in (Steps(), Steps(30_000, 90_000), Steps(stop=90_000)):
        seen, _ = shown(logs, "unstable", steps=steps)
        assert ((seen >= 60_000) & (seen < 60_050)).any() and len(seen) >= 1000
        assert (seen[0], seen[-1]) == (max(0, steps.start), min(99_999, steps.stop))
    seen, _ = shown(logs, "unstable", steps=Steps(58_000, 61_999))
    assert seen.tolist() == list(range(58_000, 62_000))
    assert drawn(logs, tag="unstable", steps=Steps(200_000, 300_000)) == []


@seeded(12)
@given(st.integers(3990, 30_000), st.lists(st.floats(0, 1), max_size=4), st.booleans(), st.data())
def test_what_is_kept_does_not_depend_on_how_the_file_was_read(tmp_path, count, cuts, twice, data):
    values = np.random.default_rng(count).normal(size=count).round(1)
    values[::997] = np.nan
    whole = many_scalars(np.arange(count), {"a": values, "b": -values}) * (1 + twice)
    ends = [0, *sorted(int(cut * len(whole)) for cut in cuts), len(whole)]
    parts = [whole[start:end] for start, end in itertools.pairwise(ends)]
    at_once = kept(read_in_parts(tmp_path / "events", [whole], 2**22))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(builder, "FEWEST_PENDING", data.draw(st.integers(1, 9000)))
        size = data.draw(st.integers(20_000, 200_000))
        assert kept(read_in_parts(tmp_path / "events", parts, size)) == at_once
