"""Hyperparameters from the records that TensorBoard's HParams dashboard reads."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable

from google.protobuf.message import DecodeError
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

from ...events.runs import Piece, Run
from ...events.values import SESSION
from ...logtree.sources import printable
from ..model import Hparams, Source, Value
from .logged import values_at
from .values import dotted, plain

MOST_RECORDS = 100  # in one file; a script may log the same one at every step


def pieces_of(run: Run) -> list[Piece]:
    return run.curves[SESSION].pieces if SESSION in run.curves else []


def in_summaries(run: Run) -> Hparams:
    """From one record of each file, under the keys that were logged. This reads no file."""
    return added_up(piece.outline.info.content for piece in pieces_of(run))


def read(run: Run) -> list[Source]:
    sources = []
    for piece in pieces_of(run):
        contents = [piece.outline.info.content]
        if piece.total > 1:
            values = values_at(piece.file, piece.outline.points.offset[:MOST_RECORDS].tolist())
            contents = [v.metadata.plugin_data.content for v in values if v.tag == SESSION.tag]
        hparams = {dotted(key): value for key, value in added_up(contents).items()}
        sources.append(Source(f"HParams records in {printable(piece.file.path)}", hparams))
    return sources


def added_up(contents: Iterable[bytes]) -> Hparams:
    """A later record adds to an earlier one, and replaces nothing."""
    hparams: dict[str, Value] = {}
    for content in contents:
        with contextlib.suppress(DecodeError):
            logged = HParamsPluginData.FromString(content).session_start_info.hparams
            for key, value in sorted(logged.items()):
                kind = value.WhichOneof("kind")
                if kind in ("number_value", "string_value", "bool_value"):
                    hparams.setdefault(key, plain(getattr(value, kind)))
    return hparams
