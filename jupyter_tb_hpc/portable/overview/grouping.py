"""Puts TensorBoard's runs together as trainings, and keeps those current as the logs change."""

from __future__ import annotations

import bisect
import os
import posixpath
import threading
from collections import defaultdict
from collections.abc import Mapping, Set
from typing import NamedTuple

from ..events.logset import LogSet
from ..events.runs import Run
from ..logtree.trainings import Contents, Holds, training_folders
from ..logtree.tree import unused
from .model import BOARD, Scalar, Training, Trainings
from .parts import Part


class Group(NamedTuple):
    """The parts that make one training."""

    folder: str
    label: str  # such as " (attempt 1)"
    parts: list[Part]

    @property
    def name(self) -> str:
        return (self.folder[len(BOARD) + 1 :] or ".") + self.label


class TrainingSet:
    """The trainings of some logs, as yet without their configurations. It reads no file.

    When the logs change, only the folders that did are done anew.
    """

    def __init__(self, logs: LogSet) -> None:
        self._logs = logs
        self._lock = threading.Lock()
        self._revision: int | None = None
        self._trainings: Trainings = {}
        self._parts: dict[str, Part] = {}
        self._layout: tuple[dict[str, Contents], list[str]] = {}, []
        self._training_folders: dict[str, str] = {}
        self._taken_tags: Set[str] = set()
        self._by_parts: dict[tuple[str, frozenset[Part]], list[tuple[str, Training]]] = {}

    def current(self) -> Trainings:
        """In the order of their names."""
        with self._lock:
            revision = self._logs.revision
            if revision != self._revision:
                self._follow({**self._logs.empty_runs(), **self._logs.runs()})
                self._revision = revision
            return self._trainings

    def _follow(self, runs: Mapping[str, Run]) -> None:
        self._parts = {name: self._part_for(name, run) for name, run in runs.items()}
        parts_by_folder = self._sort_into_folders(list(self._parts.values()))
        taken_tags = tags_of_both_kinds(parts_by_folder)
        known = self._by_parts if taken_tags == self._taken_tags else {}
        self._taken_tags = taken_tags
        self._by_parts = {}
        trainings: dict[str, Training] = {}
        for folder, parts in sorted(parts_by_folder.items()):
            key = folder, frozenset(parts)
            self._by_parts[key] = known.get(key) or [
                (group.name, training_of(group, taken_tags)) for group in groups_in(folder, parts)
            ]
            for name, training in self._by_parts[key]:
                trainings[unused(name, trainings)] = training
        self._trainings = dict(sorted(trainings.items()))

    def _part_for(self, name: str, run: Run) -> Part:
        known = self._parts.get(name)
        if known and known.run is run:
            return known
        return Part(name, run, self._logs.modified(name, run))

    def _sort_into_folders(self, parts: list[Part]) -> dict[str, list[Part]]:
        """By the folder of their training."""
        layout = contents_by_folder(parts), [BOARD] if tops_lie_apart(parts) else []
        if layout != self._layout:
            self._layout = layout
            self._training_folders = training_folders(*layout)
        parts_by_folder = defaultdict(list)
        for part in parts:
            if part.folder in self._training_folders:
                parts_by_folder[self._training_folders[part.folder]].append(part)
        return parts_by_folder


def contents_by_folder(parts: list[Part]) -> dict[str, Contents]:
    """A folder with several attempts goes by the one that holds most."""
    kinds = list(Holds)
    fullest_last = sorted(parts, key=lambda part: -kinds.index(part.contents.holds))
    return {part.folder: part.contents for part in fullest_last}


def tops_lie_apart(parts: list[Part]) -> bool:
    """Whether the folders at the board's top, such as a/train and b/test, lie apart on disk."""
    tops = [part for part in parts if posixpath.dirname(part.folder) == BOARD]
    return len({os.path.dirname(part.directory) for part in tops}) > 1


