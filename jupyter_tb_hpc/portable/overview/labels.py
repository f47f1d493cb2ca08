"""Names, keys and numbers as Runs writes them."""

from __future__ import annotations

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence

from .model import ALL_STEPS, Criterion, Fate, Spread, Training, Value
from .settings import as_text

MEAN_DIGITS = 4
MOST_EXTRA_DIGITS = 3  # so that a small deviation does not read as 0
ALIKE = 100  # Means within this factor of a column's best get as many decimals as it has.


class Wording:
    """All of the user's text passes through here on its way to a table or chart.

    This one leaves it as it is. A snapshot's takes out what must not be given away.
    """

    def name(self, name: str) -> str:
        return name

    def text(self, text: str) -> str:
        return text

    def tag(self, tag: str) -> str:
        return tag

    def value(self, key: str, value: Value) -> str:
        return as_text(value)

    def reason(self, training: Training, fate: Fate) -> str:
        return fate.reason


def searchable(text: str) -> str:
    """The form in which a filter and what it looks in are compared."""
    return unicodedata.normalize("NFC", text).lower()


def without_shared_parts(names: Sequence[str]) -> dict[str, str]:
    """Each name without the folders that all of them have, unless two would then be alike."""
    parts = {name: name.split("/") for name in names}
    counts = Counter(part for each in parts.values() for part in set(each))
    labels = {}
    for name, each in parts.items():
        own_parts = [part for part in each if counts[part] < len(names)]
        labels[name] = "/".join(own_parts or each[-1:])
    is_distinct = len(set(labels.values())) == len(names)
    return labels if is_distinct and len(names) > 1 else {name: name for name in names}


def short_keys(keys: Sequence[str]) -> dict[str, str]:
    """Each key as its last part, where that says enough and no other key ends alike."""
    last_parts = Counter(key.rpartition(".")[2] for key in keys)
    short = {}
    for key in keys:
        last_part = key.rpartition(".")[2]
        # `model.name` and `layers.0` would say nothing as `name` and `0`.
        says_enough = last_part == "lr" or "_" in last_part.strip("_")
        short[key] = last_part if says_enough and last_parts[last_part] == 1 else key
    return short


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def number_text(value: float) -> str:
    """Six digits, and whole numbers in full."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else str(value).replace("inf", "Infinity")
    return f"{int(value):,}" if value == int(value) and abs(value) < 1e12 else f"{value:,.6g}"


def decimals_for(spread: Spread) -> int:
    """Enough for four digits of the mean, and mostly for one of the deviation."""
    decimals = MEAN_DIGITS - 1 - math.floor(math.log10(abs(spread.mean or spread.std or 1)))
    if spread.std and math.isfinite(spread.std):
        for_std = -math.floor(math.log10(spread.std))
        decimals = max(decimals, min(for_std, decimals + MOST_EXTRA_DIGITS))
    return max(0, decimals)


def spread_text(spread: Spread, best: Spread) -> str:
    """Such as `0.1824 ± 0.0031`. A column's means have the decimals of its `best` one."""
    if spread.mean is None:
        return ""
    size = abs(spread.mean)
    if size and not 1e-4 <= size < 1e7:
        form = f".{MEAN_DIGITS - 1}e"
    else:
        is_alike = 10 * size >= abs(best.mean or 0) >= size / ALIKE
        form = f",.{decimals_for(best if is_alike else spread)}f"
    return " ± ".join(format(each, form) for each in (spread.mean, spread.std) if each is not None)


def score_label(criterion: Criterion, wording: Wording) -> str:
    """Such as `lowest val/loss` or `final reward`: what a training's score is."""
    figure = criterion.extreme if criterion.by == "best" else criterion.by
    return f"{figure} {wording.tag(criterion.tag)}"


def steps_text(criterion: Criterion) -> str:
    """Such as ` in steps 10 to 99`, or nothing if all steps count."""
    start, stop = criterion.steps
    if start == ALL_STEPS.start:
        return "" if stop == ALL_STEPS.stop else f" up to step {stop:,}"
    return f" from step {start:,}" if stop == ALL_STEPS.stop else f" in steps {start:,} to {stop:,}"
