"""The one rule for which folders with event files belong to one training.

Libraries spread a training over several folders: Keras has `train` and `validation`, and PyTorch's
`add_scalars` and `add_hparams` make a subfolder for each call. The panel and Runs both go by this.
"""

from __future__ import annotations

import enum
import posixpath
import re
from collections.abc import Container, Mapping
from typing import NamedTuple

LIVE_SECONDS = 300  # writers flush every two minutes by default
PHASE = r"train(?:ing)?|val(?:id(?:ation)?)?|test|eval(?:uation)?|dev|metrics"
WHOLE_PHASE = re.compile(PHASE, re.I)
# A part of a training is named like `train_inner` or `loss_train`, or by `add_hparams` for the
# time.
PART_NAME = re.compile(rf"(?:.*[_-])?(?:{PHASE}|hparams)(?:[_-].*)?|[0-9]{{10}}\.[0-9]+", re.I)
TRAIN = re.compile(r"train(?:ing)?", re.I)
VALIDATION = re.compile(r"val(?:id(?:ation)?)?", re.I)


class Holds(str, enum.Enum):
    """What the event files of a folder hold. Of several kinds, the one listed first counts."""

    VALUES = "values"
    MEDIA = "media"  # images, text and the like, but no scalar and no hyperparameter
    HPARAMS = "hparams"  # only what one call of `add_hparams` writes
    HEADER = "header"  # nothing, or only the columns of a sweep


class Contents(NamedTuple):
    holds: Holds
    only_tag: str | None = None  # if one scalar tag is all that there is


def add_scalars_key(subfolder: str, tag: str | None) -> str:
    """The key with which `add_scalars` would write this tag into this subfolder, if any."""
    # PyTorch's folder is `tag_key`, with no slashes. tensorboardX's is `tag/key`.
    if tag is not None and subfolder.replace("/", "_").startswith(f"{tag.replace('/', '_')}_"):
        return subfolder[len(tag) + 1 :]
    return ""


def training_folders(folders: Mapping[str, Contents], tops: Container[str] = ()) -> dict[str, str]:
    """For each folder with event files, the folder of its training.

    A sweep's own folder, which holds only a header, is left out. None of `tops` becomes a
    training because of what its subfolders are called.
    """
    writer_of = {path: writers_folder(path, folders) for path in folders}
    holds = {path: folders[path].holds for path in writer_of.values()}
    holds.update({writer: Holds.VALUES for path, writer in writer_of.items() if writer != path})
    layout = Layout(holds, tops)
    return {
        path: layout.training_of(writer)
        for path, writer in writer_of.items()
        if not layout.is_sweeps_own(writer)
    }


def writers_folder(path: str, folders: Mapping[str, Contents]) -> str:
    """Where the writer that made a folder logs: in that folder, unless `add_scalars` made it."""
    tag = folders[path].only_tag
    above = posixpath.dirname(path)
    while tag is not None and above not in ("/", ""):
        if above in folders and add_scalars_key(path[len(above) + 1 :], tag):
            return above
        above = posixpath.dirname(above)
    return path


def are_phases(names: list[str]) -> bool:
    """Whether folders that lie side by side are the phases of one training.

    Beside runs with other names, `test` is only a name for a run. `train` with `val` never is.
    """
    has_pair = any(map(TRAIN.fullmatch, names)) and any(map(VALIDATION.fullmatch, names))
    return has_pair or (bool(names) and all(map(WHOLE_PHASE.fullmatch, names)))


class Layout:
    """The tree of the folders that writers log into."""

    def __init__(self, holds: Mapping[str, Holds], tops: Container[str]) -> None:
        self._holds = holds
        self._children: dict[str, set[str]] = {}
        for path in holds:
            parent, name = posixpath.split(path)
            while name and name not in self._children.setdefault(parent, set()):
                self._children[parent].add(name)
                parent, name = posixpath.split(parent)
        self._split_in_phases = set()
        self._sweeps = set()
        for parent, names in self._children.items():
            runs = [name for name in names if self._may_be_run(posixpath.join(parent, name))]
            if are_phases(runs) and parent not in tops:
                self._split_in_phases.add(parent)
            if not all(map(PART_NAME.fullmatch, runs)):
                self._sweeps.add(parent)

    def is_sweeps_own(self, path: str) -> bool:
        """Whether a folder holds only a header, and has runs below it."""
        return self._holds[path] is Holds.HEADER and path in self._children

    def training_of(self, path: str) -> str:
        """The nearest folder, from `path` upwards, that is not a part of its parent."""
        while self._is_part_of_parent(path):
            path = posixpath.dirname(path)
        return path

    def _may_be_run(self, path: str) -> bool:
        return path in self._children or self._holds[path] not in (Holds.MEDIA, Holds.HPARAMS)

    def _is_part_of_parent(self, path: str) -> bool:
        parent, name = posixpath.split(path)
        if not name:
            return False
        if parent in self._split_in_phases:
            return not self._may_be_run(path) or bool(PART_NAME.fullmatch(name))
        if self._holds.get(parent) not in (Holds.VALUES, Holds.MEDIA):
            return False
        # A stray event file in a sweep's folder must not make `train_resnet` a part of it.
        part_name = WHOLE_PHASE if parent in self._sweeps else PART_NAME
        return self._holds.get(path) is Holds.HPARAMS or bool(part_name.fullmatch(name))