def tags_of_both_kinds(parts_by_folder: Mapping[str, list[Part]]) -> set[str]:
    """Tags that name a metric of `add_hparams` and, in any training, a curve too."""
    parts = [(folder, part) for folder, parts in parts_by_folder.items() for part in parts]
    metrics = {t for _, part in parts if part.contents.holds is Holds.HPARAMS for t in part.scalars}
    if not metrics:
        return set()
    return metrics.intersection(
        part.tag_in(folder, tag)
        for folder, part in parts
        if part.contents.holds is Holds.VALUES
        for tag in part.scalars
    )


def groups_in(folder: str, parts: list[Part]) -> list[Group]:
    """One for each time that a training was started in a folder.

    Each subfolder numbers its attempts by itself. So the one that has most leads, and the parts of
    the others are matched to its attempts by their times.
    """
    parts = sorted(parts, key=lambda part: (part.last_write, part.folder))
    leads = leading_parts(folder, parts)
    groups = {lead: Group(folder, lead.label, [lead]) for lead in leads}
    attempts = [lead for lead in leads if "writer" not in lead.label]
    attempts.sort(key=lambda lead: lead.run.start_time)
    starts = [lead.run.start_time for lead in attempts]
    taken = {(lead, lead.folder) for lead in leads}  # A group has one part from each folder.
    loners = []
    for part in parts:
        if part in groups:
            continue
        begun = bisect.bisect_right(starts, part.last_write)
        lead = (attempts or leads)[max(0, begun - 1)]
        if (lead, part.folder) in taken:
            loners.append(part)
        else:
            groups[lead].parts.append(part)
            taken.add((lead, part.folder))
    for group in groups.values():
        if hparams_disagree(group.parts):  # one writer served a whole sweep
            loners += [part for part in group.parts[1:] if part.hparams]
            group.parts[1:] = [part for part in group.parts[1:] if not part.hparams]
    return [*groups.values(), *(Group(part.folder, part.label, [part]) for part in loners)]


def leading_parts(folder: str, parts: list[Part]) -> list[Part]:
    """Those of the subfolder with most attempts; in a tie, of `folder` itself, or the earliest."""
    by_folder = defaultdict(list)
    for part in parts:
        by_folder[part.folder].append(part)
    return max(
        by_folder.values(),
        key=lambda same: (len(same), same[0].folder == folder, -same[0].run.start_time),
    )


def hparams_disagree(parts: list[Part]) -> bool:
    seen: dict[str, object] = {}
    pairs = (pair for part in parts for pair in part.hparams.items())
    return any(seen.setdefault(name, value) != value for name, value in pairs)


def training_of(group: Group, taken_tags: Set[str]) -> Training:
    """A metric of `add_hparams` keeps its tag, unless that is among the `taken_tags`."""
    parts = sorted(group.parts, key=lambda part: part.folder != group.folder)
    scalars: dict[str, Scalar] = {}
    for part in parts:
        is_metric = part.folder != group.folder and part.contents.holds is Holds.HPARAMS
        for own_tag, scalar in part.scalars.items():
            if not is_metric:
                scalars[unused(part.tag_in(group.folder, own_tag), scalars)] = scalar
                continue
            tag = f"hparams/{own_tag}" if own_tag in taken_tags else own_tag
            if tag in scalars:  # `add_hparams` was called again
                earlier = scalars[tag].curve
                scalar = Scalar(earlier._replace(pieces=earlier.pieces + scalar.curve.pieces))
            scalars[tag] = scalar
    directory = parts[0].directory
    for _ in range(parts[0].folder.count("/") - group.folder.count("/")):
        directory = os.path.dirname(directory)
    return Training(
        folder=group.folder,
        directory=directory,
        is_latest="attempt" not in group.label,
        start_time=min(part.run.start_time for part in parts),
        last_write=max(part.last_write for part in parts),
        has_real_times=all(part.has_real_times for part in parts),
        runs=tuple(part.run for part in parts),
        scalars=scalars,
    )
