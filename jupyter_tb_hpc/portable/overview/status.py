"""How each training stands, and why we say so."""

from __future__ import annotations

import math
import posixpath
from collections import defaultdict

from ..logtree.trainings import LIVE_SECONDS
from .figures import in_json
from .model import Training, Trainings, Verdict

WELL_SHORT = 0.8  # of the step that its siblings usually reach
MISSED_WRITES = 3  # a training that logs once an hour has not ended after ten minutes


def non_finite_reason(training: Training) -> str:
    """Name the tag that broke first, of those that stayed broken if there are any."""
    breaks = [
        (math.isfinite(figures.last.value), figures.first_non_finite, tag)
        for tag, figures in training.non_finite.items()
        if figures.first_non_finite
    ]
    has_recovered, first, tag = min(breaks, key=lambda each: (each[0], each[1].step))
    reason = f"{tag} was {in_json(first.value)} at step {first.step:,}"
    if has_recovered:
        reason += ", but its last value is finite"
    return f"{reason}." + (f" {len(breaks)} tags have such values." if len(breaks) > 1 else "")


def families(trainings: Trainings) -> dict[str, str]:
    """For each name, the nearest folder above that holds another training's folder too."""
    counts: dict[str, int] = defaultdict(int)
    for folder in {training.folder for training in trainings.values()}:
        while folder != "/":
            folder = posixpath.dirname(folder)
            counts[folder] += 1
    found = {}
    for name, training in trainings.items():
        folder = posixpath.dirname(training.folder)
        while counts[folder] < 2 and folder != "/":
            folder = posixpath.dirname(folder)
        found[name] = folder
    return found


def typical_of(family: list[Training], now: float) -> Training | None:
    """The one that got a median way. Those that have just begun must not lower the bar."""
    sound = sorted((t for t in family if t.scalars and not t.non_finite), key=lambda t: t.step or 0)
    quiet = [training for training in sound if now - training.last_write >= LIVE_SECONDS]
    medians = [among[len(among) // 2] for among in (sound, quiet) if among]
    return max(medians, key=lambda training: training.step or 0, default=None)


def falls_short(training: Training, typical: Training) -> bool:
    goal, shared = typical.step or 0, training.scalars.keys() & typical.scalars.keys()
    if (training.step or 0) >= WELL_SHORT * goal or (training.scalars and not shared):
        return False
    if training.step == 0 and len(shared) < len(training.scalars):
        return False  # a test of a checkpoint, which Lightning gives a folder of its own
    # With a larger batch the same epochs take fewer steps, but give as many validations.
    return not any(
        1 < typical.scalars[tag].curve.total == training.scalars[tag].curve.total
        and typical.scalars[tag].curve.highest_step >= WELL_SHORT * goal
        for tag in shared
    )


def usual_gap(training: Training) -> float:
    most = max((scalar.curve.total for scalar in training.scalars.values()), default=1)
    return (training.last_write - training.start_time) / most


def verdict_on(training: Training, typical: Training | None, now: float) -> Verdict:
    if training.non_finite:
        return Verdict("non-finite", non_finite_reason(training))
    if now < (quiet_at := training.last_write + LIVE_SECONDS):
        return Verdict("live", "It has logged in the last five minutes.", quiet_at)
    quiet = "It has logged nothing for over five minutes."
    if typical is None or not falls_short(training, typical):
        return Verdict("quiet", quiet)
    if now < (ended_at := training.last_write + MISSED_WRITES * usual_gap(training)):
        return Verdict("quiet", f"{quiet} It logs seldom, so it may still run.", ended_at)
    reached = "logged no scalar" if training.step is None else f"stopped at step {training.step:,}"
    return Verdict(
        "ended early", f"It {reached}. The runs beside it mostly reach {typical.step:,}."
    )


def verdicts_on(trainings: Trainings, now: float) -> dict[str, Verdict]:
    family_of, members = families(trainings), defaultdict(list)
    wanted = set(family_of.values())
    for training in trainings.values():
        folder = training.folder
        while folder != "/":
            if (folder := posixpath.dirname(folder)) in wanted:
                members[folder].append(training)
    typical = {folder: typical_of(family, now) for folder, family in members.items()}
    return {name: verdict_on(t, typical[family_of[name]], now) for name, t in trainings.items()}
