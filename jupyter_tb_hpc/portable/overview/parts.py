"""One of TensorBoard's runs, seen as a part of a training."""

from __future__ import annotations

import os
import posixpath
from functools import cached_property

from ..events.logset import LABEL
from ..events.runs import Run
from ..events.values import EXPERIMENT, SESSION, SESSION_END
from ..logtree.trainings import Contents, Holds, add_scalars_key
from .hparams import records
from .model import BOARD, Hparams, Scalar

REAL_TIMES_BEGIN = 1e9  # in 2001
MOST_AHEAD = 120.0  # seconds, of a node's clock over its file server's


class Part:
    """What is worked out here holds for as long as `run` does."""

    def __init__(self, name: str, run: Run, modified: float) -> None:
        self.run = run
        self._modified = modified  # the time of its newest file
        self.directory = os.path.dirname(run.files[0].path)
        # A folder may itself be named like an attempt.
        folder = name if self.directory.endswith(name) else LABEL.sub("", name)
        self.label = name[len(folder) :]  # such as " (attempt 1)"
        self.folder = BOARD if folder == "." else f"{BOARD}/{folder}"
        self.scalars = {
            key.tag: Scalar(curve) for key, curve in run.curves.items() if curve.info.is_scalar
        }

    @cached_property
    def contents(self) -> Contents:
        keys = self.run.curves.keys()
        if keys <= {EXPERIMENT}:
            return Contents(Holds.HEADER)
        curves = (scalar.curve for scalar in self.scalars.values())
        has_one_point_a_file = all(curve.total == len(curve.pieces) for curve in curves)
        if keys >= {EXPERIMENT, SESSION, SESSION_END} and has_one_point_a_file:
            return Contents(Holds.HPARAMS)
        if not self.scalars and SESSION not in keys:
            return Contents(Holds.MEDIA)
        return Contents(Holds.VALUES, next(iter(self.scalars), None) if len(keys) == 1 else None)

    @cached_property
    def hparams(self) -> Hparams:
        """Only those that need no reading."""
        return records.in_summaries(self.run)

    @cached_property
    def _last_event(self) -> float:
        pieces = (piece for curve in self.run.curves.values() for piece in curve.pieces)
        times = (float(piece.outline.points.wall_time[-1]) for piece in pieces)
        return max(times, default=self.run.start_time)

    @property
    def has_real_times(self) -> bool:
        """A writer can be given any time for an event, such as a simulation's."""
        return REAL_TIMES_BEGIN < self._last_event < self._modified + MOST_AHEAD

    @property
    def last_write(self) -> float:
        """By the events' own clock where that is real, since a copy of old logs has new files."""
        return self._last_event if self.has_real_times else self._modified

    def tag_in(self, folder: str, tag: str) -> str:
        """What the training in `folder` calls one of our tags. A subfolder adds its name."""
        subfolder = self.folder[len(folder) + 1 :]
        if key := add_scalars_key(subfolder, self.contents.only_tag):
            return f"{tag}/{key}"
        return posixpath.join(subfolder, tag.lstrip("/")) if subfolder else tag
