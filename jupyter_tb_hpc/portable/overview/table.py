"""The trainings as JSON: for the `runs` route, and for the dashboard's table."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Callable

from ..wire import Steps
from .bands import band_of
from .figures import figures_of
from .status import Verdict, verdicts_on
from .trainings import Training

SPARK_COLUMNS = 24
HELD_OUT = r"(?!.*train(ing)?$)(?=.*(?<![a-z])(val|valid|validation|eval|dev)(?![a-z]))"
# The first that some tag fits is the one that people most likely rank by.
LIKELY_TAGS = [
    re.compile(pattern, re.I)
    for pattern in (
        HELD_OUT + ".*loss",
        HELD_OUT + ".*(acc|reward|return|score|error|f1|auc|iou)",
        "(?=.*test).*(loss|acc)",
        ".*(reward|_rew_|return)",
        ".*loss",
        ".*acc",
        "",
    )
]


def first_tag(counts: Counter[str]) -> list[str]:
    """None if there are no tags. One that few trainings have is of no use for ranking."""
    most = max(counts.values(), default=0)
    common = [tag for tag, count in counts.items() if 2 * count >= most]
    common.sort(key=lambda tag: (tag.endswith(("step", "max", "min", "std")), len(tag), tag))
    return next(([tag] for likely in LIKELY_TAGS for tag in common if likely.match(tag)), [])


def differing_hparams(trainings: Mapping[str, Training]) -> list[str]:
    """Trainings with none at all, such as one that died before it logged them, do not count."""
    sets = [training.hparams for training in trainings.values() if training.hparams]
    names = sorted({name for hparams in sets for name in hparams})
    return [name for name in names if len({repr(hparams.get(name)) for hparams in sets}) > 1]


def row_of(
    name: str, training: Training, verdict: Verdict, is_wanted: Callable[[str], bool]
) -> dict[str, Any]:
    """The `Run` of docs/openapi.yaml."""
    return {
        "name": name,
        "status": verdict.status,
        "reason": verdict.reason,
        "step": training.step,
        "last_write": training.last_write,
        "hparams": training.hparams,
        "scalars": {t: figures_of(curve) for t, curve in training.curves.items() if is_wanted(t)},
    }


def table_of(
    trainings: Mapping[str, Training],
    tags: Sequence[str] | None,
    now: float,
    names: Sequence[str] | None = None,
) -> dict[str, Any]:
    """The `ITable` of labextension/src/runs/data.ts. With no `tags` that exist, it picks one.

    None stands for all tags, and for all names. Statuses go by all trainings in any case.
    """
    verdicts = verdicts_on(trainings, now)
    if names is not None:
        trainings = {name: trainings[name] for name in names if name in trainings}
    counts = Counter(tag for training in trainings.values() for tag in training.curves)
    chosen = [tag for tag in tags or () if tag in counts] or first_tag(counts)
    wanted, hparams, rows = (
        set(counts if tags is None else chosen),
        differing_hparams(trainings),
        [],
    )
    for name, training in trainings.items():
        row = row_of(name, training, verdicts[name], wanted.__contains__)
        row["hparams"] = {key: training.hparams[key] for key in hparams if key in training.hparams}
        curves = {tag: training.curves[tag] for tag in row["scalars"]}
        row["sparks"] = {tag: band_of(c, Steps(), SPARK_COLUMNS) for tag, c in curves.items()}
        rows.append(row)
    until = min((verdict.holds_until for verdict in verdicts.values()), default=math.inf)
    return {
        "now": now,
        "holds_for": None if until == math.inf else until - now,
        "tags": sorted(counts),
        "chosen": chosen,
        "hparams": hparams,
        "runs": rows,
    }
