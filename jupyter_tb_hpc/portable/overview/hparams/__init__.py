"""A run's hyperparameters. Each source of them has a file here, and `hparams_of` asks them all."""

from __future__ import annotations

from ...events.runs import Run
from ..model import Hparams
from . import records


def hparams_of(run: Run) -> Hparams:
    return records.read(run)
