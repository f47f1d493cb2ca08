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
from .columns import may_say_where_or_when
from .hparams.names import words_in
from .model import Configuration, Scalar, Training, Trainings, remembered

# A job is often resumed to make it longer.
BUDGET_KEYS = {
    budget.key.rpartition(".")[2] for each in (*LIBRARIES, ANY_SCRIPT) for budget in each.budgets
}
MOST_ALIKE = 100  # Among more trainings with one configuration, we do not look for the right one.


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
            first = None
            if begins_late(training) and len(others) <= MOST_ALIKE:
                first = resumed_from(training, {other: rows[other] for other in others})
            if first is None:
                rows[name] = training
                others.append(name)
            else:
                pair = rows[first], training
                rows[first] = self._joined[pair] = before.get(pair) or join(*pair, name)
        return dict(sorted(rows.items()))


@remembered
def identity_of(training: Training) -> Hashable:
    """What a resumed training has in common with its first part."""
    settings = frozenset(
        (key, value)
        for key, value in training.hparams.items()
        if not may_say_where_or_when(key, training) and key.rpartition(".")[2] not in BUDGET_KEYS
    )
    return settings, None if training.configuration.is_recorded else words_in(training.folder)


def begins_late(training: Training) -> bool:
    """Whether its first point is too late for a fresh start. A seed or a repeat begins early."""
    return training.pace.first_step > 2 * training.pace.steps > 0


def goes_on_from(earlier: Training, later: Training) -> bool:
    """A resumed job repeats a few steps at most. A branch or a repeat does most of them again."""
    first_step = later.pace.first_step
    repeated = (earlier.step or 0) - first_step
    shorter = min((each.step or 0) - each.pace.first_step for each in (earlier, later))
    # With only names to go by, the two must fit exactly.
    most_repeated = max(0, shorter / 2) if later.configuration.is_recorded else 0
    return (
        earlier.last_write <= later.start_time
        and not earlier.measured.keys().isdisjoint(later.measured)
        and earlier.pace.first_step < first_step
        and -2 * later.pace.steps <= repeated <= most_repeated
    )


def resumed_from(later: Training, alike: Trainings) -> str | None:
    """The name of the one training that this goes on from. With several, we cannot tell."""
    fitting = [name for name, earlier in alike.items() if goes_on_from(earlier, later)]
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
