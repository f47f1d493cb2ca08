"""The columns of Runs, and the order of its rows. A new column needs only a place in `Table`."""

from __future__ import annotations

import functools
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, Callable, NamedTuple

from ..logtree.names import in_natural_order
from .comparison import Comparison, Row
from .headline import where_scored
from .hparams.values import dotted
from .labels import number_text, score_label, spread_text
from .model import Criterion, Fate, Value

LEADING_KEYS = 3  # Further ones come after the scores, which must stay in sight.
MOST_LISTED = 6
WORST_FIRST = ["diverged", "failed", "stalled", "running", "unknown", "finished"]
# Whichever way a column is sorted, its values come in this order.
NUMBER, UNSOUND, TEXT, MISSING = range(4)
Place = tuple[int, Any]


class Cell(NamedTuple):
    text: str = ""
    exact: tuple[Value | None, ...] = ()  # for a spreadsheet, one for each of the column's `fields`
    title: str = ""
    drawn: Any = None  # what the page shows instead of the text; see `ICell` in runs/data.ts


class Column(NamedTuple):
    id: str  # Links name the column that they sort by, so these must stay.
    label: str
    cell: Callable[[Row], Cell]
    place: Callable[[Row], Place] | None = None
    fields: tuple[str, ...] = ()  # its headings in a spreadsheet; with none, it is only on screen
    is_number: bool = False
    starts_high: bool = False
    is_on_screen: bool = True
    title: str = ""


@functools.lru_cache(maxsize=2**14)
def place_of(value: Value | None) -> Place:
    if value is None:
        return MISSING, 0
    return (TEXT, in_natural_order(value)) if isinstance(value, str) else (NUMBER, value)


