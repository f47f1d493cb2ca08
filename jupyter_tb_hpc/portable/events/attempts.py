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
    """A session's hyperparameters as text, for comparing."""
    with contextlib.suppress(DecodeError):
        hparams = HParamsPluginData.FromString(session.info.content).session_start_info.hparams
        return repr(sorted((name, value.SerializeToString()) for name, value in hparams.items()))
    return ""


def began(series: Series) -> float:
    return float(series.points.wall_time[0])


def ended(series: Series) -> float:
    return float(series.points.wall_time[-1])


def spans_steps(series: Series) -> bool:
    """Whether a series has points at more than one step."""
    return series.lowest_step < series.highest_step


class Attempt:
    """The files of one attempt by one writer, and what remains of each of their series."""

    def __init__(self, progress: Callable[[], None], keeps_order: bool = False) -> None:
        self.files: list[FileSummary] = []
        self.pieces: dict[Key, list[Piece]] = {}
        self._cut: dict[tuple[FileSummary, Key], tuple[Key, int, int]] = {}  # key, step, points
        # These running totals save each new file from looking at every piece before it.
        self._totals: Counter[Key] = Counter()
        # For each piece of a series, this has a bound on the steps of all pieces up to that one.
        self._reach: dict[Key, list[int]] = {}
        self._logging_until: dict[Key, float] = {}
        self._progress = progress
        self._keeps_order = keeps_order

    def add(self, file: FileSummary, file_keys: dict[Key, Key]) -> None:
        """Add a file whole. `file_keys` maps each key in the run to the file's key for it."""
        self.files.append(file)
        for key, file_key in file_keys.items():
            series = file.series[file_key]
            self.pieces.setdefault(key, []).append(
                Piece(file, file_key, ALL_STEPS, series.total, series)
            )
            self._totals[key] += series.total
            reach = self._reach.setdefault(key, [])
            reach.append(max([series.highest_step, *reach[-1:]]))
            if spans_steps(series):
                self._logging_until[key] = ended(series)

    def overlaps_in_time(self, curves: dict[Key, Series]) -> bool:
        """Whether any of these curves began while this attempt was still logging its tag."""
        return any(
            began(series) < self._logging_until.get(key, -math.inf)
            for key, series in curves.items()
        )

    def purge(self, file: FileSummary, step: int) -> None:
        """Supersede the points from `step` on, in the pieces that ended before `file` was opened.

        Pieces that were still being written are spared, since every rank gives the same purge step.
        """
        cuts = dict.fromkeys(self.pieces, step)
        self._apply(self._remains(cuts, lambda piece: ended(piece.outline) <= file.opened), cuts)

    def resume(self, file: FileSummary, curves: dict[Key, Series]) -> bool:
        """Supersede what a later file's curves go back over. Returns False if it starts over."""
        cuts = {key: s.lowest_step for key, s in curves.items() if self.pieces.get(key)}
        remains = self._remains(cuts, lambda _: True)
        overlaps = dict.fromkeys(cuts, 0)
        for (key, index), rest in remains.items():
            overlaps[key] += self.pieces[key][index].total - (rest.total if rest else 0)
        if self._starts_over(file, curves, overlaps):
            return False
        begun_again = {key for key in cuts if overlaps[key] == self._totals[key]}
        last_kept = [
            ended(rest) for (key, _), rest in remains.items() if rest and key not in begun_again
        ]
        # A tag that begins again replaces nothing, unless it first began in the abandoned part.
        abandoned_after = max(last_kept, default=math.inf)
        spared = {
            k
            for k in begun_again
            if cuts[k] <= 1 or began(self.pieces[k][0].outline) <= abandoned_after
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
        earlier = sum(totals.values())
        overlap = sum(overlaps.values())
        if 2 * overlap <= earlier:
            return False
        # A test that is run twice goes back over the first test, but not over earlier files.
        sharing = {piece.file for key in overlaps for piece in self.pieces[key]}
        others = [file for file in self.files if file not in sharing]
        return 2 * overlap > earlier + sum(s.total for f in others for s in f.series.values())

    def _has_other_hparams(self, file: FileSummary) -> bool:
        """Whether the file logs other hyperparameters than this attempt did.

        In one run, HParams would give one attempt's result for the other's hyperparameters.
        """
        known = self.pieces.get(SESSION)
        new = file.series.get(SESSION)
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
            wanted = {file_key: Steps(stop=cuts[key] - 1) for file_key, (key, _) in places.items()}
            for file_key, rest in excerpts(
                file, wanted, self._progress, keeps_buckets=True
            ).items():
                remains[places[file_key]] = rest
        return remains

    def _apply(self, remains: dict[tuple[Key, int], Series | None], cuts: Cuts) -> None:
        """Replace pieces by what remains of them, the last first so that indices stay valid."""
        for (key, index), rest in sorted(remains.items(), key=lambda entry: -entry[0][1]):
            file, file_key = self.pieces[key][index][:2]
            left = rest.total if rest else 0
            self._cut[file, file_key] = key, cuts[key], file.series[file_key].total - left
            kept = [Piece(file, file_key, Steps(stop=cuts[key] - 1), left, rest)] if rest else []
            self._totals[key] -= self.pieces[key][index].total - left
            self.pieces[key][index : index + 1] = kept
            if not kept:
                del self._reach[key][index]

    def superseded(self) -> dict[Key, list[Piece]]:
        """The pieces that were cut off, in the order of their files."""
        pieces: dict[Key, list[Piece]] = {}
        order = {file: index for index, file in enumerate(self.files)}
        for (file, file_key), (key, step, total) in sorted(
            self._cut.items(), key=lambda entry: order[entry[0][0]]
        ):
            piece = Piece(file, file_key, Steps(start=step), total, file.series[file_key])
            pieces.setdefault(key, []).append(piece)
        return pieces

    def run_of(self, pieces: dict[Key, list[Piece]], infos: dict[Key, TagInfo]) -> Run:
        """Make a run of these pieces, which are either the remaining or the superseded ones."""

        def info_of(key: Key, own_pieces: list[Piece]) -> TagInfo:
            return own_pieces[-1].outline.info if key.plugin == "hparams" else infos[key]

        curves = {
            key: Curve(info_of(key, own_pieces), own_pieces, self._keeps_order)
            for key, own_pieces in pieces.items()
            if own_pieces
        }
        return Run(min(file.earliest for file in self.files), self.files, curves)
