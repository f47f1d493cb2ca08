"""A judgement as JSON: for the `runs` route, and for the table of Runs."""

from __future__ import annotations

import math
from collections.abc import Container, Sequence
from dataclasses import asdict, replace
from typing import Any, get_args

from ..events.export import fits
from .columns import differing_hparams
from .hparams import records
from .judging import Judgement
from .model import Goal, Training, Trainings
from .ranking import criterion_for, scores_of


def tags_in(trainings: Trainings) -> set[str]:
    return {tag for training in trainings.values() for tag in training.scalars}


def row_of(judgement: Judgement, name: str, tags: Container[str]) -> dict[str, Any]:
    """What the route and the table both say of a training, with the figures of `tags`."""
    training = judgement.trainings[name]
    fate = judgement.fates[name]
    scalars = training.scalars
    return {
        "name": name,
        "fate": fate.name,
        "guessed": fate.is_guess,
        "status": fate.status,
        "reason": " ".join([fate.reason, *training.resumes]),
        "notes": judgement.notes_on(name),
        "step": training.step,
        "last_write": training.last_write,
        "scalars": {tag: scalars[tag].figures.as_json() for tag in scalars if tag in tags},
    }


def sources_of(training: Training) -> list[dict[str, Any]]:
    """The whole configuration, by where it came from. Each key is with the source that counts."""
    seen: set[str] = set()
    sources = []
    for source in training.configuration.sources:
        if values := {key: value for key, value in source.values.items() if key not in seen}:
            sources.append({"origin": source.origin, "values": values})
            seen.update(values)
    return sources


def document_of(judgement: Judgement, tag_globs: list[str], group_by: list[str]) -> dict[str, Any]:
    """The answer of the `runs` route."""
    criterion = judgement.criterion
    tags = {tag for tag in tags_in(judgement.trainings) if fits(tag, tag_globs)}
    rows = []
    for name, training in judgement.trainings.items():
        # Programs may know a record's key as it was logged, with slashes.
        logged = {key: v for run in training.runs for key, v in records.in_summaries(run).items()}
        rows.append(
            {
                **row_of(judgement, name, tags),
                "score": judgement.scores.get(name),
                "hparams": {**logged, **training.hparams},
                "sources": [source["origin"] for source in sources_of(training)],
            }
        )
    return {
        "rank": criterion and criterion.tag,
        "goal": criterion and criterion.goal,
        "by": criterion and criterion.by,
        "best": next(iter(judgement.scores), None),
        "differing": judgement.columns,
        "settings": [asdict(setting) for setting in judgement.settings(group_by)],
        "runs": rows,
    }


def table_of(
    judgement: Judgement, tags: Sequence[str] | None, names: Sequence[str] | None = None
) -> dict[str, Any]:
    """The `ITable` of labextension/src/runs/data.ts. With no `tags` that exist, it picks one.

    None stands for all tags, and for all names. Fates go by all trainings in any case.
    """
    trainings = judgement.trainings
    columns = judgement.columns
    if names is not None:
        trainings = {name: trainings[name] for name in names if name in trainings}
        columns = differing_hparams(trainings)
    all_tags = tags_in(trainings)
    result = judgement.criterion.tag if judgement.criterion else None
    chosen = [tag for tag in tags or () if tag in all_tags]
    is_unranked = not chosen and result not in all_tags
    chosen = chosen or (sorted(all_tags)[:1] if is_unranked else [str(result)])
    wanted = all_tags if tags is None else set(chosen)
    setting_of = {name: each.name for each in judgement.settings() for name in each.runs}
    rows = {}
    for name, training in trainings.items():
        row = rows[name] = row_of(judgement, name, wanted)
        row["hparams"] = {key: training.hparams[key] for key in columns if key in training.hparams}
        row["setting"] = setting_of[name]
        row["sparks"] = {tag: training.scalars[tag].spark for tag in row["scalars"]}
        row["ranks"] = {tag: {} for tag in row["scalars"]}
    criteria = [criterion_for(trainings, tag) for tag in sorted(wanted)]
    for criterion in filter(None, criteria):
        # Both ways, so that the page can turn the order round, in a snapshot too.
        for goal in get_args(Goal):
            scores = scores_of(trainings, judgement.fates, replace(criterion, goal=goal))
            for place, (name, score) in enumerate(scores.items()):
                rows[name]["ranks"][criterion.tag][goal] = {"place": place, "score": score}
    until = min((fate.holds_until for fate in judgement.fates.values()), default=math.inf)
    return {
        "now": judgement.now,
        "holds_for": None if until == math.inf else until - judgement.now,
        "tags": sorted(all_tags),
        "chosen": chosen,
        "is_unranked": is_unranked,
        "criteria": {each.tag: {"goal": each.goal, "by": each.by} for each in criteria if each},
        "hparams": columns,
        "runs": list(rows.values()),
    }
