"""The rows that answer a question: runs or settings, the best first, and what they are called."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from .filtering import Filter
from .judging import Judgement
from .labels import Wording, short_keys
from .model import Criterion, Hparams, Spread
from .question import Question
from .ranking import rank_of, spread_of
from .settings import common_name

MOST_KEYS = 12  # that are columns unless the user adds more
FEW_KEYS = 3  # that a setting's label can name without growing too long


class Row(NamedTuple):
    key: str  # It stays while runs come, go and are renamed.
    runs: tuple[str, ...]  # only those that pass the filter
    hparams: Hparams
    is_setting: bool = False


class Comparison:
    """One question's view of a judgement. The headline, the table and the chart all start here."""

    def __init__(
        self, judgement: Judgement, question: Question, wording: Wording | None = None
    ) -> None:
        self.judgement = judgement
        self.question = question
        self.wording = wording or Wording()
        self.sweep = judgement.sweep
        # Hidden runs still count in grouping and naming, so that hiding one changes no other.
        trainings = judgement.trainings
        self.unhidden = [n for n in self.sweep.names if trainings[n].id not in question.hidden]
        self.filter = Filter(question.filter, judgement, self.unhidden)
        tags = [tag for tag in question.tags if tag in judgement.tags]
        if not tags and judgement.usual_tag is not None:
            tags = [judgement.usual_tag]
        criteria = (
            judgement.criterion(tag, question.goals.get(tag), question.by, question.steps)
            for tag in tags
        )
        self.criteria = list(filter(None, criteria))
        self.criterion = next(iter(self.criteria), None)
        self.scores = judgement.scores(self.criterion)
        # With no result to rank by, some tag is still charted.
        self.tag = self.criterion.tag if self.criterion else next(iter(judgement.tags), None)
        self.group_by = [key for key in question.group_by if key in self.sweep.keys]
        self._settings = self.sweep.settings(self.group_by)
        has_groups = bool(self.group_by) or len(self._settings) < len(self.sweep.names)
        self.would_group = question.groups_seeds and has_groups
        self.is_grouped = question.kept.is_grouped if question.kept else self.would_group

    @cached_property
    def rows(self) -> list[Row]:
        """The best first."""
        passing = set(self.filter.names)
        if not self.is_grouped:
            scored = [name for name in self.scores if name in passing]
            others = [name for name in self.filter.names if name not in self.scores]
            return [self.row_of_run(name) for name in scored + others]
        trainings = self.judgement.trainings
        rows = []
        for setting in self._settings:
            if runs := tuple(name for name in setting.runs if name in passing):
                earliest = min(setting.runs, key=lambda name: trainings[name].start_time)
                rows.append(Row(f"setting {trainings[earliest].id}", runs, setting.hparams, True))
        return sorted(rows, key=lambda row: rank_of(self.spread(row), self.criterion))

    @property
    def in_trouble(self) -> list[str]:
        """The names of such runs that pass the filter."""
        return [name for name in self.filter.names if self.judgement.fates[name].is_trouble]

    def row_of_run(self, name: str) -> Row:
        training = self.judgement.trainings[name]
        return Row(training.id, (name,), training.hparams)

    def spread(self, row: Row, criterion: Criterion | None = None) -> Spread:
        """By the ranked tag, unless another `criterion` is given."""
        scores = self.judgement.scores(criterion) if criterion else self.scores
        return spread_of(row.runs, self.judgement.fates, scores)

    @cached_property
    def usual_keys(self) -> list[str]:
        """The hyperparameters that a fresh page has as columns. Those that name rows come first."""
        chosen = self.question.columns
        is_one_row = len(self.rows) < 2
        differing = [
            key
            for key in dict.fromkeys([*self.group_by, *self.sweep.columns])
            if chosen.get(key, True) and (is_one_row or key in self.group_by or self._varies(key))
        ]
        naming = self._naming_among(differing)
        automatic = [key for key in dict.fromkeys(naming + differing) if key not in chosen]
        added = [key for key, is_shown in chosen.items() if is_shown and key in self.sweep.keys]
        shown = {*automatic[:MOST_KEYS], *added}
        return [key for key in dict.fromkeys(naming + differing + added) if key in shown]

    @cached_property
    def keys(self) -> list[str]:
        """The hyperparameters that are columns."""
        kept = self.question.kept
        return [key for key in kept.keys if key in self.sweep.keys] if kept else self.usual_keys

    @cached_property
    def setting_keys(self) -> set[str]:
        """Those that make a setting. Others, such as the seed, may vary within one."""
        return set(self.group_by or self.sweep.setting_keys) if self.is_grouped else set()

    @cached_property
    def naming_keys(self) -> list[str]:
        """The columns that a setting is called after."""
        return self._naming_among(self.keys)

    def _varies(self, key: str) -> bool:
        trainings = self.judgement.trainings
        values = (trainings[name].hparams.get(key) for name in self.filter.names)
        first = next(values)
        return any(value != first for value in values)

    def _naming_among(self, keys: Sequence[str]) -> list[str]:
        """Enough of these keys to tell the settings apart, and none that the others imply."""
        keys = [key for key in keys if key in self.setting_keys]
        if self.group_by or len(self.rows) < 2:
            return keys if self.group_by else keys[:FEW_KEYS]
        naming: list[str] = []
        count = 1
        for key in keys:
            if count < len(self.rows) and (finer_count := self._kinds([*naming, key])) > count:
                naming.append(key)
                count = finer_count
        for key in list(naming):
            if self._kinds([other for other in naming if other != key]) == count:
                naming.remove(key)
        # In a random search any one key tells all rows apart, though it is no more than the others.
        is_few = len(keys) <= FEW_KEYS
        return [k for k in keys if k in naming or (is_few and self._kinds([k]) == len(self.rows))]

    def _kinds(self, keys: Sequence[str]) -> int:
        """How many rows these keys tell apart."""
        return len({tuple(map(row.hparams.get, keys)) for row in self.rows})

    @cached_property
    def _rows_by_values(self) -> Counter[tuple[object, ...]]:
        return Counter(tuple(map(row.hparams.get, self.naming_keys)) for row in self.rows)

    @property
    def needs_names(self) -> bool:
        """Whether the columns alone cannot tell the rows apart."""
        return not self.naming_keys or len(self._rows_by_values) < len(self.rows)

    @cached_property
    def key_labels(self) -> dict[str, str]:
        short = short_keys(list(dict.fromkeys([*self.keys, *self.sweep.columns])))
        return {key: self.wording.text(short[key]) for key in self.keys}

    def name_of(self, row: Row) -> str:
        """A run's name, or what the names of a setting's runs have in common."""
        labels = [self.sweep.labels[name] for name in row.runs]
        patterns = self.sweep.label_patterns if len(labels) > 1 else {}
        return self.wording.name(common_name(labels, patterns))

    def pair_of(self, row: Row, key: str) -> str:
        """Such as `lr=0.1`."""
        return f"{self.key_labels[key]}={self.wording.value(key, row.hparams[key])}"

    def label_of(self, row: Row) -> str:
        """What the headline and the legend call a row."""
        if not row.is_setting:
            return self.name_of(row)
        pairs = [self.pair_of(row, key) for key in self.naming_keys if key in row.hparams]
        if not pairs:
            return self.name_of(row)
        is_ambiguous = self._rows_by_values[tuple(map(row.hparams.get, self.naming_keys))] > 1
        return ", ".join([self.name_of(row), *pairs] if is_ambiguous else pairs)

    def is_ticked(self, row: Row) -> bool:
        """A seed that arrives later follows its setting."""
        return self.question.ticks_all == self.question.exceptions.isdisjoint(row.runs)

    def is_open(self, row: Row) -> bool:
        return row.is_setting and not self.question.opened.isdisjoint(row.runs)
