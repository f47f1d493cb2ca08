"""The lines of the chart: a run's curve, or a setting's mean and deviation, on the chosen axis."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..events.series import EXACT_POINTS
from .bands import Band, Floats, Trace, listed, samples_of, trace_of
from .comparison import Comparison, Row
from .labels import counted
from .model import Training
from .tags import meaning_of

COLUMNS_IN_ALL = 40_000
FEWEST_COLUMNS = 50
MOST_COLUMNS = 500
MOST_THIN_LINES = 20  # of one setting's single runs


def rising_tags(trainings: Iterable[Training]) -> list[str]:
    """The tags that could be the x-axis of these trainings. Counters come first."""
    falling: set[str] = set()
    rising = set()
    for training in trainings:
        for tag, scalar in training.scalars.items():
            if tag in falling or not scalar.never_falls:
                falling.add(tag)
            elif scalar.figures.lowest != scalar.figures.highest:
                rising.add(tag)
    return sorted(rising - falling, key=lambda tag: (not meaning_of(tag).is_bookkeeping, tag))


def trace_on(training: Training, comparison: Comparison, columns: int) -> Trace | None:
    """The charted tag over the steps in view, along the chosen axis."""
    question = comparison.question
    whole = training.measured.get(comparison.tag or "")
    scalar = whole and whole.within(question.steps)
    if scalar is None:
        return None
    samples = samples_of(scalar.curve)
    if question.x_axis == "time":
        return trace_of(samples, samples.wall_time - training.start_time, columns)
    if not question.x_axis.startswith("tag:"):
        return trace_of(samples, samples.step, columns)
    axis = training.scalars.get(question.x_axis.removeprefix("tag:"))
    if axis is None or not axis.never_falls:
        return None
    # The axis is exact in the steps in view, and its outline reaches beyond them.
    parts = [samples_of(each.curve) for each in (axis.within(question.steps), axis) if each]
    steps, first = np.unique(np.concatenate([part.step for part in parts]), return_index=True)
    values = np.concatenate([part.value for part in parts])[first]
    return trace_of(samples, np.interp(samples.step, steps, values, np.nan, np.nan), columns)


def smoothed(trace: Trace, window: float) -> Trace:
    """Each column as the mean of the points within half a `window` of it, along the x-axis.

    So two runs are smoothed alike, however long they are and however often they log.
    """
    firsts = trace.x.searchsorted(trace.x - window / 2)
    ends = trace.x.searchsorted(trace.x + window / 2, "right")
    bounds = np.column_stack([firsts, ends]).ravel()

    def sums(values: Floats) -> Floats:
        # Each window is summed by itself. With a running sum, one huge value would spoil the rest.
        return np.add.reduceat(np.append(values, 0), bounds)[::2]

    with np.errstate(invalid="ignore", over="ignore"):
        mean = sums(np.nan_to_num(trace.mean) * trace.weight) / sums(trace.weight)
    return trace._replace(mean=np.where(np.isnan(trace.mean), np.nan, mean), is_each_point=False)


def mean_band(traces: Sequence[Trace], columns: int) -> Band:
    """The mean of the runs that reach each place, how many do, and their sample deviation."""
    grid = np.unique(np.concatenate([trace.x for trace in traces]))
    if len(grid) > columns:
        grid = grid[np.linspace(0, len(grid) - 1, columns).round().astype(np.int64)]
    values = np.array([values_at(trace, grid) for trace in traces])
    count = np.isfinite(values).sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        mean = np.nansum(values, axis=0) / count
        std = np.sqrt(np.nansum((values - mean) ** 2, axis=0) / (count - 1))
    std[count < 2] = np.nan
    return {"x": grid.tolist(), "mean": listed(mean), "std": listed(std), "count": count.tolist()}


def values_at(trace: Trace, grid: Floats) -> Floats:
    """On the straight line between its columns, and NaN beyond its ends."""
    places, which = np.unique(trace.x, return_inverse=True)
    with np.errstate(invalid="ignore"):
        sums = np.bincount(which, np.nan_to_num(trace.mean) * trace.weight)
        means = sums / np.bincount(which, trace.weight)
    values: Floats = np.interp(grid, places, means, np.nan, np.nan)
    return values


class Chart:
    """The lines of some rows. `IChart` in labextension/src/runs/data.ts is its JSON."""

    def __init__(
        self, comparison: Comparison, rows: Sequence[Row], columns_in_all: int = COLUMNS_IN_ALL
    ) -> None:
        self._comparison = comparison
        self._rows = rows
        self._fates = comparison.judgement.fates
        trainings = comparison.judgement.trainings
        self._trainings = {name: trainings[name] for row in rows for name in row.runs}
        drawn = sum(1 + len(self._thin_lines_of(row, row.runs)) for row in rows)
        self._columns = max(FEWEST_COLUMNS, min(MOST_COLUMNS, columns_in_all // max(1, drawn)))
        # A deviation among local means is too small, so a setting's runs keep all their points.
        is_by_point = comparison.is_grouped and not comparison.question.smoothing
        in_a_setting = EXACT_POINTS if is_by_point else MOST_COLUMNS
        columns = in_a_setting if comparison.is_grouped else self._columns
        traces = {
            name: trace
            for name, training in self._trainings.items()
            if (trace := trace_on(training, comparison, columns))
        }
        start = min((trace.x[0] for trace in traces.values()), default=0)
        end = max((trace.x[-1] for trace in traces.values()), default=0)
        self._window = comparison.question.smoothing * (end - start)
        self._traces = {name: self._smoothed(trace) for name, trace in traces.items()}

    def _smoothed(self, trace: Trace) -> Trace:
        return smoothed(trace, self._window) if self._comparison.question.smoothing else trace

    def _thin_lines_of(self, row: Row, names: Sequence[str]) -> Sequence[str]:
        """The runs that are drawn singly: those of an open setting, or of one with no mean."""
        has_mean = any(self._fates[name].is_sound for name in names)
        is_shown = row.is_setting and (self._comparison.is_open(row) or not has_mean)
        return names[:MOST_THIN_LINES] if is_shown else []

    def as_json(self) -> dict[str, Any]:
        question = self._comparison.question
        wording = self._comparison.wording
        axis_tag = question.x_axis.removeprefix("tag:")
        is_tag = axis_tag != question.x_axis
        axis = "tag" if is_tag else "time" if question.x_axis == "time" else "step"
        return {
            "tag": wording.tag(self._comparison.tag or ""),
            "axis": axis,
            "axis_tag": wording.tag(axis_tag) if is_tag else "",
            "smoothing": question.smoothing,
            "lines": list(filter(None, map(self._line, self._rows))),
            "notes": [*(self._axis_notes(axis_tag) if is_tag else []), *self._deviation_notes()],
        }

    def _deviation_notes(self) -> list[str]:
        is_exact = all(trace.is_each_point for trace in self._traces.values())
        if is_exact or not self._comparison.is_grouped:
            return []
        return ["The deviation is among the runs' local means, and less than at single steps."]

    def _axis_notes(self, axis_tag: str) -> list[str]:
        label = self._comparison.wording.tag(axis_tag)
        lacking = 0
        cut = 0
        for training in self._trainings.values():
            scalar = training.measured.get(self._comparison.tag or "")
            axis = training.scalars.get(axis_tag)
            if scalar and not (axis and axis.never_falls):
                lacking += 1
            elif scalar and axis:
                own, along = samples_of(scalar.curve).step, samples_of(axis.curve).step
                cut += own.min() < along.min() or own.max() > along.max()
        notes = []
        if lacking:
            notes.append(f"It leaves out {counted(lacking, 'run')} with no rising {label}.")
        if cut:
            notes.append(f"Points before a run's first {label}, or after its last, are left out.")
        return notes

    def _line(self, row: Row) -> dict[str, Any] | None:
        names = [name for name in row.runs if name in self._traces]
        if not names:
            return None
        label = self._comparison.label_of(row)
        if not row.is_setting:
            return {"key": row.key, "label": label, "curve": self._curve(names[0]), "runs": []}
        sound = [self._traces[name] for name in names if self._fates[name].is_sound]
        n = len(sound)
        count = f"{n} of {len(row.runs)}" if n < len(row.runs) else f"n = {n}"
        curve = {"label": label, "band": mean_band(sound, self._columns)} if sound else None
        return {
            "key": row.key,
            "label": f"{label} ({count})",
            "curve": curve,
            "runs": [self._curve(name) for name in self._thin_lines_of(row, names)],
        }

    def _curve(self, name: str) -> dict[str, Any]:
        trace = self._traces[name]
        if len(trace.x) > self._columns:
            coarser = trace_on(self._trainings[name], self._comparison, self._columns)
            trace = self._smoothed(coarser or trace)
        return {
            "label": self._comparison.name_of(self._comparison.row_of_run(name)),
            "band": trace.as_band(),
            "is_wild": self._fates[name].name == "diverged",
        }
