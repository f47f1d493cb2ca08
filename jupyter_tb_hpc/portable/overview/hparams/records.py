"""Hyperparameters from the records that TensorBoard's HParams dashboard reads."""

from __future__ import annotations

from ...events.runs import Run
from ...events.values import SESSION
from ..figures import in_json
from ..model import Hparams


def read(run: Run) -> Hparams:
    hparams = {}
    for record in run.hparams_records(SESSION):
        for name, value in record.session_start_info.hparams.items():
            kind = value.WhichOneof("kind")
            if kind == "number_value":
                hparams[name] = in_json(value.number_value)
            elif kind in ("string_value", "bool_value"):
                hparams[name] = getattr(value, kind)
    return hparams
