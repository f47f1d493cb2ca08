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


class Holds(enum.Enum):
    """What the event files of a folder hold."""

    VALUES = "values"
    HEADER = "header"  # nothing, or only the columns of a sweep
    HPARAMS = "hparams"  # the one note that `add_hparams` writes


def trainings_of(folders: Mapping[str, Holds], tops: Container[str] = ()) -> dict[str, str]:
    """The training's folder for each run folder that is in one. None of `tops` is made one."""
    children: dict[str, set[str]] = {}
    for path in folders:
        parent, name = posixpath.split(path)
        while name and name not in children.setdefault(parent, set()):
            children[parent].add(name)
            parent, name = posixpath.split(parent)
    # Beside runs with other names, `test` is just somebody's name for a run.
    in_phases = {p for p, names in children.items() if all(map(WHOLE_PHASE.fullmatch, names))}

    def is_part(path: str) -> bool:
        parent, name = posixpath.split(path)
        if not name:
            return False
        if folders.get(parent) is Holds.VALUES:
            return folders.get(path) is Holds.HPARAMS or bool(PART.fullmatch(name))
        return parent in in_phases and parent not in tops

    def training_of(path: str) -> str:
        while is_part(path):
            path = posixpath.dirname(path)
        return path

    return {
        path: training_of(path)
        for path, holds in folders.items()
        if holds is not Holds.HEADER or path not in children
    }
