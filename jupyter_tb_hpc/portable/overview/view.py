"""All that the page shows, as the `IView` of labextension/src/runs/data.ts.

It holds one page of rows and a few lines, so its size does not grow with the number of runs.
"""

from __future__ import annotations

import math
from typing import Any

from .chart import Chart, rising_tags
from .comparison import Comparison, Row
from .headline import headline_of
from .judging import Judgement
from .table import Cell, Table

MOST_LINES = 20  # as many as the chart has looks for
MOST_IN_TROUBLE = 3  # that are named above the chart
JOBS_INTERVAL = 20.0  # The server still asks the scheduler only once a minute.
MOST_SAMPLED = 20  # trainings that are looked at for rising tags


def cell_json(cell: Cell) -> dict[str, Any]:
    return {"text": cell.text, "title": cell.title, **(cell.drawn or {})}


def row_json(comparison: Comparison, table: Table, row: Row, is_member: bool) -> dict[str, Any]:
    """A run under its setting has its name in the place of all the leading columns."""
    if is_member:
        columns = table.on_screen[len(table.leading) :]
        cells = [table.name_cell(row), *(column.cell(row) for column in columns)]
    else:
        cells = [column.cell(row) for column in table.on_screen]
    return {
        "key": row.key,
        "label": comparison.label_of(row),
        "runs": row.runs,
        "cells": list(map(cell_json, cells)),
        "is_setting": row.is_setting,
        "is_open": comparison.is_open(row),
        "is_ticked": comparison.is_ticked(row),
        "has_notes": not row.is_setting and bool(comparison.judgement.notes_on(row.runs[0])),
        "ids": [comparison.judgement.trainings[name].id for name in row.runs],
        "members": members_json(comparison, table, row) if comparison.is_open(row) else [],
    }


def members_json(comparison: Comparison, table: Table, row: Row) -> list[dict[str, Any]]:
    return [row_json(comparison, table, comparison.row_of_run(name), True) for name in row.runs]


def trouble_json(comparison: Comparison) -> dict[str, Any]:
    fates = comparison.judgement.fates
    names = comparison.in_trouble
    named = [
        {
            "run": name,
            "label": comparison.name_of(comparison.row_of_run(name)),
            "text": fates[name].text,
            "fate": fates[name].name,
        }
        for name in names[:MOST_IN_TROUBLE]
    ]
    return {"named": named, "count": len(names)}


def picture_of(comparison: Comparison, table: Table, rows: list[Row]) -> dict[str, Any]:
    """The part of a view that a snapshot has too, apart from the chart."""
    return {
        "headline": headline_of(comparison)._asdict(),
        "trouble": trouble_json(comparison),
        "columns": [
            {
                "id": column.id,
                "label": column.label,
                "title": column.title,
                "is_number": column.is_number,
                "starts_high": column.starts_high,
                "can_sort": column.place is not None,
            }
            for column in table.on_screen
        ],
        "sorted_by": table.sorting.id,
        "is_descending": table.is_descending,
        "rows": [row_json(comparison, table, row, False) for row in rows],
        "row_count": len(table.rows),
        "ticked_count": sum(map(comparison.is_ticked, table.rows)),
        "run_count": len(comparison.filter.names),
        "is_grouped": comparison.is_grouped,
    }


def page_of(comparison: Comparison, table: Table) -> list[Row]:
    question = comparison.question
    limit = question.row_limit or len(table.rows)
    if question.revealed is not None:
        places = (place for place, row in enumerate(table.rows) if question.revealed in row.runs)
        limit = max(limit, next(places, 0) + 1)
    return table.rows[:limit]


def holds_for(judgement: Judgement, now: float) -> float | None:
    """The seconds after which the page should ask again, though nothing is logged."""
    seconds = judgement.holds_until - now
    is_under_way = any(fate.is_under_way for fate in judgement.fates.values())
    if judgement.history.is_failing:
        seconds = 0
    elif judgement.history.answered_at and is_under_way:
        seconds = min(seconds, JOBS_INTERVAL)
    return None if seconds == math.inf else seconds


def view_of(comparison: Comparison, now: float) -> dict[str, Any]:
    judgement = comparison.judgement
    table = Table(comparison)
    rows = page_of(comparison, table)
    charted = [row for row in table.rows if comparison.is_ticked(row)][:MOST_LINES]
    sampled = [judgement.trainings[name] for name in comparison.filter.names[:MOST_SAMPLED]]
    hidden = comparison.question.hidden
    is_as_fresh = (
        rows == table.sorted_rows[: len(rows)]
        and comparison.keys == comparison.usual_keys
        and comparison.is_grouped == comparison.would_group
    )
    return {
        **picture_of(comparison, table, rows),
        "chart": Chart(comparison, charted).as_json(),
        "now": now,
        "holds_for": holds_for(judgement, now),
        "options": {
            "tags": judgement.tags,
            "usual_tag": judgement.usual_tag,
            "criteria": [{"tag": c.tag, "goal": c.goal, "by": c.by} for c in comparison.criteria],
            "axes": [tag for tag in rising_tags(sampled) if tag != comparison.tag],
            "differing_keys": comparison.sweep.columns,
            "shown_keys": comparison.keys,
            "group_by": comparison.group_by,
            "hidden": [
                {"id": training.id, "name": name}
                for name, training in (judgement.trainings.items() if hidden else ())
                if training.id in hidden
            ],
            "can_rearrange": not is_as_fresh,
        },
    }
