"""The data of a snapshot: the table with all its tags, and every curve thinned."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ..wire import Steps
from .bands import Band, band_of, columns_each
from .scrubbing import Scrubber
from .table import table_of
from .trainings import Training

ALL_COLUMNS = 150_000  # of about 40 bytes
FEWEST_COLUMNS = 50


def rounded(band: Band) -> Band:
    """To what a chart can show. The table's figures keep all their digits."""
    return {
        name: [float(f"{v:.7g}") if isinstance(v, float) else v for v in values]
        for name, values in band.items()
    }


def snapshot_of(
    trainings: Mapping[str, Training],
    names: Sequence[str],
    now: float,
    warnings: int,
    choices: Mapping[str, Any],
) -> bytes:
    """The `ISnapshot` of labextension/src/runs/data.ts, safe to put inside a script element.

    Of the dashboard's `choices`, only those are kept that name what the snapshot has.
    """
    table = table_of(trainings, None, now, names)
    curves = [curve for row in table["runs"] for curve in trainings[row["name"]].curves.values()]
    columns = columns_each(len(curves), ALL_COLUMNS, FEWEST_COLUMNS)
    scrubber = Scrubber(path for training in trainings.values() for path in training.files)
    clean, ticked, bands = scrubber.text, set(choices.get("ticked", names)), {}
    kept = {
        "tags": [clean(tag) for tag in choices.get("tags", ()) if tag in table["tags"]],
        "best": {clean(t): end for t, end in choices.get("best", {}).items() if t in table["tags"]},
        "exceptions": [clean(name) for name in names if name not in ticked],
        **{name: bool(choices.get(name)) for name in ("isLog", "groupsSeeds")},
    }
    for row in table["runs"]:
        training, row["name"] = trainings[row["name"]], clean(row["name"])
        for tag in training.non_finite:
            row["reason"] = row["reason"].replace(f"{tag} was", f"{clean(tag)} was")
        row["hparams"] = {clean(k): scrubber.hparam(k, v) for k, v in row["hparams"].items()}
        row["scalars"] = {clean(tag): figures for tag, figures in row["scalars"].items()}
        row["sparks"] = {clean(tag): rounded(band) for tag, band in row["sparks"].items()}
        bands[row["name"]] = {
            clean(tag): rounded(band_of(curve, Steps(), columns))
            for tag, curve in training.curves.items()
        }
    table.update({key: list(map(clean, table[key])) for key in ("tags", "chosen", "hparams")})
    left_out = len(trainings) - len(table["runs"])
    facts = {"columns": columns, "left_out": left_out, "warnings": warnings, "choices": kept}
    text = json.dumps({"table": table, "bands": bands, **facts}, separators=(",", ":"))
    return text.replace("<", "\\u003c").encode()
