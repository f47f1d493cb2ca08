"""Tells whether a file resumes the files before it, starts over, or is another writer's.

Files are taken in the order in which they were opened. A tag that a file logs at one step only
replaces nothing, and decides nothing. By its other tags, a file

- goes to another *writer*, if it logged one of them while an earlier file still did;
- *resumes*, if it gives a purge step, or goes back over at most half of the earlier points;
- otherwise begins a new *attempt*, as does one that goes on with nothing and has other hparams.

A file is judged as a whole: in a fresh start some tags first appear at a later step, and in a
resumed job some begin again at 0.
"""

from __future__ import annotations

import bisect
import contextlib
import math
from collections import Counter, defaultdict
from typing import Callable

from google.protobuf.message import DecodeError
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

from ..wire import Steps
from .excerpts import excerpts
from .runs import Curve, Piece, Run
from .series import Series
from .summary import FileSummary
from .values import SESSION, Key, TagInfo

Cuts = dict[Key, int]  # for each series, the step from which earlier points are superseded
ALL_STEPS = Steps()


def hparams_of(session: Series) -> str:
    with contextlib.suppress(DecodeError):
        found = HParamsPluginData.FromString(session.info.content).session_start_info.hparams
        return repr(sorted((name, value.SerializeToString()) for name, value in found.items()))
    return ""


def began(series: Series) -> float:
    return float(series.points.wall_time[0])


def ended(series: Series) -> float:
    return float(series.points.wall_time[-1])


def spans_steps(series: Series) -> bool:
    return series.lowest_step < series.highest_step


