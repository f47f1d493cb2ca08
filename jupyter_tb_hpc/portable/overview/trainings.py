"""Puts TensorBoard's runs together as trainings, each with its scalars and hyperparameters."""

from __future__ import annotations

import contextlib
import os
import posixpath
from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Union

from google.protobuf.message import DecodeError
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

from ..events.logset import LABEL
from ..events.runs import Curve, Run
from ..events.values import EXPERIMENT, SESSION, SESSION_END
from ..logtree.trainings import Holds, trainings_of
from ..logtree.tree import unused
from .figures import Point, first_non_finite, highest_step, in_json

Hparams = dict[str, Union[str, float, bool]]
ROOT = "/board"  # stands for the run named ".", so that names can be treated as paths


class Part:
    """One of TensorBoard's runs. What is worked out here holds for as long as `run` does."""

    def __init__(self, name: str, run: Run) -> None:
        self.run, folder = run, LABEL.sub("", name)
        if run.files and os.path.dirname(run.files[0].path).endswith(name):
            folder = name  # a folder that is itself named like an attempt
        self.label = name[len(folder) :]
        self.folder = ROOT if folder == "." else f"{ROOT}/{folder}"
        self.scalars = {key.tag: curve for key, curve in run.curves.items() if curve.info.is_scalar}

    @cached_property
    def holds(self) -> Holds:
        keys = self.run.curves.keys()
        if keys <= {EXPERIMENT}:
            return Holds.HEADER
        is_note = keys >= {EXPERIMENT, SESSION, SESSION_END}
        is_note &= all(curve.total == len(curve.pieces) for curve in self.scalars.values())
        return Holds.HPARAMS if is_note else Holds.VALUES

    def key_below(self, folder: str) -> str:
        """Its key, if `add_scalars` wrote it there: one tag, in a subfolder named `tag_key`."""
        below = self.folder[len(folder) + 1 :]
        if len(self.run.curves) == 1 == len(self.scalars):
            (tag,) = self.scalars
            # tensorboardX keeps the slashes, and joins with one.
            if below.replace("/", "_").startswith(f"{tag.replace('/', '_')}_"):
                return below[len(tag) + 1 :]
        return ""

    def tag_in(self, folder: str, own: str) -> str:
        """What the training in `folder` calls a tag. A subfolder's gets its name before it."""
        if key := self.key_below(folder):
            return f"{own}/{key}"
        below = self.folder[len(folder) + 1 :]
        return posixpath.join(below, own.lstrip("/")) if below else own

    def writer_among(self, folders: Container[str]) -> str:
        """The folder of the writer that made it: its own, unless `add_scalars` did."""
        above = posixpath.dirname(self.folder)
        while above != "/" and not (above in folders and self.key_below(above)):
            above = posixpath.dirname(above)
        return self.folder if above == "/" else above

    @cached_property
    def hparams(self) -> Hparams:
        found: Hparams = {}
        for piece in self.run.curves[SESSION].pieces if SESSION in self.run.curves else []:
            with contextlib.suppress(DecodeError):
                record = HParamsPluginData.FromString(piece.outline.info.content)
                for name, value in record.session_start_info.hparams.items():
                    kind = value.WhichOneof("kind")
                    if kind in ("number_value", "string_value", "bool_value"):
                        plain = getattr(value, kind)
                        found[name] = in_json(plain) if kind == "number_value" else plain
        return found

    @cached_property
    def last_write(self) -> float:
        """By the events' own clock, since a copy of old logs has new files."""
        pieces = (piece for curve in self.run.curves.values() for piece in curve.pieces)
        times = (float(piece.outline.points.wall_time[-1]) for piece in pieces)
        return max(times, default=self.run.start_time)

    @cached_property
    def non_finite(self) -> dict[str, Point]:
        found = ((tag, first_non_finite(curve)) for tag, curve in self.scalars.items())
        return {tag: point for tag, point in found if point}


@dataclass
class Training:
    """A row of the dashboard."""

    folder: str  # below ROOT
    start_time: float
    last_write: float = 0.0
    files: list[str] = field(default_factory=list)
    hparams: Hparams = field(default_factory=dict)
    curves: dict[str, Curve] = field(default_factory=dict)
    non_finite: dict[str, Point] = field(default_factory=dict)  # each tag's first

    @cached_property
    def step(self) -> int | None:
        return max(map(highest_step, self.curves.values()), default=None)

    def take_in(self, part: Part, curve_tags: set[str]) -> None:
        """A note's tags stay as they are, unless a curve has that tag."""
        self.last_write = max(self.last_write, part.last_write)
        self.files += [file.path for file in part.run.files]
        self.hparams.update(part.hparams)
        for own, curve in part.scalars.items():
            if part.folder != self.folder and part.holds is Holds.HPARAMS:
                tag = f"hparams/{own}" if own in curve_tags else own
                if known := self.curves.get(tag):  # `add_hparams` was called again
                    curve = known._replace(pieces=[*known.pieces, *curve.pieces])
            else:
                tag = unused(part.tag_in(self.folder, own), self.curves)
            self.curves[tag] = curve
            if own in part.non_finite:
                self.non_finite.setdefault(tag, part.non_finite[own])


