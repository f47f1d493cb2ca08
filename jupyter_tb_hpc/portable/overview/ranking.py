"""Which tag to rank trainings by, which way is better, and which training is the best."""

from __future__ import annotations

import re
from collections import Counter

from ..logtree.names import in_natural_order
from .model import Goal, Ranking, Trainings

HELD_OUT = r"(?!.*train(ing)?$)(?=.*(?<![a-z])(val|valid|validation|eval|dev)(?![a-z]))"
# The first that some tag fits is the one that people most likely rank by.
LIKELY_TAGS = [
    re.compile(pattern, re.I)
    for pattern in (
        HELD_OUT + ".*loss",
        HELD_OUT + ".*(acc|reward|return|score|error|f1|auc|iou)",
        "(?=.*test).*(loss|acc)",
        ".*(reward|_rew_|return)",
        ".*loss",
        ".*acc",
        "",
    )
]
WORDS_OF_GOAL: dict[Goal, re.Pattern[str]] = {
    "min": re.compile(
        r".*loss.*|err|errors?|r?mse|mae|mape|nll|perplexity|ppl|bp[bcd]|wer|cer|[fk]id|cost"
        r"|regret|lpips"
    ),
    "max": re.compile(
        r".*accuracy.*|acc|rew|rewards?|returns?|score|f|au(ro)?c|m?iou|m?ap|dice|bleu|rouge"
        r"|precision|recall|psnr|ssim|success"
    ),
}


def ranking_of(
    trainings: Trainings, tag: str | None = None, goal: Goal | None = None
) -> Ranking | None:
    """Rank by each training's best value. What is not given is chosen. None if there is no tag."""
    tag = starting_tag(trainings) if tag is None else tag
    if tag is None:
        return None
    goal = goal or likely_goal(trainings, tag)
    scores = {}
    for name in sorted(trainings, key=in_natural_order):
        if scalar := trainings[name].scalars.get(tag):
            best = scalar.figures.lowest if goal == "min" else scalar.figures.highest
            if best:
                scores[name] = best.value
    names = sorted(scores, key=scores.__getitem__, reverse=goal == "max")
    return Ranking(tag, goal, tuple(names))


def starting_tag(trainings: Trainings) -> str | None:
    """The tag that people most likely rank by. One that few trainings have is of no use."""
    counts = Counter(tag for training in trainings.values() for tag in training.scalars)
    most = max(counts.values(), default=0)
    common = [tag for tag, count in counts.items() if 2 * count >= most]
    common.sort(key=lambda tag: (tag.endswith(("step", "max", "min", "std")), len(tag), tag))
    return next((tag for likely in LIKELY_TAGS for tag in common if likely.match(tag)), None)


def words_of(tag: str) -> list[str]:
    spaced = re.sub(r"([a-z])([A-Z][a-z])", r"\1 \2", tag)
    return re.findall("[a-z]+", spaced.lower())


def likely_goal(trainings: Trainings, tag: str) -> Goal:
    """Whether low or high values of a tag are better.

    Its words decide. If they say nothing, or both as in `loss/dice`, it goes by where most curves
    head, and failing that by the last word that says something.
    """
    goals = [
        goal
        for word in words_of(tag)
        for goal, words in WORDS_OF_GOAL.items()
        if words.fullmatch(word)
    ]
    if len(set(goals)) == 1:
        return goals[0]
    rising = 0
    for training in trainings.values():
        spark = training.scalars[tag].spark["mean"] if tag in training.scalars else []
        if means := [mean for mean in spark if mean is not None]:
            rising += (means[-1] > means[0]) - (means[-1] < means[0])
    if rising:
        return "max" if rising > 0 else "min"
    return goals[-1] if goals else "max"