class Attempt:
    """The files of one attempt by one writer, and what remains of each of their series."""

    def __init__(self, progress: Callable[[], None], keeps_order: bool = False) -> None:
        self.files: list[FileSummary] = []
        self.pieces: dict[Key, list[Piece]] = {}
        self._cut: dict[tuple[FileSummary, Key], tuple[Key, int, int]] = {}  # key, step, points
        # So that a file need not look at every piece before it:
        self._totals: Counter[Key] = Counter()
        self._reach: dict[Key, list[int]] = {}  # no step up to each piece is higher
        self._logging_until: dict[Key, float] = {}
        self._progress, self._keeps_order = progress, keeps_order

    def add(self, file: FileSummary, names: dict[Key, Key]) -> None:
        self.files.append(file)
        for key, own in names.items():
            series = file.series[own]
            self.pieces.setdefault(key, []).append(
                Piece(file, own, ALL_STEPS, series.total, series)
            )
            self._totals[key] += series.total
            reach = self._reach.setdefault(key, [])
            reach.append(max([series.highest_step, *reach[-1:]]))
            if spans_steps(series):
                self._logging_until[key] = ended(series)

    def overlaps_in_time(self, curves: dict[Key, Series]) -> bool:
        return any(
            began(series) < self._logging_until.get(key, -math.inf)
            for key, series in curves.items()
        )

    def purge(self, file: FileSummary, step: int) -> None:
        """Spares what was still being written: every rank of a job gives the same purge step."""
        cuts = dict.fromkeys(self.pieces, step)
        self._apply(self._remains(cuts, lambda piece: ended(piece.outline) <= file.opened), cuts)

    def resume(self, file: FileSummary, curves: dict[Key, Series]) -> bool:
        """Supersede what a later file's curves go back over, unless it starts over."""
        cuts = {key: s.lowest_step for key, s in curves.items() if self.pieces.get(key)}
        remains = self._remains(cuts, lambda _: True)
        overlaps = dict.fromkeys(cuts, 0)
        for (key, index), rest in remains.items():
            overlaps[key] += self.pieces[key][index].total - (rest.total if rest else 0)
        if self._starts_over(file, curves, overlaps):
            return False
        again = {key for key in cuts if overlaps[key] == self._totals[key]}
        last_kept = [ended(rest) for (key, _), rest in remains.items() if rest and key not in again]
        # A tag that begins again replaces nothing, unless it first began in the abandoned part.
        abandoned_after = max(last_kept, default=math.inf)
        spared = {
            k for k in again if cuts[k] <= 1 or began(self.pieces[k][0].outline) <= abandoned_after
        }
        self._apply({at: rest for at, rest in remains.items() if at[0] not in spared}, cuts)
        return True

    def _starts_over(
        self, file: FileSummary, curves: dict[Key, Series], overlaps: dict[Key, int]
    ) -> bool:
        totals = {key: self._totals[key] for key in overlaps}
        going_on = [key for key in overlaps if 2 * overlaps[key] <= totals[key]]
        if not going_on and self._has_other_hparams(file):
            return True
        # A validation's own counter begins again in each job, and can outnumber all else.
        first = min(overlaps, key=lambda key: int(curves[key].points.offset[0]), default=None)
        if first in going_on and 2 * len(going_on) > len(overlaps):
            return False
        earlier, overlap = sum(totals.values()), sum(overlaps.values())
        if 2 * overlap <= earlier:
            return False
        # A test that is run twice goes back over the first test, but not over the training.
        sharing = {piece.file for key in overlaps for piece in self.pieces[key]}
        others = [file for file in self.files if file not in sharing]
        return 2 * overlap > earlier + sum(s.total for f in others for s in f.series.values())

    def _has_other_hparams(self, file: FileSummary) -> bool:
        """Or HParams would give one training's result for another's hyperparameters."""
        known, new = self.pieces.get(SESSION), file.series.get(SESSION)
        return bool(known and new and hparams_of(known[-1].outline) != hparams_of(new))

    def _remains(
        self, cuts: Cuts, applies: Callable[[Piece], bool]
    ) -> dict[tuple[Key, int], Series | None]:
        """What the cuts would leave of each piece that they reach, by its key and index."""
        reached: dict[FileSummary, dict[Key, tuple[Key, int]]] = defaultdict(dict)
        for key, step in cuts.items():
            pieces = self.pieces[key]
            for index in range(bisect.bisect_left(self._reach[key], step), len(pieces)):
                piece = pieces[index]
                if piece.outline.highest_step >= step and applies(piece):
                    reached[piece.file][piece.key] = key, index
        remains = {}
        for file, places in reached.items():
            wanted = {own: Steps(stop=cuts[key] - 1) for own, (key, _) in places.items()}
            for own, rest in excerpts(file, wanted, self._progress, keeps_buckets=True).items():
                remains[places[own]] = rest
        return remains

    def _apply(self, remains: dict[tuple[Key, int], Series | None], cuts: Cuts) -> None:
        for (key, index), rest in sorted(remains.items(), key=lambda entry: -entry[0][1]):
            file, own = self.pieces[key][index][:2]
            left = rest.total if rest else 0
            self._cut[file, own] = key, cuts[key], file.series[own].total - left
            kept = [Piece(file, own, Steps(stop=cuts[key] - 1), left, rest)] if rest else []
            self._totals[key] -= self.pieces[key][index].total - left
            self.pieces[key][index : index + 1] = kept
            if not kept:
                del self._reach[key][index]

    def superseded(self) -> dict[Key, list[Piece]]:
        pieces: dict[Key, list[Piece]] = {}
        order = {file: index for index, file in enumerate(self.files)}
        for (file, own), (key, step, total) in sorted(
            self._cut.items(), key=lambda entry: order[entry[0][0]]
        ):
            piece = Piece(file, own, Steps(start=step), total, file.series[own])
            pieces.setdefault(key, []).append(piece)
        return pieces

    def run_of(self, pieces: dict[Key, list[Piece]], infos: dict[Key, TagInfo]) -> Run:
        def info_of(key: Key, found: list[Piece]) -> TagInfo:
            return found[-1].outline.info if key.plugin == "hparams" else infos[key]

        curves = {
            key: Curve(info_of(key, found), found, self._keeps_order)
            for key, found in pieces.items()
            if found
        }
        return Run(min(file.earliest for file in self.files), self.files, curves)
