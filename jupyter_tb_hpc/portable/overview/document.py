"""A judgement as the JSON of the `runs` route."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from dataclasses import asdict
from typing import Any, cast, get_args

from ..events.export import fits
from .hparams import records
from .jobs import Ran
from .judging import Judgement
from .model import By, Criterion, Goal, Training
from .ranking import rank_of, spread_of
from .tags import results_among

MOST_OFFERED = 8


class BadQuestionError(Exception):
    """The message names the cause and the remedy."""


def checked_criterion(
    judgement: Judgement,
    rank: str | None,
    goal: str | None,
    by: str | None,
    group_by: Iterable[str],
) -> Criterion | None:
    """What a program or a command asks to rank by. A typo must not pass for a default."""

    def some_of(names: Sequence[str]) -> str:
        return ", ".join(map(repr, names[:MOST_OFFERED])) or "none"

    if rank is not None and rank not in judgement.tags:
        offered = some_of(results_among(judgement.tags) or judgement.tags)
        raise BadQuestionError(
            f"No run has the scalar {rank[:200]!r}. Rank by another tag: {offered}."
        )
    for key in group_by:
        if key not in judgement.sweep.keys:
            offered = some_of(judgement.sweep.columns)
            raise BadQuestionError(
                f"No run has {key[:200]!r}. Group by a key that differs: {offered}."
            )
    for name, choice, choices in (("goal", goal, get_args(Goal)), ("by", by, get_args(By))):
        if choice is not None and choice not in choices:
            raise BadQuestionError(f"{name} is {choice[:40]!r}. Give {' or '.join(choices)}.")
    return judgement.criterion(rank, cast("Goal | None", goal), cast("By | None", by))


def job_of(ran: Ran) -> dict[str, Any] | None:
    job = ran.job
    if job is None:
        return None
    has_file = ran.output is not None or not job.has_ended
    # With no record of the job, the status of the command that `keep` ran stands in.
    of_command = ran.keeper.exit_status if ran.keeper and job.state is None else None
    return {
        "id": job.id,
        "state": job.state,
        "exit_code": of_command if of_command is not None and of_command >= 0 else job.exit_code,
        "output": job.output if has_file else None,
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
        "job": job_of(judgement.ran[name]),
        "jobs": list(dict.fromkeys(job.id for job in judgement.ran[name].jobs)),
        "step": training.step,
        "last_write": training.last_write,
        "scalars": {tag: scalars[tag].figures.as_json() for tag in scalars if tag in tags},
        "hparams": {**logged, **training.hparams},
        "sources": [source["origin"] for source in sources_of(training)],
    }


def document_of(
    judgement: Judgement,
    criterion: Criterion | None,
    tag_globs: list[str] | None,
    group_by: Sequence[str],
) -> dict[str, Any]:
    """The answer of the `runs` route. With None for `tag_globs`, it has no tag's figures."""
    tags = {tag for tag in judgement.tags if tag_globs is not None and fits(tag, tag_globs)}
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
        "jobs_note": judgement.history.lack,
        "differing": sweep.columns,
        "settings": [{**asdict(setting), **spread._asdict()} for setting, spread in settings],
        "runs": [
            {**run_of(judgement, name, tags), "score": scores.get(name)}
            for name in judgement.trainings
        ],
    }