class TrainingSet:
    """Follows a board's runs. A new revision is grouped anew, but unchanged parts are kept."""

    def __init__(self) -> None:
        self._known: tuple[Mapping[str, Run], dict[str, Part], dict[str, Training]] = {}, {}, {}

    def of(self, runs: Mapping[str, Run]) -> dict[str, Training]:
        known_runs, known, trainings = self._known
        if runs is not known_runs:
            parts = {
                name: known[name] if known_runs.get(name) is run else Part(name, run)
                for name, run in runs.items()
            }
            self._known = runs, parts, (trainings := trainings_from(list(parts.values())))
        return trainings


def training_folders(parts: list[Part]) -> dict[Part, str]:
    """For each part that is in a training."""
    folders = {part.folder for part in parts}
    writers = {part: part.writer_among(folders) for part in parts}
    holds = {writers[p]: p.holds for p in sorted(parts, key=lambda p: p.holds is Holds.VALUES)}
    asides = {folder for folder, held in holds.items() if held is Holds.VALUES}
    asides -= {writers[part] for part in parts if part.scalars or part.hparams}
    # Folders that are compared on one board, such as a/train and b/test, only look like neighbours.
    tops = [part for part in parts if posixpath.dirname(part.folder) == ROOT]
    places = {os.path.dirname(os.path.dirname(part.run.files[0].path)) for part in tops}
    folder_of = trainings_of(holds, [ROOT] if len(places) > 1 else [], asides)
    return {part: folder_of[writer] for part, writer in writers.items() if writer in folder_of}


def trainings_from(parts: list[Part]) -> dict[str, Training]:
    """By name, in the order of names."""
    folder_of = training_folders(parts)
    groups: dict[str, list[Part]] = defaultdict(list)
    for part in sorted(parts, key=lambda part: (part.last_write, part.folder)):
        if part in folder_of:
            groups[folder_of[part]].append(part)
    curve_tags = {
        part.tag_in(folder, tag)
        for part, folder in folder_of.items()
        if part.holds is Holds.VALUES
        for tag in part.scalars
    }
    trainings: dict[str, Training] = {}
    for folder, group in groups.items():
        for where, label, members in rows_in(folder, group):
            training = Training(where, min(part.run.start_time for part in members))
            for part in sorted(members, key=lambda part: part.folder != where):
                training.take_in(part, curve_tags)
            trainings[unused((where[len(ROOT) + 1 :] or ".") + label, trainings)] = training
    return dict(sorted(trainings.items()))


def rows_in(folder: str, parts: list[Part]) -> list[tuple[str, str, list[Part]]]:
    """The folder, label and parts of each training. A folder may have had several in turn.

    Each subfolder numbers its attempts by itself, so parts are matched by their times.
    """
    by_folder: dict[str, list[Part]] = defaultdict(list)
    for part in parts:
        by_folder[part.folder].append(part)
    leads = max(
        by_folder.values(),
        key=lambda same: (len(same), same[0].folder == folder, -same[0].run.start_time),
    )
    rows = {lead: [lead] for lead in leads}
    attempts = sorted((p for p in leads if "writer" not in p.label), key=lambda p: p.run.start_time)
    apart: list[Part] = []
    for part in (part for part in parts if part not in rows):
        begun = [lead for lead in attempts if lead.run.start_time <= part.last_write]
        members = rows[begun[-1] if begun else (attempts or leads)[0]]
        (apart if any(other.folder == part.folder for other in members) else members).append(part)
    for members in rows.values():
        if disagree(members):  # one writer served a whole sweep
            apart += [part for part in members[1:] if part.hparams]
            members[1:] = [part for part in members[1:] if not part.hparams]
    whole = [(folder, lead.label, members) for lead, members in rows.items()]
    return [*whole, *((part.folder, part.label, [part]) for part in apart)]


def disagree(parts: list[Part]) -> bool:
    seen: Hparams = {}
    pairs = (pair for part in parts for pair in part.hparams.items())
    return any(seen.setdefault(name, value) != value for name, value in pairs)
