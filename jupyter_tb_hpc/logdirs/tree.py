"""From the folders that a search found to a tree of rows, each of which counts what it opens.

Conventions choose only the names of rows, and which folders count as one training. A row always
opens its whole folder.
"""

import enum
import os
import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from ..portable.logtree.names import LOG_WORD, VERSION, short_names
from ..portable.logtree.sources import is_within
from ..portable.logtree.trainings import LIVE_SECONDS, training_folders
from .listing import Found

# Folders that hold runs and say nothing about them.
CONTAINER = re.compile(rf"(.*[_-])?({LOG_WORD})", re.I)
MAX_SKIPPED = 50

Row = dict[str, Any]  # the `Logdir` of docs/openapi.yaml


class Skipped(str, enum.Enum):
    DATA_SET = "data set"
    TOO_DEEP = "too deep"
    NO_TIME = "out of time"
    NO_ANSWER = "no answer"


@dataclass
class Findings:
    """What a search has found. All paths are real, except for the last name of a link."""

    roots: set[str] = field(default_factory=set)
    folders: dict[str, Found] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)  # to folders, in the order of finding
    skipped: dict[str, Skipped] = field(default_factory=dict)

    def copy(self) -> "Findings":
        return Findings(set(self.roots), dict(self.folders), dict(self.links), dict(self.skipped))

    def named_skips(self) -> list[dict[str, str]]:
        """The outermost skipped folders, since searching one of them covers all within."""
        paths = [p for p in self.skipped if self.skipped.keys().isdisjoint(ancestors(p))]
        paths.sort(key=lambda path: (path.count("/"), path))
        return [{"path": p, "reason": self.skipped[p].value} for p in paths[:MAX_SKIPPED]]


def is_container(name: str) -> bool:
    return bool(CONTAINER.fullmatch(name))


def ancestors(path: str) -> list[str]:
    """The folders above a path, the nearest first."""
    folders = []
    while os.path.dirname(path) != path:
        path = os.path.dirname(path)
        folders.append(path)
    return folders


class FolderTree:
    """Has a folder under its real path, and under each link that leads to it, as a board would."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._children: dict[str, set[str]] = defaultdict(set)
        self._real: dict[str, str] = {}  # for each path with logs
        self._below: dict[str, set[str]] = defaultdict(set)  # the real paths of all logs within
        for path in findings.folders:
            self._add(path, path)
        for link, target in reversed(findings.links.items()):
            if self._shows_something_new(link, target):
                for path in self._paths_within(target):
                    self._add(link + path[len(target) :], self._real[path])
        contents = {path: logs.contents for path, logs in findings.folders.items() if logs.contents}
        self._training_of = training_folders(contents, findings.roots)
        self._trainings = set(self._training_of.values())
        self._unsure = {folder for path in findings.skipped for folder in (path, *ancestors(path))}

    def rows(self) -> list[Row]:
        """The top rows, newest first. A root is one only if it holds logs or is named like them."""
        roots = self._findings.roots
        paths = []
        names = []
        for root in sorted(r for r in roots if roots.isdisjoint(ancestors(r)) and self._below[r]):
            if root in self._real or is_container(os.path.basename(root)):
                paths.append(self._end_of_chain(root))
                names.append(os.path.relpath(paths[-1], os.path.dirname(root)))
            else:
                ends = self._members(root)
                paths += ends
                names += telling_names(ends, root)
        uses = Counter(names)
        shortest = short_names(paths)
        names = [
            name if uses[name] == 1 else short for name, short in zip(names, shortest, strict=True)
        ]
        return newest_first([self._row(*named) for named in zip(paths, names, strict=True)])

    def _add(self, path: str, real: str) -> None:
        self._real[path] = real
        self._below[path].add(real)
        for parent in ancestors(path):
            self._below[parent].add(real)
            self._children[parent].add(path)
            path = parent

    def _paths_within(self, path: str) -> list[str]:
        below = [p for child in self._children.get(path, ()) for p in self._paths_within(child)]
        return [path, *below] if path in self._real else below

    def _shows_something_new(self, link: str, target: str) -> bool:
        """Whether a link deserves a row. A `latest` among runs does not, nor one between roots."""
        folder = os.path.dirname(link)
        roots = self._findings.roots
        return not is_within(target, list(roots) if folder in roots else [folder])

    def _members(self, path: str) -> list[str]:
        return [self._end_of_chain(child) for child in self._children.get(path, ())]

    def _end_of_chain(self, path: str) -> str:
        """Go down through single subfolders, to the folder that is to be the row.

        The row of a lone training is the folder where the next one will appear.
        """
        chain = [path]
        while len(children := self._children.get(path, ())) == 1:
            if path in self._real or path in self._trainings:
                break
            path = next(iter(children))
            chain.append(path)
        if self._count_trainings(path) > 1:
            return path
        inner_name = ""
        for folder in reversed(chain):
            name = os.path.basename(folder)
            if is_container(name) or VERSION.fullmatch(inner_name):
                return folder
            inner_name = name
        return path

    def _count_trainings(self, path: str) -> int:
        return len({self._training_of[p] for p in self._below[path] if p in self._training_of})

    def _row(self, path: str, name: str) -> Row:
        folders = [self._findings.folders[real] for real in self._below[path]]
        modified = max(folder.modified for folder in folders)
        members = self._members(path)
        named = zip(members, telling_names(members, path), strict=True)
        row = {
            "path": path,
            "name": name,
            "runs": sum(folder.contents is not None for folder in folders),
            "trainings": self._count_trainings(path),
            "partial": path in self._unsure,
            "modified": modified,
            "live": time.time() - modified < LIVE_SECONDS,
            "members": newest_first([self._row(*member) for member in named]),
        }
        real_path = self._without_links(path)
        return row if real_path == path else {**row, "real_path": real_path}

    def _without_links(self, path: str) -> str:
        """The real path, by the links that the search has followed. This touches no file."""
        links = self._findings.links
        if not links:
            return path
        real_path = ""
        for name in path.split("/")[1:]:
            step = f"{real_path}/{name}"
            real_path = links.get(step, step)
        return real_path


def telling_names(paths: list[str], parent: str) -> list[str]:
    """The paths below `parent`, without the inner folders that all of them have alike."""
    chains = [path[len(parent) :].strip("/").split("/") for path in paths]
    inner = [set(chain[1:]) for chain in chains if chain[1:]]
    shared = set.intersection(*inner) if len(inner) > 1 else set()
    return ["/".join([first, *(n for n in rest if n not in shared)]) for first, *rest in chains]


def newest_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (-row["modified"], row["path"]))
