"""Runs as text for a terminal: the headline, the table, and the runs in trouble."""

import itertools
import os
import re
import shutil
import sys
import textwrap
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from tabulate import tabulate
from wcwidth import wcswidth

from ..portable.overview.bands import samples_of, trace_of
from ..portable.overview.chart import mean_band
from ..portable.overview.comparison import Comparison, Row
from ..portable.overview.headline import headline_of
from ..portable.overview.judging import Judgement
from ..portable.overview.labels import Wording, counted, score_label
from ..portable.overview.model import Criterion, Value
from ..portable.overview.question import Question
from ..portable.overview.table import Table
from ..schedulers import SCHEDULER_NAME
from .servers import harmless

LEVELS = "▁▂▃▄▅▆▇█"
SPARK_WIDTH = 8
NARROWEST_NAME = len("Setting")
GAP = 2
OUTPUT_LINES = 6
MOST_OUTPUTS = 10
WORTH_SAYING = 10  # seconds since the scheduler answered
BOLD = "1"
COLOURS = {"diverged": "31", "failed": "31", "stalled": "33", "running": "32"}
FATE = re.compile("|".join(COLOURS))


class Harmless(Wording):
    """Users' text, as it may reach a terminal."""

    def name(self, name: str) -> str:
        return harmless(name)

    text = tag = name  # type: ignore[assignment]

    def value(self, key: str, value: Value) -> str:
        return harmless(super().value(key, value))


def styled(text: str, code: str | None) -> str:
    has_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    is_capable = os.environ.get("TERM") != "dumb"
    return f"\x1b[{code}m{text}\x1b[0m" if code and has_colour and is_capable else text


def wrapped(text: str, width: int, indent: str = "") -> list[str]:
    """`textwrap` counts letters, so a text with wide ones gets fewer a line."""
    if text.isascii() and len(indent + text) <= width:
        return [indent + text]
    most = width // 2 if wcswidth(text) > len(text) else width
    options = {"break_on_hyphens": False, "initial_indent": indent, "subsequent_indent": indent}
    return textwrap.wrap(text, most, **options) or [""]  # type: ignore[arg-type]


def sparkline(comparison: Comparison, row: Row) -> str:
    """A run's curve, or the mean of a setting's sound runs. A `!` stands for NaN or infinity."""
    judgement = comparison.judgement
    names = [name for name in row.runs if judgement.fates[name].is_sound] or row.runs
    scalars = (judgement.trainings[name].measured.get(comparison.tag or "") for name in names)
    samples = [samples_of(scalar.curve) for scalar in scalars if scalar]
    traces = list(filter(None, (trace_of(each, each.step, SPARK_WIDTH) for each in samples)))
    if not traces:
        return ""
    means = traces[0].mean if len(traces) == 1 else mean_band(traces, SPARK_WIDTH)["mean"]
    values = [None if value is None or not np.isfinite(value) else value for value in means]
    lowest = min((value for value in values if value is not None), default=0)
    span = max((value for value in values if value is not None), default=0) - lowest
    shares = (None if value is None else (value - lowest) / (span or 1) for value in values)
    return "".join("!" if s is None else LEVELS[round(s * (len(LEVELS) - 1))] for s in shares)


def description_of(comparison: Comparison, row: Row) -> str:
    """A row's name where it needs one, and the hyperparameters that differ."""
    name = comparison.name_of(row) if not row.is_setting or comparison.needs_names else ""
    keys = [key for key in comparison.keys if not row.is_setting or key in comparison.setting_keys]
    pairs = [
        comparison.pair_of(row, key)
        for key in keys
        if key in row.hparams and (row.hparams[key] != "None" or key in comparison.naming_keys)
    ]
    unnamed = [pair for pair in pairs if not re.search(rf"{re.escape(pair)}(?![\d.])", name)]
    return " ".join(filter(None, [name, *unnamed])) or comparison.name_of(row)


def figures_of(comparison: Comparison) -> dict[str, list[str]]:
    """The cells of all columns but the first, by heading."""
    rows = comparison.rows
    trainings = comparison.judgement.trainings
    table = Table(comparison)
    by_id = {column.id: column for column in table.columns}

    def step_of(row: Row) -> str:
        steps = [trainings[name].step for name in row.runs]
        return "" if set(steps) == {None} else f"{max(step or 0 for step in steps):,}"

    columns = {
        "Fate": [by_id["status"].cell(row).text.replace(", ", "\n") for row in rows],
        "Step": list(map(step_of, rows)),
    }
    optional = {"Score": table.ranked, "n": by_id.get("n"), "Job": by_id.get("job")}
    for heading, column in optional.items():
        if column:
            columns[heading] = [harmless(column.cell(row).text).replace(", ", "\n") for row in rows]
    return {**columns, "Curve": [sparkline(comparison, row) for row in rows]}


