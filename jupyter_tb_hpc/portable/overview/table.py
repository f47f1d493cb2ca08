"""The trainings as JSON: for the `runs` route, and for the table of Runs."""

from __future__ import annotations

import math
from collections.abc import Container, Sequence
from typing import Any, get_args

from ..events.export import fits
from .model import Goal, Training, Trainings, Verdict
from .ranking import likely_goal, ranking_of, starting_tag
from .status import verdicts_on


def tags_in(trainings: Trainings) -> set[str]:
    return {tag for training in trainings.values() for tag in training.scalars}


def differing_hparams(trainings: Trainings) -> list[str]:
    """Trainings with none at all, such as one that died before it logged them, do not count."""
    sets = [training.hparams for training in trainings.values() if training.hparams]
    names = sorted({name for hparams in sets for name in hparams})
    return [name for name in names if len({repr(hparams.get(name)) for hparams in sets}) > 1]


def row_of(name: str, training: Training, verdict: Verdict, tags: Container[str]) -> dict[str, Any]:
    """The `Run` of docs/openapi.yaml, with the figures of `tags`."""
    scalars = training.scalars
    return {
        "name": name,
        "status": verdict.status,
        "reason": verdict.reason,
        "step": training.step,
        "last_write": training.last_write,
        "hparams": training.hparams,
        "scalars": {tag: scalars[tag].figures.as_json() for tag in scalars if tag in tags},
    }


def document_of(
    trainings: Trainings, now: float, tag_globs: list[str], rank: str | None, goal: Goal | None
) -> dict[str, Any]:
    """The answer of the `runs` route."""
    verdicts = verdicts_on(trainings, now)
    ranking = ranking_of(trainings, rank, goal)
    tags = {tag for tag in tags_in(trainings) if fits(tag, tag_globs)}
    return {
        "rank": ranking and ranking.tag,
        "goal": ranking and ranking.goal,
        "best": ranking and ranking.best,
        "runs": [row_of(name, each, verdicts[name], tags) for name, each in trainings.items()],
    }


def table_of(
    trainings: Trainings, tags: Sequence[str] | None, now: float, names: Sequence[str] | None = None
) -> dict[str, Any]:
    """The `ITable` of labextension/src/runs/data.ts. With no `tags` that exist, it picks one.

    None stands for all tags, and for all names. Statuses go by all trainings in any case.
    """
    verdicts = verdicts_on(trainings, now)
    if names is not None:
        trainings = {name: trainings[name] for name in names if name in trainings}
    all_tags = tags_in(trainings)
    chosen = [tag for tag in tags or () if tag in all_tags]
    if not chosen and (first := starting_tag(trainings)) is not None:
        chosen = [first]
    wanted = all_tags if tags is None else set(chosen)
    hparams = differing_hparams(trainings)
    rows = {}
    for name, training in trainings.items():
        row = rows[name] = row_of(name, training, verdicts[name], wanted)
        row["hparams"] = {key: training.hparams[key] for key in hparams if key in training.hparams}
        row["sparks"] = {tag: training.scalars[tag].spark for tag in row["scalars"]}
        row["places"] = {tag: {} for tag in row["scalars"]}
    # Both ways, so that the page can turn the order round, in a snapshot too.
    for tag in wanted:
        for goal in get_args(Goal):
            ranking = ranking_of(trainings, tag, goal)
            for place, name in enumerate(ranking.names if ranking else ()):
                rows[name]["places"][tag][goal] = place
    until = min((verdict.holds_until for verdict in verdicts.values()), default=math.inf)
    return {
        "now": now,
        "holds_for": None if until == math.inf else until - now,
        "tags": sorted(all_tags),
        "chosen": chosen,
        "goals": {tag: likely_goal(trainings, tag) for tag in sorted(wanted)},
        "hparams": hparams,
        "runs": list(rows.values()),
    }