class Table:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._trainings = comparison.judgement.trainings
        self._fates = comparison.judgement.fates
        self._wording = comparison.wording
        hparams = [self._hparam(key) for key in comparison.keys]
        if comparison.is_grouped:
            naming = [f"hparam:{key}" for key in comparison.naming_keys[:LEADING_KEYS]]
            leading = [column for column in hparams if column.id in naming]
            self.leading = [self._name("Setting"), *leading] if comparison.needs_names else leading
            figures = [*map(self._mean, comparison.criteria), self._n(), *self._counts()]
            rest = [self._fate()._replace(fields=()), *(c for c in hparams if c not in leading)]
        else:
            self.leading = [self._name("Run")]
            figures = [column for each in comparison.criteria for column in self._of_tag(each)]
            rest = [self._fate(), *self._jobs(), *hparams, self._step(), self._last_write()]
        self.columns = [*self.leading, *figures, *rest]
        self.on_screen = [column for column in self.columns if column.is_on_screen]
        self.ranked = figures[0] if comparison.criterion else None  # The ranked tag comes first.
        sort_by = comparison.question.sort_by
        by_id = {column.id: column for column in self.columns if column.place}
        usual = self.ranked or self.columns[0]
        # A link may name a hyperparameter with slashes, as it was logged.
        self.sorting = by_id.get(sort_by) or by_id.get(dotted(sort_by)) or usual
        self.is_descending = self.sorting.starts_high != comparison.question.is_reversed

    @functools.cached_property
    def sorted_rows(self) -> list[Row]:
        return self.sorted_by(self.sorting, self.is_descending)

    @functools.cached_property
    def rows(self) -> list[Row]:
        """As on screen: those that were there keep their places, and new ones follow."""
        kept = self._comparison.question.kept
        if kept is None:
            return self.sorted_rows
        places = {key: place for place, key in enumerate(kept.rows)}
        return sorted(self.sorted_rows, key=lambda row: places.get(row.key, len(places)))

    def sorted_by(self, column: Column, is_descending: bool) -> list[Row]:
        """Of equal rows, the better comes first."""
        kinds = defaultdict(list)
        for row in self._comparison.rows:
            kind, value = column.place(row) if column.place else (MISSING, 0)
            kinds[kind].append((value, row))
        return [
            row
            for _, pairs in sorted(kinds.items())
            for _, row in sorted(pairs, key=lambda pair: pair[0], reverse=is_descending)
        ]

    def name_cell(self, row: Row) -> Cell:
        name = self._comparison.name_of(row)
        return Cell(name, (name,), "" if row.is_setting else self._wording.name(row.runs[0]))

    def _name(self, label: str) -> Column:
        labels = self._comparison.sweep.labels
        return Column(
            "name", label, self.name_cell, lambda r: place_of(labels[r.runs[0]]), (label,)
        )

    def _hparam(self, key: str) -> Column:
        def values_of(row: Row) -> list[Value]:
            values = (self._trainings[name].hparams.get(key) for name in row.runs)
            return sorted({value for value in values if value is not None}, key=place_of)

        def cell(row: Row) -> Cell:
            values = values_of(row)
            # Never rounded, or two that differ could look alike.
            texts = [self._wording.value(key, value) for value in values[:MOST_LISTED]]
            text = ", ".join(texts if len(values) <= MOST_LISTED else [*texts, "…"])
            is_number = len(values) == 1 and not isinstance(values[0], str)
            return Cell(text, (values[0] if is_number else text,))

        def place(row: Row) -> Place:
            return place_of(self._trainings[row.runs[0]].hparams.get(key))

        comparison = self._comparison
        title = self._wording.text(key)
        is_exported = not comparison.is_grouped or key in comparison.setting_keys
        fields = (title,) if is_exported else ()
        return Column(f"hparam:{key}", comparison.key_labels[key], cell, place, fields, title=title)

    def _score(self, criterion: Criterion) -> Column:
        scores = self._comparison.judgement.scores(criterion)

        def cell(row: Row) -> Cell:
            score = scores.get(row.runs[0])
            if score is None:
                return Cell(exact=(None,))
            where = where_scored(self._comparison, row, criterion)
            return Cell(number_text(score), (score,), f"{score!r}{where}")

        def place(row: Row) -> Place:
            (name,) = row.runs
            if name not in scores:
                return MISSING, 0
            return NUMBER if self._fates[name].is_sound else UNSOUND, scores[name]

        label = score_label(criterion, self._wording)
        return Column(
            f"best:{criterion.tag}",
            label[0].upper() + label[1:],
            cell,
            place,
            (label,),
            is_number=True,
            starts_high=criterion.goal == "max",
        )

    def _mean(self, criterion: Criterion) -> Column:
        comparison = self._comparison
        of_run = self._score(criterion)
        (label,) = of_run.fields
        is_ranked = criterion is comparison.criterion

        def cell(row: Row) -> Cell:
            if not row.is_setting:
                return of_run.cell(row)
            spread = comparison.spread(row, criterion)
            text = spread_text(spread, comparison.spread(comparison.rows[0], criterion))
            if text and spread.n != comparison.spread(row).n:
                text += f" (n = {spread.n})"
            exact = (spread.mean, spread.std) if is_ranked else (spread.mean, spread.std, spread.n)
            return Cell(text, exact, " ± ".join(repr(x) for x in spread[1:] if x is not None))

        def place(row: Row) -> Place:
            return place_of(comparison.spread(row, criterion).mean)

        parts = ("mean", "std") if is_ranked else ("mean", "std", "n")
        title = "The mean ± the sample standard deviation, without runs that diverged or failed"
        fields = tuple(f"{label} {part}" for part in parts)
        return of_run._replace(cell=cell, place=place, fields=fields, title=title)

    def _n(self) -> Column:
        def cell(row: Row) -> Cell:
            if not row.is_setting:
                return Cell()
            n = self._comparison.spread(row).n
            return Cell(f"{n}" if n == len(row.runs) else f"{n} of {len(row.runs)}", (n,))

        def place(row: Row) -> Place:
            return NUMBER, self._comparison.spread(row).n

        title = "How many runs the mean is of"
        return Column("n", "n", cell, place, ("n",), is_number=True, starts_high=True, title=title)

    def _counts(self) -> list[Column]:
        """For a paper: how many runs failed, and any that are not done. On screen, fates say so."""

        def counting(label: str, is_counted: Callable[[Fate], bool]) -> Column:
            def cell(row: Row) -> Cell:
                count = sum(is_counted(self._fates[name]) for name in row.runs)
                return Cell(str(count), (count,))

            return Column(label, label, cell, None, (label.lower(),), True, is_on_screen=False)

        columns = [counting("Failed", lambda fate: not fate.is_sound)]
        if any(self._fates[name].is_under_way for name in self._comparison.filter.names):
            columns.append(counting("Running", lambda fate: fate.is_under_way))
        return columns

    def _fate(self) -> Column:
        def cell(row: Row) -> Cell:
            fates = [self._fates[name] for name in row.runs]
            if row.is_setting:
                badges = counted_badges(fates)
                return Cell(", ".join(each["text"] for each in badges), drawn={"badges": badges})
            (fate,) = fates
            reason = self._wording.reason(self._trainings[row.runs[0]], fate)
            badge = {"text": fate.text, "fate": fate.name}
            return Cell(fate.text, (fate.text,), reason, {"badges": [badge]})

        def place(row: Row) -> Place:
            return NUMBER, min(WORST_FIRST.index(self._fates[name].name) for name in row.runs)

        return Column("status", "Fate", cell, place, ("fate",))

    def _jobs(self) -> list[Column]:
        """A column only if some run has a job."""
        ran = self._comparison.judgement.ran

        def cell(row: Row) -> Cell:
            return Cell(", ".join(dict.fromkeys(job.id for job in ran[row.runs[0]].jobs)))

        column = Column("job", "Job", cell, lambda row: place_of(cell(row).text or None))
        return [column] if any(each.jobs for each in ran.values()) else []

    def _of_tag(self, criterion: Criterion) -> list[Column]:
        """A run's score, its last value unless that is the score, and its whole curve."""
        tag = criterion.tag
        score = self._score(criterion)

        def last_value(row: Row) -> float | None:
            whole = self._trainings[row.runs[0]].measured.get(tag)
            scalar = whole and whole.within(criterion.steps)
            return scalar.figures.last.value if scalar else None

        def last_cell(row: Row) -> Cell:
            value = last_value(row)
            if value is None:
                return Cell(exact=(None,))
            return Cell(number_text(value), (value,), repr(value))

        def last_place(row: Row) -> Place:
            value = last_value(row)
            return place_of(value if value == value else None)

        def curve(row: Row) -> Cell:
            scalar = self._trainings[row.runs[0]].measured.get(tag)
            return Cell(drawn=scalar and {"spark": scalar.spark})

        fields = (f"last {self._wording.tag(tag)}",)
        last = Column(f"last:{tag}", "Last", last_cell, last_place, fields, True, score.starts_high)
        columns = [score] if criterion.by == "last" else [score, last]
        return [*columns, Column(f"curve:{tag}", "Curve", curve)]

    def _step(self) -> Column:
        def step_of(row: Row) -> int | None:
            return self._trainings[row.runs[0]].step

        def cell(row: Row) -> Cell:
            step = step_of(row)
            return Cell("" if step is None else f"{step:,}", (step,))

        def place(row: Row) -> Place:
            return place_of(step_of(row))

        return Column("step", "Last step", cell, place, ("last step",), True, starts_high=True)

    def _last_write(self) -> Column:
        def cell(row: Row) -> Cell:
            return Cell(drawn={"time": self._trainings[row.runs[0]].last_write})

        def place(row: Row) -> Place:
            return NUMBER, self._trainings[row.runs[0]].last_write

        return Column("write", "Last write", cell, place, starts_high=True)


def counted_badges(fates: Sequence[Fate]) -> list[dict[str, str]]:
    """Such as `1 probably failed` and `2 finished`, the worst first."""
    worst_first = sorted(fates, key=lambda fate: (WORST_FIRST.index(fate.name), fate.is_guess))
    counts = Counter((fate.name, fate.text) for fate in worst_first)
    return [{"text": f"{count} {text}", "fate": name} for (name, text), count in counts.items()]
