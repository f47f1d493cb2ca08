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
    attempts: int = 0  # earlier ones
    writers: int = 0  # other ones
    longest: int = 0  # points in a scalar curve
    mixed_tags: tuple[str, ...] = ()


def in_order(files: Iterable[FileSummary]) -> list[FileSummary]:
    begun = [file for file in files if file.opened != math.inf]
    if len(begun) > 1:
        begun.sort(key=lambda file: (file.opened, in_natural_order(file.path)))
    return begun


def keys_in_run(file: FileSummary, infos: dict[Key, TagInfo]) -> dict[Key, Key]:
    """The file's own key for each key of the run. Bare values go on from an earlier file's."""
    names = {}
    for own, series in file.series.items():
        key = own
        if not own.plugin:
            key = next((k for k in infos if continues(own, k) and k not in file.series), own)
        if key.plugin:  # no dashboard shows the others
            names[key] = own
            infos.setdefault(key, series.info)
    return names


def assemble(
    files: Iterable[FileSummary], purge: bool = True, progress: Callable[[], None] = lambda: None
) -> Assembly:
    """Without `purge`, all is one run. Raises if a file must be read again, and cannot be."""
    writers: list[list[Attempt]] = []  # each with its attempts
    infos: dict[Key, TagInfo] = {}
    for file in in_order(files):
        names = keys_in_run(file, infos)
        series = {key: file.series[own] for key, own in names.items()} if purge and writers else {}
        curves = {key: found for key, found in series.items() if spans_steps(found)}
        attempts = next((w for w in writers if not w[-1].overlaps_in_time(curves)), None)
        if attempts is None:
            writers.append(attempts := [Attempt(progress, keeps_order=not purge)])
        elif purge and file.purge_step is not None:
            attempts[-1].purge(file, file.purge_step)
        elif not attempts[-1].resume(file, curves):
            attempts.append(Attempt(progress))
        attempts[-1].add(file, names)
    return named(writers, infos)


def named(writers: list[list[Attempt]], infos: dict[Key, TagInfo]) -> Assembly:
    runs, superseded = {}, {}
    for writer, attempts in enumerate(writers, 1):
        for attempt, training in enumerate(attempts, 1):
            labels = [f"writer {writer}"] * (writer > 1)
            labels += [f"attempt {attempt}"] * (attempt < len(attempts))
            runs[", ".join(labels)] = training.run_of(training.pieces, infos)
            if pieces := training.superseded():
                superseded[", ".join([*labels, "superseded"])] = training.run_of(pieces, infos)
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
