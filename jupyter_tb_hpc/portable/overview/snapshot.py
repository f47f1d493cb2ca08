"""The data of a snapshot: the table and chart that are on screen, and nothing that is not.

Its text passes through a `Scrubber`, and numbers take the places of names that only served as ids.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .chart import Chart
from .comparison import Comparison
from .judging import Judgement
from .question import Question
from .scrubbing import Scrubber
from .table import Table
from .view import members_json, picture_of

COLUMNS_IN_ALL = 120_000  # of about 50 bytes


class Snapshot:
    """It has a view for each of `tag_lists`, whose first tag is charted and ranked by."""

    def __init__(
        self,
        judgement: Judgement,
        question: Question,
        tag_lists: Sequence[tuple[str, ...]],
        keeps_names: bool = True,
    ) -> None:
        files = (path for training in judgement.trainings.values() for path in training.files)
        scrubber = Scrubber(files, keeps_names)
        self.comparisons = [
            Comparison(judgement, replace(question, tags=tags), scrubber) for tags in tag_lists
        ]
        self._numbers: dict[str, str] = {}

    def as_json(self, now: float, warnings: int, look: object = None) -> str:
        """The `ISnapshot` of labextension/src/runs/data.ts, safe inside a script element."""
        views = [{**self._view(each), "now": now} for each in self.comparisons]
        snapshot = {"views": views, "warnings": warnings, "look": look}
        return json.dumps(snapshot, separators=(",", ":")).replace("<", "\\u003c")

    def preview(self) -> list[dict[str, Any]]:
        """The names and each column of hyperparameters, with every value that the file holds."""
        comparison = self.comparisons[0]
        runs = [comparison.row_of_run(name) for name in comparison.filter.names]
        table = Table(comparison)
        names = [table.name_cell(row).title for row in runs]
        parts: list[dict[str, Any]] = [{"key": None, "label": "Names of runs", "values": names}]
        for column in table.columns:
            if column.id.startswith("hparam:"):
                values = dict.fromkeys(filter(None, (column.cell(row).text for row in runs)))
                key = column.id.removeprefix("hparam:")
                parts.append({"key": key, "label": column.title, "values": list(values)})
        return parts

    def _number_for(self, secret: str) -> str:
        return self._numbers.setdefault(secret, str(len(self._numbers)))

    def _view(self, comparison: Comparison) -> dict[str, Any]:
        table = Table(comparison)
        view = picture_of(comparison, table, table.rows)
        chart = Chart(comparison, table.rows, COLUMNS_IN_ALL // len(self.comparisons)).as_json()
        for row, entry in zip(table.rows, view["rows"]):
            entry["members"] = members_json(comparison, table, row) if row.is_setting else []
            for each in (entry, *entry["members"]):
                each["key"] = self._number_for(each["key"])
                each["runs"] = list(map(self._number_for, each["runs"]))
                each["ids"] = []
                each["has_notes"] = False
        for entries, field in (
            (chart["lines"], "key"),
            (view["trouble"]["named"], "run"),
            (view["columns"], "id"),
            ([view], "sorted_by"),
        ):
            for entry in entries:
                entry[field] = self._number_for(entry[field])
        return {**view, "chart": chart, "orders": self._orders(table)}

    def _orders(self, table: Table) -> dict[str, list[list[int]]]:
        """By column, the places of the rows when it ascends and when it descends."""
        places = {row.runs: place for place, row in enumerate(table.rows)}
        return {
            self._number_for(column.id): [
                [places[row.runs] for row in table.sorted_by(column, is_descending)]
                for is_descending in (False, True)
            ]
            for column in table.columns
            if column.place
        }
