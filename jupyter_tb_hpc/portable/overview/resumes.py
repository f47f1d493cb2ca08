"""Joins a training that was resumed into a new folder with the one that it goes on from."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

from ..events.excerpts import excerpts
from ..events.runs import Curve, Piece
from ..logtree.libraries import ANY_SCRIPT, LIBRARIES
from ..wire import Steps
from .columns import names_own_place, says_where_or_when
from .model import Configuration, Scalar, Training, Trainings

# A job is often resumed to make it longer.
BUDGET_KEYS = {
    budget.key.rpartition(".")[2] for each in (*LIBRARIES, ANY_SCRIPT) for budget in each.budgets
}


class Resumes:
    """Remembers each join, so that it is made once."""

    def __init__(self) -> None:
        self._joined: dict[tuple[Training, Training], Training] = {}

    def joined(self, trainings: Trainings) -> Trainings:
        """A resumed training keeps the name of its first folder."""
        if not any(map(begins_late, trainings.values())):
            return trainings
        before, self._joined = self._joined, {}
        rows: dict[str, Training] = {}
        alike: dict[Hashable, list[str]] = defaultdict(list)
        for name, training in sorted(trainings.items(), key=lambda each: each[1].start_time):
            others = alike[identity_of(training)]
            first = resumed_from(
                training, {other: rows[other] for other in others} if begins_late(training) else {}
            )
            if first is None:
                rows[name] = training
                others.append(name)
            else:
                pair = rows[first], training
                rows[first] = self._joined[pair] = before.get(pair) or join(*pair, name)
        return dict(sorted(rows.items()))


def identity_of(training: Training) -> Hashable:
    return frozenset(
        (key, value)
        for key, value in training.hparams.items()
        if not says_where_or_when(key)
        and key.rpartition(".")[2] not in BUDGET_KEYS
        and not names_own_place(value, training.directory)
    )


def begins_late(training: Training) -> bool:
    """Whether its first point is too late for a fresh start. A seed or a repeat begins early."""
    pace = training.pace
    return bool(training.hparams) and pace.steps > 0 and pace.first_step > 2 * pace.steps


def resumed_from(later: Training, alike: Trainings) -> str | None:
    """The name of the one training that this goes on from. With several, we cannot tell."""
    first_step = later.pace.first_step
    fitting = [
        name
        for name, earlier in alike.items()
        if earlier.last_write <= later.start_time
        and earlier.measured.keys() & later.measured.keys()
        and earlier.pace.first_step < first_step - later.pace.steps / 2
        and first_step <= (earlier.step or 0) + 2 * later.pace.steps
    ]
    parent = posixpath.dirname(later.folder)
    neighbours = [name for name in fitting if posixpath.dirname(alike[name].folder) == parent]
    fitting = neighbours or fitting
    return fitting[0] if len(fitting) == 1 else None


def join(earlier: Training, later: Training, later_name: str) -> Training:
    scalars = {**later.scalars, **earlier.scalars}
    for tag in earlier.scalars.keys() & later.measured.keys():
        new = later.scalars[tag].curve
        first_step = min(piece.outline.lowest_step for piece in new.pieces)
        kept = pieces_before(earlier.scalars[tag].curve, first_step)
        scalars[tag] = Scalar(new._replace(pieces=kept + new.pieces))
    resume = f"It was resumed at step {later.pace.first_step:,}, in {later_name}."
    # A failure that the earlier job left is over.
    earlier_sources = [each for each in earlier.configuration.sources if each.failure is None]
    return replace(
        earlier,
        last_write=later.last_write,
        runs=earlier.runs + later.runs,
        scalars=scalars,
        configuration=Configuration((*later.configuration.sources, *earlier_sources)),
        resumes=(*earlier.resumes, resume),
    )


def pieces_before(curve: Curve, step: int) -> list[Piece]:
    """What a resumed job logs again replaces what was logged after its checkpoint."""
    kept = []
    for piece in curve.pieces:
        if piece.outline.highest_step < step:
            kept.append(piece)
            continue
        steps = piece.steps.intersection(Steps(stop=step - 1))
        if rest := excerpts(piece.file, {piece.key: steps}, keeps_buckets=True)[piece.key]:
            kept.append(piece._replace(steps=steps, total=rest.total, outline=rest))
    return kept
