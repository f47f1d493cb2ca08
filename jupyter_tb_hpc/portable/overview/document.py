"""A judgement as the JSON of the `runs` route."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import asdict
from typing import Any

from ..events.export import fits
from .hparams import records
from .judging import Judgement
from .model import Criterion, Training
from .ranking import rank_of, spread_of


def sources_of(training: Training) -> list[dict[str, Any]]:
    """The whole configuration, by where it came from. Each key is with the source that counts."""
    seen: set[str] = set()
    sources = []
    for source in training.configuration.sources:
        if values := {key: value for key, value in source.values.items() if key not in seen}:
            sources.append({"origin": source.origin, "values": values})
            seen.update(values)
    return sources


def run_of(judgement: Judgement, name: str, tags: Container[str]) -> dict[str, Any]:
    """A `Run` of docs/openapi.yaml, with the figures of `tags` and as yet no score."""
    training = judgement.trainings[name]
    fate = judgement.fates[name]
    scalars = training.scalars
    # Programs may know a record's key as it was logged, with slashes.
    logged = {key: v for run in training.runs for key, v in records.in_summaries(run).items()}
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
        "hparams": {**logged, **training.hparams},
        "sources": [source["origin"] for source in sources_of(training)],
    }


def document_of(
    judgement: Judgement,
    criterion: Criterion | None,
    tag_globs: list[str],
    group_by: Sequence[str],
) -> dict[str, Any]:
    """The answer of the `runs` route."""
    tags = {tag for tag in judgement.tags if fits(tag, tag_globs)}
    scores = judgement.scores(criterion)
    sweep = judgement.sweep
    settings = [
        (setting, spread_of(setting.runs, judgement.fates, scores))
        for setting in sweep.settings(group_by)
    ]
    settings.sort(key=lambda pair: rank_of(pair[1], criterion))
    return {
        "rank": criterion and criterion.tag,
        "goal": criterion and criterion.goal,
        "by": criterion and criterion.by,
        "best": next(iter(scores), None),
        "differing": sweep.columns,
        "settings": [{**asdict(setting), **spread._asdict()} for setting, spread in settings],
        "runs": [
            {**run_of(judgement, name, tags), "score": scores.get(name)}
            for name in judgement.trainings
        ],
    }
