"""What to call folders that are compared on one board, and so the runs in them."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from .trainings import WHOLE_PHASE

LOG_WORD = "tb|tensorboard|logs?|logdirs?|runs|results|outputs?|summaries|experiments"
# Every project has a folder such as `tb` or `lightning_logs`, so that name tells no runs apart.
COMMON_NAME = re.compile(rf"((lightning|tf|{LOG_WORD})[_-])*({LOG_WORD})", re.I)
VERSION = re.compile(r"version_\d+")  # Lightning counts its runs so.
# A chain of numbers and dots, as in an event file's name, holds no fraction.
NUMBER = re.compile(r"((?<![\d.])\d+\.\d+(?![\d.])|\d+)")

Parts = tuple[str, ...]


def parts_of(path: str) -> Parts:
    return tuple(part for part in path.split("/") if part)


@functools.lru_cache(maxsize=2**14)
def in_natural_order(name: str) -> tuple[str, ...]:
    """A key for sorting that puts `run9` before `run10`, and `lr=0.003` before `lr=0.01`."""
    parts = NUMBER.split(name)
    for index in range(1, len(parts), 2):
        whole, point, fraction = parts[index].partition(".")
        parts[index] = whole.zfill(20) + point + fraction
    return tuple(parts)


def short_names(paths: list[str]) -> list[str]:
    """The names of folders whose runs are not known. Each is taken for a run itself."""
    names = compared_names({path: [""] for path in paths})
    return [names[path] for path in paths]


def compared_names(runs: Mapping[str, Iterable[str]]) -> dict[str, str]:
    """Name each folder by the shortest end of its path that gives all its runs clear names.

    `runs` has, for each folder, the paths of its runs below it. A run's name is its folder's name
    followed by that path. It is clear if it says more than `tb`, and fits no other folder's run.
    """
    paths = {folder: parts_of(folder) for folder in runs}
    below = {folder: [parts_of(run) for run in runs[folder]] for folder in runs}
    owners = owners_of_endings(paths, below)

    def is_clear(folder: str, name: Parts) -> bool:
        run_names = [name + run for run in below[folder]]
        if any(map(says_nothing, run_names)):
            return False
        return all(owners[ending] == {folder} for ending in [name, *run_names])

    names = {folder: path[-1:] for folder, path in paths.items()}
    while True:
        unclear = {folder for folder, name in names.items() if not is_clear(folder, name)}
        unclear |= falsely_nested(names, paths)
        too_short = [folder for folder in unclear if names[folder] != paths[folder]]
        if not too_short:
            return {folder: "/".join(name) or folder for folder, name in names.items()}
        for folder in too_short:
            length = len(names[folder]) + 1
            names[folder] = paths[folder][-length:]


def owners_of_endings(
    paths: Mapping[str, Parts], below: Mapping[str, list[Parts]]
) -> dict[Parts, set[str]]:
    """For each end of the path of a folder or a run, the folders that it could stand for."""
    owners: dict[Parts, set[str]] = defaultdict(set)
    for folder, path in paths.items():
        for run in [(), *below[folder]]:
            whole = path + run
            for start in range(len(whole)):
                owners[whole[start:]].add(folder)
    return owners


def says_nothing(name: Parts) -> bool:
    """Whether any project could have a name, such as `tb/train` or `tb/version_0`."""
    if not name or not COMMON_NAME.fullmatch(name[0]):
        return False
    patterns = COMMON_NAME, WHOLE_PHASE, VERSION
    return all(any(pattern.fullmatch(part) for pattern in patterns) for part in name)


def falsely_nested(names: Mapping[str, Parts], paths: Mapping[str, Parts]) -> set[str]:
    """Folders whose names, such as `sweep` and `sweep/a`, put one inside another that it is not."""
    folder_named = {name: folder for folder, name in names.items()}
    nested = set()
    for inner, name in names.items():
        for length in range(1, len(name)):
            outer = folder_named.get(name[:length])
            if outer is not None and paths[outer] + name[length:] != paths[inner]:
                nested |= {inner, outer}
    return nested
