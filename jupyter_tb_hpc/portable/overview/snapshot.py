"""The data of a snapshot: the table with all its tags, and every curve thinned."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ..wire import Steps
from .bands import Band, band_of, columns_each
from .judging import Judgement
from .scrubbing import Scrubber
from .table import table_of

ALL_COLUMNS = 150_000  # of about 40 bytes
FEWEST_COLUMNS = 50


def rounded(band: Band) -> Band:
    """To what a chart can show. The table's figures keep all their digits."""
    return {
        name: [float(f"{v:.7g}") if isinstance(v, float) else v for v in values]
        for name, values in band.items()
    }


def snapshot_of(
    judgement: Judgement, names: Sequence[str], warnings: int, choices: Mapping[str, Any]
) -> bytes:
    """The `ISnapshot` of labextension/src/runs/data.ts, safe to put inside a script element.

    Of the dashboard's `choices`, only those are kept that name what the snapshot has.
    """
    trainings = judgement.trainings
    table = table_of(judgement, None, names)
    shown = {row["name"]: trainings[row["name"]] for row in table["runs"]}
    curves = sum(len(training.scalars) for training in shown.values())
    columns = columns_each(curves, ALL_COLUMNS, FEWEST_COLUMNS)
    scrubber = Scrubber(path for training in trainings.values() for path in training.files)
    clean = scrubber.text

    def by_clean_tag(by_tag: Mapping[str, Any]) -> dict[str, Any]:
        return {clean(tag): value for tag, value in by_tag.items() if tag in table["criteria"]}

    ticked = set(choices.get("ticked", names))
    kept_choices = {
        "tags": [clean(tag) for tag in choices.get("tags", ()) if tag in table["criteria"]],
        "best": by_clean_tag(choices.get("best", {})),
        "exceptions": [clean(name) for name in names if name not in ticked],
        **{name: bool(choices.get(name)) for name in ("isLog", "groupsSeeds")},
    }
    bands = {}
    settings: dict[str, str] = {}
    for row, training in zip(table["runs"], shown.values()):
        row["name"] = clean(row["name"])
        row["setting"] = settings.setdefault(
            row["setting"], row["name"]
        )  # its own name holds values
        # A failure's last words, and notes on files, can hold anything.
        words = (source.failure for source in training.configuration.sources)
        reason = row["reason"].removesuffix(next(filter(None, words), "")).strip()
        row["reason"] = scrubber.sentence(reason)
        row["notes"] = []
        row["hparams"] = {clean(k): scrubber.hparam(k, v) for k, v in row["hparams"].items()}
        row["sparks"] = {tag: rounded(band) for tag, band in row["sparks"].items()}
        row.update({field: by_clean_tag(row[field]) for field in ("scalars", "sparks", "ranks")})
        bands[row["name"]] = {
            clean(tag): rounded(band_of(scalar.curve, Steps(), columns))
            for tag, scalar in training.scalars.items()
        }
    table.update({key: list(map(clean, table[key])) for key in ("tags", "chosen", "hparams")})
    snapshot = {
        "table": {**table, "criteria": by_clean_tag(table["criteria"])},
        "bands": bands,
        "columns": columns,
        "left_out": len(trainings) - len(shown),
        "warnings": warnings,
        "choices": kept_choices,
    }
    return json.dumps(snapshot, separators=(",", ":")).replace("<", "\\u003c").encode()
