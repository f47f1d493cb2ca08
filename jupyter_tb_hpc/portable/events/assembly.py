"""Puts the files of one folder together as runs. Every point lands in exactly one of them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Callable, NamedTuple

from ..logtree.names import in_natural_order
from .attempts import Attempt, spans_steps
from .runs import Run
from .scan.decoder import continues
from .summary import FileSummary
from .values import Key, TagInfo


class Assembly(NamedTuple):
    """One folder's runs, by what follows its name in brackets; the main run has no such label."""

    runs: dict[str, Run]
    superseded_runs: dict[str, Run]
    superseded: int = 0  # scalar points
    superseded_others: int = 0  # images, histograms and the like
    attempts: int = 0  # all but each writer's last
    writers: int = 0  # all but the first
    longest: int = 0  # the most points that a scalar curve has
    mixed_tags: tuple[str, ...] = ()


def in_order(files: Iterable[FileSummary]) -> list[FileSummary]:
    """The files that hold an event, in the order in which they were opened."""
    begun = [file for file in files if file.opened != math.inf]
    if len(begun) > 1:
        begun.sort(key=lambda file: (file.opened, in_natural_order(file.path)))
    return begun


def keys_in_run(file: FileSummary, infos: dict[Key, TagInfo]) -> dict[Key, Key]:
    """Map each key that the file has in the run to its key in the file, and add to `infos`.

    The two differ for bare values, which continue a series of an earlier file.
    """
    file_keys = {}
    for key, info in file.declared.items():
        infos.setdefault(key, info)
    for file_key, series in file.series.items():
        key = file_key
        if not file_key.plugin:
            key = next(
                (k for k in infos if continues(file_key, k) and k not in file.series), file_key
            )
        if key.plugin:  # No dashboard shows a series that has no plugin.
            file_keys[key] = file_key
            infos.setdefault(key, series.info)
    return file_keys


def assemble(
    files: Iterable[FileSummary], purge: bool = True, progress: Callable[[], None] = lambda: None
) -> Assembly:
    """Sort files into attempts and writers, by the rules in `attempts.py`.

    Without `purge`, all is one run. Raises if a file must be read again, and cannot be.
    """
    writers: list[list[Attempt]] = []  # each with its attempts
    infos: dict[Key, TagInfo] = {}
    for file in in_order(files):
        file_keys = keys_in_run(file, infos)
        curves = {}  # Without purging, only other hyperparameters can then begin an attempt.
        if purge and writers:
            series = {key: file.series[file_key] for key, file_key in file_keys.items()}
            curves = {key: each for key, each in series.items() if spans_steps(each)}
        attempts = next(
            (writer for writer in writers if not writer[-1].overlaps_in_time(curves)), None
        )
        if attempts is None:
            attempts = [Attempt(progress, keeps_order=not purge)]
            writers.append(attempts)
        elif purge and file.purge_step is not None:
            attempts[-1].purge(file, file.purge_step)
        elif not attempts[-1].resume(file, curves):
            attempts.append(Attempt(progress))
        attempts[-1].add(file, file_keys)
    return named(writers, infos)


def named(writers: list[list[Attempt]], infos: dict[Key, TagInfo]) -> Assembly:
    """Make a run of each attempt, label it, and count what the board's status reports."""
    runs = {}
    superseded = {}
    for writer, attempts in enumerate(writers, 1):
        for number, attempt in enumerate(attempts, 1):
            labels = [f"writer {writer}"] if writer > 1 else []
            if number < len(attempts):
                labels.append(f"attempt {number}")
            runs[", ".join(labels)] = attempt.run_of(attempt.pieces, infos)
            if pieces := attempt.superseded():
                superseded[", ".join([*labels, "superseded"])] = attempt.run_of(pieces, infos)
    plugins: dict[str, str] = {}
    mixed = [key.tag for key in infos if plugins.setdefault(key.tag, key.plugin) != key.plugin]
    scalars = [c for run in runs.values() for c in run.curves.values() if c.info.is_scalar]
    replaced = [curve for run in superseded.values() for curve in run.curves.values()]
    return Assembly(
        runs,
        superseded,
        superseded=sum(curve.total for curve in replaced if curve.info.is_scalar),
        superseded_others=sum(curve.total for curve in replaced if not curve.info.is_scalar),
        attempts=len(runs) - len(writers),
        writers=max(0, len(writers) - 1),
        longest=max((curve.total for curve in scalars), default=0),
        mixed_tags=tuple(dict.fromkeys(mixed)),
    )
