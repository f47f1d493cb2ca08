"""Guesses at a training's fate from the trainings beside it, where it recorded nothing itself."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Hashable
from functools import cached_property
from pathlib import PurePosixPath

from ..columns import may_say_where_or_when
from ..figures import kept_points
from ..hparams.names import words_in
from ..model import Criterion, Fate, Training, Trainings, remembered
from ..ranking import score_of
from ..settings import is_named_like_a_seed
from ..tags import Kind, meaning_of
from .budgets import all_limits, epochs_done

WELL_SHORT = 0.8
ROUND_EPOCHS = 5
FEWEST_POINTS = 3  # of a curve whose end says anything


@remembered
def checks_since_best(training: Training, criterion: Criterion | None) -> int | None:
    """How many validations came after the best one. Early stopping waits for a fixed number."""
    scalar = training.measured.get(criterion.tag) if criterion else None
    if not criterion or not scalar or not all(p.outline.is_exact for p in scalar.curve.pieces):
        return None
    best = criterion.best_point(scalar.figures)
    return int((kept_points(scalar.curve)[0] > best.step).sum()) if best else None


class Peers:
    """Trainings that lie side by side and have the same budgets."""

    def __init__(
        self, quiet: list[Training], running: list[Training], criterion: Criterion | None
    ) -> None:
        self._criterion = criterion
        self._all = quiet + running
        self._ends = Counter(training.step or 0 for training in quiet)
        longest_first = sorted(quiet, key=lambda training: -(training.step or 0))
        self._planned = planned_end(longest_first)
        self._reference = self._planned or max(
            self._all, key=lambda training: training.step or 0, default=None
        )
        self._patience = None
        if criterion and meaning_of(criterion.tag).kind is Kind.VALIDATION:
            alone = [training for training in quiet if self._ends[training.step or 0] == 1]
            waits = Counter(checks_since_best(training, criterion) for training in alone)
            for wait, count in waits.most_common(1):
                self._patience = wait if wait and count >= max(3, len(alone) / 2) else None

    def stopped_early(self, training: Training) -> Fate | None:
        if not self._patience or checks_since_best(training, self._criterion) != self._patience:
            return None
        reason = (
            f"Like most runs beside it, it ended {self._patience} validations after its best one, "
            "as early stopping does."
        )
        return Fate("finished", reason, is_guess=True)

    def by_length(self, training: Training) -> Fate | None:
        other = self._reference
        if other is None:
            return None
        step = training.step or 0
        goal = other.step or 0
        is_exact = self._planned is not None and self._ends[goal] > 1
        is_as_long = step == goal if is_exact else end_alike(training, other)
        if (self._planned and is_as_long) or (
            self._ends[step] > 1 and ends_at_round_step(training)
        ):
            return Fate("finished", f"It ended at step {step:,}, as runs beside it do.", True)
        if step >= goal or not training.measured.keys() & other.measured.keys():
            return None
        if step == 0 and training.measured.keys() - other.measured.keys():
            return None  # a test of a checkpoint, which Lightning gives a folder of its own
        if self._planned and has_as_many_epochs(training, other):
            return Fate("finished", "It has as many epochs as the runs beside it.", True)
        do_most_agree = is_exact and self._ends[goal] >= 2 / 3 * sum(self._ends.values())
        if not do_most_agree and (step >= WELL_SHORT * goal or ends_at_round_epoch(training)):
            return None
        if not self._planned and self._scores_better(training, other):
            return None  # Lengths vary here, and it may have stopped because it was good enough.
        if self._ends[step] > 1 and self._ends_like_its_seeds(training):
            return None  # Their setting may be a shorter one.
        others = "Runs beside it reach" if self._planned else "The longest run beside it reaches"
        return Fate("failed", f"It stopped at step {step:,}. {others} {goal:,}.", is_guess=True)

    @cached_property
    def _ends_by_kind(self) -> dict[Hashable, list[int | None]]:
        ends = defaultdict(list)
        for training in self._all:
            ends[kind_of(training)].append(training.step)
        return ends

    def _ends_like_its_seeds(self, training: Training) -> bool:
        ends = self._ends_by_kind.get(kind_of(training), [])
        return has_points(training) and len(ends) > 1 and set(ends) == {training.step}

    def _scores_better(self, one: Training, other: Training) -> bool:
        if self._criterion is None:
            return False
        score, others_score = (score_of(each, self._criterion) for each in (one, other))
        if score is None or others_score is None:
            return False
        return self._criterion.sign * score < self._criterion.sign * others_score


@remembered
def kind_of(training: Training) -> Hashable:
    """Roughly its setting. Settings proper cannot be known before fates are."""
    values = frozenset(
        (key, value)
        for key, value in training.hparams.items()
        if not is_named_like_a_seed(key) and not may_say_where_or_when(key, training)
    )
    return values, words_in(training.folder)


def ends_at_round_step(training: Training) -> bool:
    """Whether it ends within one point of a budget that a person would choose, such as 100,000."""
    step = training.step or 0
    unit = 10 ** (len(str(step + 1)) - 1) // 2
    return step >= 999 and min(step % unit, -step % unit) <= min(training.pace.steps, step // 20)


@remembered
def ends_at_round_epoch(training: Training) -> bool:
    """People mostly train for 10 or 25 epochs. A crash seldom comes just as such a one ends."""
    counter = training.scalars.get("epoch")
    if counter is None:
        return False
    done = epochs_done(counter, training.pace.steps)
    return done > counter.figures.last.value and done % ROUND_EPOCHS == 0


def has_points(training: Training) -> bool:
    return max(curve.total for curve in training.by_step) >= FEWEST_POINTS


def end_together(one: Training, other: Training) -> bool:
    return one.step == other.step


def end_alike(one: Training, other: Training) -> bool:
    """Where points come at the ends of episodes, two trainings of one length end a little apart."""
    slack = max(0 if each.pace.is_regular else 2 * each.pace.steps for each in (one, other))
    steps = [one.step or 0, other.step or 0]
    return max(steps) - min(steps) <= min(slack, 0.05 * max(steps))


def planned_end(longest_first: list[Training]) -> Training | None:
    """The longest training whose end is shared, and by more trainings than go beyond it."""
    for is_alike in (end_together, end_alike):
        for longer, training in enumerate(longest_first):
            last_needed = longer + max(1, longer)
            if last_needed >= len(longest_first):
                break
            if has_points(training) and is_alike(training, longest_first[last_needed]):
                return training
    return None


def has_as_many_epochs(training: Training, other: Training) -> bool:
    """With a larger batch, the same epochs take fewer steps but give as many validations."""
    return any(
        1 < other.measured[tag].curve.total == scalar.curve.total
        and other.measured[tag].curve.highest_step >= WELL_SHORT * (other.step or 0)
        for tag, scalar in training.measured.items()
        if tag in other.measured
    )


@remembered
def folders_above(training: Training) -> list[str]:
    """The nearest first."""
    return [str(folder) for folder in PurePosixPath(training.folder).parents]


def peers_of(
    trainings: Trainings, running: Container[str], criterion: Criterion | None
) -> dict[str, Peers]:
    """Each training's peers lie in the nearest folder above it that holds another's folder too."""
    above = {training.folder: folders_above(training) for training in trainings.values()}
    counts = Counter(parent for parents in above.values() for parent in parents)
    members: dict[tuple[str, object], list[str]] = defaultdict(list)
    families = {}
    for name, training in trainings.items():
        parents = above[training.folder]
        limits = all_limits(training)
        families[name] = next((parent for parent in parents if counts[parent] > 1), "/"), limits
        for parent in parents if training.measured else []:
            members[parent, limits].append(name)
    peers = {
        family: Peers(
            [trainings[name] for name in members[family] if name not in running],
            [trainings[name] for name in members[family] if name in running],
            criterion,
        )
        for family in set(families.values())
    }
    return {name: peers[family] for name, family in families.items()}
