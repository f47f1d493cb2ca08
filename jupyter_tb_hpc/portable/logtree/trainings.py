"""Which run folders are parts of one training. The panel and the Runs dashboard both go by this."""

from __future__ import annotations

import enum
import posixpath
import re
from collections.abc import Container, Mapping

LIVE_SECONDS = 300  # writers flush every two minutes by default
PHASE = r"train(?:ing)?|val(?:id(?:ation)?)?|test|eval(?:uation)?|dev|metrics"
# Keras has `train`, `add_scalars` makes `loss_train`, and `add_hparams` names a folder by the time.
PART = re.compile(rf"(?:.*[_-])?(?:{PHASE}|hparams)(?:[_-].*)?|[0-9]{{10}}\.[0-9]+", re.I)
WHOLE_PHASE = re.compile(PHASE, re.I)
PAIR = re.compile(r"train(?:ing)?", re.I), re.compile(r"val(?:id(?:ation)?)?", re.I)


class Holds(enum.Enum):
    """What the event files of a folder hold."""

    VALUES = "values"
    HEADER = "header"  # nothing, or only the columns of a sweep
    HPARAMS = "hparams"  # the one note that `add_hparams` writes


def are_phases(names: list[str]) -> bool:
    """Beside runs with other names, `test` is just somebody's name for a run; a pair is not."""
    has_pair = all(any(map(phase.fullmatch, names)) for phase in PAIR)
    return has_pair or (bool(names) and all(map(WHOLE_PHASE.fullmatch, names)))


def trainings_of(
    folders: Mapping[str, Holds], tops: Container[str] = (), asides: Container[str] = ()
) -> dict[str, str]:
    """The training's folder for each run folder that is in one. None of `tops` is made one.

    `asides` are known to hold only images, text and the like.
    """
    children: dict[str, set[str]] = {}
    for path in folders:
        parent, name = posixpath.split(path)
        while name and name not in children.setdefault(parent, set()):
            children[parent].add(name)
            parent, name = posixpath.split(parent)

    def may_be_run(path: str) -> bool:
        return path in children or not (path in asides or folders[path] is Holds.HPARAMS)

    runs_in = {
        parent: [name for name in names if may_be_run(posixpath.join(parent, name))]
        for parent, names in children.items()
    }
    in_phases = {parent for parent, names in runs_in.items() if are_phases(names)}
    # A stray event file in a sweep's folder must not make `train_resnet` a part of it.
    sweeps = {parent for parent, names in runs_in.items() if not all(map(PART.fullmatch, names))}

    def is_part(path: str) -> bool:
        parent, name = posixpath.split(path)
        if not name:
            return False
        if parent in in_phases and parent not in tops:
            return not may_be_run(path) or bool(PART.fullmatch(name))
        if folders.get(parent) is not Holds.VALUES:
            return False
        fits = WHOLE_PHASE if parent in sweeps else PART
        return folders.get(path) is Holds.HPARAMS or bool(fits.fullmatch(name))

    def training_of(path: str) -> str:
        while is_part(path):
            path = posixpath.dirname(path)
        return path

    return {
        path: training_of(path)
        for path, holds in folders.items()
        if holds is not Holds.HEADER or path not in children
    }