def table_of(comparison: Comparison, width: int) -> str:
    columns = figures_of(comparison)

    def room() -> int:
        lines = ("\n".join([heading, *texts]).split("\n") for heading, texts in columns.items())
        return width - sum(max(map(len, each)) + GAP for each in lines)

    for spare in ("Curve", "Job", "Step"):
        if room() < NARROWEST_NAME:
            columns.pop(spare, None)
    # A description that is too long for its column gets a line of its own, above its figures.
    descriptions = [description_of(comparison, row) for row in comparison.rows]
    name_width = room()
    names = [text if wcswidth(text) <= name_width else "" for text in descriptions]
    columns["Fate"] = [FATE.sub(lambda m: styled(m[0], COLOURS[m[0]]), t) for t in columns["Fate"]]
    columns = {"Setting" if comparison.is_grouped else "Run": names, **columns}
    sides = ["right" if heading in ("Step", "Score", "n") else "left" for heading in columns]
    # The headings go in as a row, since the library would give each two more places.
    rows = [[styled(heading, BOLD) for heading in columns], *zip(*columns.values(), strict=True)]
    heading, *figures = tabulate(
        rows, tablefmt="plain", disable_numparse=True, colalign=sides
    ).split("\n")
    lines = [heading]
    unplaced = iter(figures)
    for description, row in zip(descriptions, rows[1:], strict=True):
        lines += [] if row[0] else wrapped(description, width)
        lines += itertools.islice(unplaced, max(cell.count("\n") for cell in row) + 1)
    return "\n".join(lines)


def trouble_of(comparison: Comparison, width: int) -> list[str]:
    judgement = comparison.judgement
    names = comparison.in_trouble
    lines = ["", styled(f"{counted(len(names), 'run')} in trouble", BOLD)] if names else []
    for place, name in enumerate(names):
        fate = judgement.fates[name]
        title = wrapped(f"{comparison.name_of(comparison.row_of_run(name))}: {fate.text}", width)
        lines += ["", *(styled(line, COLOURS[fate.name]) for line in title)]
        lines += wrapped(harmless(" ".join([fate.reason, *judgement.job_notes(name)])), width, "  ")
        output = judgement.output_of(name) if place < MOST_OUTPUTS else None
        if output:
            path, last_lines = output
            lines += wrapped(f"{harmless(path)} ends:", width, "  ")
            for line in last_lines[-OUTPUT_LINES:]:
                lines += wrapped(harmless(line.expandtabs()), width, "  | ")
    return lines


def footnotes_of(comparison: Comparison) -> list[str]:
    judgement = comparison.judgement
    history = judgement.history
    notes = []
    if comparison.criterion:
        label = score_label(comparison.criterion, comparison.wording)
        mean = ", as a mean ± its deviation" if comparison.is_grouped else ""
        notes.append(f"The score is the {label}{mean}.")
    if history.lack and not history.is_failing and any(map(judgement.lacks_job, judgement.fates)):
        notes.append(history.lack)
    age = time.time() - (history.answered_at or time.time())
    if age > WORTH_SAYING:
        notes.append(f"{SCHEDULER_NAME} was asked {age:.0f} seconds ago.")
    return notes


def report_of(judgement: Judgement, criterion: Criterion | None, group_by: Sequence[str]) -> str:
    question = Question(group_by=tuple(group_by))
    if criterion:
        goals = {criterion.tag: criterion.goal}
        question = replace(question, tags=(criterion.tag,), goals=goals, by=criterion.by)
    comparison = Comparison(judgement, question, Harmless())
    width = shutil.get_terminal_size((80, 24)).columns
    lead, name, rest, remarks = headline_of(comparison)
    lines = [styled(line, BOLD) for line in wrapped(lead + name + rest, width)]
    if remarks:
        lines += wrapped(harmless(" ".join(remarks)), width)
    lines += ["", table_of(comparison, width)]
    if notes := footnotes_of(comparison):
        lines += ["", *wrapped(" ".join(notes), width)]
    return "\n".join([*lines, *trouble_of(comparison, width)])
