"""Which tag to rank trainings by, which way is better, and which training is the best."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping

from ..logtree.libraries import PLACEHOLDERS
from ..logtree.names import in_natural_order
from .figures import kept_points
from .model import By, Criterion, Fates, Goal, Spread, Training, Trainings, remembered
from .tags import meaning_of, results_among, words_of

# The key that names a monitored tag, and the key beside it that says which way is better.
MONITORS = {"optimized_metric": "", "metric_for_best_model": "greater_is_better", "monitor": "mode"}
GOALS: dict[object, Goal] = {"min": "min", "max": "max", False: "min", True: "max"}


def usual_criterion(trainings: Trainings, tag: str) -> Criterion:
    """How a tag is ranked unless the user says otherwise."""
    # A reward is noisy, so its highest value is mostly luck.
    by: By = "final" if meaning_of(tag).is_reward else "best"
    return Criterion(tag, likely_goal(trainings, tag), by)


@remembered
def monitored_by(training: Training) -> list[tuple[str, Goal | None]]:
    """The tags that a training's configuration monitors, with the way that it calls better."""
    monitored: list[tuple[str, Goal | None]] = []
    for name, beside in MONITORS.items():
        keys = training.configuration.keys_ending(name)
        for key in sorted(keys, key=lambda key: ("sched" in key, "checkpoint" not in key)):
            words = words_of(str(training.hparams[key]))
            goal = GOALS.get(training.hparams.get(key.removesuffix(name) + beside))
            # Trainer leaves out `eval`, and Lightning may add `epoch`.
            for spelling in (words, ["eval", *words], [*words, "epoch"]):
                for tag in training.measured:
                    if words_of(tag) == spelling and not meaning_of(tag).is_bookkeeping:
                        monitored.append((tag, goal))
    for pattern in filter(None, (library.ranks_by for library in training.libraries)):
        monitored += [(tag, None) for tag in training.measured if re.fullmatch(pattern, tag)]
    return monitored


def ranked_tag(trainings: Trainings) -> str | None:
    """What the configurations monitor, or else the likeliest result, if most trainings have it."""
    counts = Counter(tag for training in trainings.values() for tag in training.measured)
    most = max((counts[tag] for tag in results_among(counts)), default=0)
    common = {tag for tag, count in counts.items() if 2 * count >= most}
    monitored = Counter(
        next((tag for tag, _ in monitored_by(training) if tag in common), None)
        for training in trainings.values()
    )
    likeliest = [tag for tag, _ in monitored.most_common() if tag] or results_among(common)
    return likeliest[0] if likeliest else None


def likely_goal(trainings: Trainings, tag: str) -> Goal:
    """Whether low or high values of a tag are better.

    The configurations decide, or else the tag's words. If those say nothing, or both as in
    `loss/dice`, it goes by where most curves head, and failing that by the last telling word.
    """
    configured = Counter(
        goal
        for training in trainings.values()
        for monitored, goal in monitored_by(training)
        if monitored == tag and goal
    )
    if configured:
        return configured.most_common(1)[0][0]
    goals = meaning_of(tag).goals
    if len(set(goals)) == 1:
        return goals[0]
    rising = 0
    for training in trainings.values():
        spark = training.measured[tag].spark["mean"] if tag in training.measured else []
        if means := [mean for mean in spark if mean is not None and mean != PLACEHOLDERS.get(tag)]:
            rising += (means[-1] > means[0]) - (means[-1] < means[0])
    if rising:
        return "max" if rising > 0 else "min"
    return goals[-1] if goals else "max"


def score_of(training: Training, criterion: Criterion) -> float | None:
    """The figure that a training is ranked by. None if it has no finite one."""
    whole = training.measured.get(criterion.tag)
    scalar = whole and whole.within(criterion.steps, is_counted=criterion.by == "final")
    if scalar is None:
        return None
    if criterion.by == "best" and criterion.tag in PLACEHOLDERS:
        values = kept_points(scalar.curve)[1].tolist()
        real = [v for v in values if v != PLACEHOLDERS[criterion.tag] and math.isfinite(v)]
        return (min if criterion.goal == "min" else max)(real, default=None)
    if criterion.by == "best":
        best = criterion.best_point(scalar.figures)
        return best.value if best else None
    score = scalar.final if criterion.by == "final" else scalar.figures.last.value
    return score if math.isfinite(score) and score != PLACEHOLDERS.get(criterion.tag) else None


def scores_of(trainings: Trainings, fates: Fates, criterion: Criterion) -> dict[str, float]:
    """By name, the best first. Trainings that diverged or failed come after all others."""
    scores = {}
    for name in sorted(trainings, key=in_natural_order):
        if (score := score_of(trainings[name], criterion)) is not None:
            scores[name] = score
    sign = criterion.sign
    names = sorted(scores, key=lambda name: (not fates[name].is_sound, sign * scores[name]))
    return {name: scores[name] for name in names}


def spread_of(names: Iterable[str], fates: Fates, scores: Mapping[str, float]) -> Spread:
    """Trainings that diverged or failed, or have no score, do not count."""
    sound = [scores[name] for name in names if name in scores and fates[name].is_sound]
    n = len(sound)
    if n < 2 or min(sound) == max(sound):
        return Spread(n, sound[0] if sound else None, 0.0 if n > 1 else None)
    # The `statistics` module works in fractions, which is too slow for a thousand settings.
    mean = math.fsum(score / n for score in sound)
    std = math.hypot(*(score - mean for score in sound)) / math.sqrt(n - 1)
    return Spread(n, mean, std)


def rank_of(spread: Spread, criterion: Criterion | None) -> tuple[bool, float]:
    """A key for sorting that puts the best mean first, and settings with none last."""
    sign = criterion.sign if criterion else 1
    return spread.mean is None, sign * (spread.mean or 0)
