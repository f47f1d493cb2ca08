"""Turns a board's directories and globs into named directories. Standard library only."""

from __future__ import annotations

import contextlib
import errno
import fnmatch
import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator
from typing import Callable, NamedTuple

from .names import compared_names, parts_of, says_nothing

URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
WILDCARD = re.compile(r"[*?]|\[.+\]")
DEEPEST_DOUBLE_STAR = 8


def is_url(text: str) -> bool:
    return bool(URL.match(text))


def is_within(path: str, roots: list[str]) -> bool:
    return any(path == root or path.startswith(root.rstrip("/") + "/") for root in roots)


def printable(name: str) -> str:
    """Escape the bytes of a file's name that are not UTF-8, since a run's name travels in URLs."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def split_pattern(pattern: str) -> tuple[str, list[str]]:
    """The fixed directory and the parts to match. A name that exists is never a wildcard."""
    if os.path.isabs(pattern):
        parts = pattern.split("/")
        for index, part in enumerate(parts):
            if WILDCARD.search(part) and not os.path.lexists("/".join(parts[: index + 1])):
                return "/".join(parts[:index]) or "/", parts[index:]
    return pattern, []


def is_absence(error: OSError) -> bool:
    """Whether nothing is there, as against the file system failing to say."""
    return error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)


@contextlib.contextmanager
def passing_over_closed() -> Iterator[None]:
    """Ignore a path that is absent or closed to us. Other errors must not shorten a glob's list."""
    try:
        yield
    except OSError as error:
        if not is_absence(error) and not isinstance(error, PermissionError):
            raise


def is_folder(path: str) -> bool:
    with passing_over_closed():
        return stat.S_ISDIR(os.stat(path).st_mode)
    return False


def subfolders(folder: str) -> list[os.DirEntry[str]]:
    """The folders and links in a folder, by name. The links are not followed."""
    with passing_over_closed(), os.scandir(folder) as entries:
        folders = [entry for entry in entries if entry.is_symlink() or entry.is_dir()]
        return sorted(folders, key=lambda entry: entry.name)
    return []


class Lead(NamedTuple):
    """A path that fits the start of a glob. With no parts left it is a match, if it is a folder."""

    path: str
    parts: tuple[str, ...]
    depth: int = 0  # levels that `**` has gone down


def follow(lead: Lead) -> list[Lead]:
    """Match the next part of a glob. It follows no link that fits, since that link may hang."""
    part = lead.parts[0]
    rest = lead.parts[1:]
    literal = os.path.join(lead.path, part)
    if is_folder(literal):
        return [Lead(literal, rest)]
    if not WILDCARD.search(part):
        return []
    entries = [e for e in subfolders(lead.path) if part[0] == "." or e.name[0] != "."]
    if part != "**":
        return [Lead(e.path, rest) for e in entries if fnmatch.fnmatchcase(e.name, part)]
    below = [
        e.path for e in entries if rest and lead.depth < DEEPEST_DOUBLE_STAR and not e.is_symlink()
    ]
    return [Lead(lead.path, rest), *(Lead(path, lead.parts, lead.depth + 1) for path in below)]


def matches(lead: Lead) -> list[str]:
    """All paths that a lead ends in."""
    return [path for step in follow(lead) for path in matches(step)] if lead.parts else [lead.path]


class LogSources:
    """A board's directories. `scratch` gives a private directory of ours, if there is one."""

    def __init__(
        self,
        patterns: list[str],
        names: list[str],
        allowed_roots: list[str],
        scratch: Callable[[], str] | None = None,
    ) -> None:
        self.patterns = patterns
        self.allowed_roots = allowed_roots
        self._splits = [split_pattern(pattern) for pattern in patterns]
        self.bases = [base for base, _ in self._splits]  # each pattern's fixed directory
        self._given_names = names or [""] * len(patterns)
        self._is_comparison = len(set(self.bases)) > 1
        # Plugins that read files themselves take one directory and join run names to it.
        self._links_folder = None
        self._links: dict[str, str] = {}
        self.plugin_logdir = self.bases[0]
        has_glob = any(parts for _, parts in self._splits)
        if scratch and (any(names) or self._is_comparison or has_glob):
            self._links_folder = os.path.join(scratch(), "logs")
            self.plugin_logdir = self._links_folder
            os.mkdir(self._links_folder)

    def leads(self) -> list[Lead]:
        """For each pattern, where the search for its matches starts."""
        return [Lead(base, tuple(parts)) for base, parts in self._splits]

    def below_base(self, index: int, path: str) -> str:
        """The part of a pattern's match that its wildcards stand for."""
        return path[len(self.bases[index]) :].strip("/")

    def names_for(self, runs: Iterable[tuple[int, str]]) -> list[str]:
        """For each pattern, how the names of its runs begin.

        Each of `runs` is the number of a pattern, and a run's path below that pattern's base.
        """
        runs_by_base: dict[str, list[str]] = {base: [] for base in self.bases}
        for index, below in runs:
            runs_by_base[self.bases[index]].append(below)
        # Globs in one folder need its name only if a match is called something like `tb`.
        is_vague = any(says_nothing(parts_of(below)) for below in runs_by_base[self.bases[0]])
        if not self._is_comparison and not is_vague:
            return self._given_names
        chosen = compared_names(runs_by_base)
        return [given or chosen[base] for given, base in zip(self._given_names, self.bases)]

    def expand(self) -> list[tuple[str, str]]:
        """The name and path of each directory to read now, for a reader that walks by itself.

        These names do not depend on which runs there are, so a copy's folders can have them.
        """
        names = self.names_for((index, "") for index in range(len(self.patterns)))
        return [
            (run_name(names[index], self.below_base(index, path)), path)
            for index, lead in enumerate(self.leads())
            for path in matches(lead)
            if not lead.parts or is_folder(path)
        ]

    def allows(self, real_path: str) -> bool:
        """Whether the site lets boards read this path."""
        return not self.allowed_roots or is_within(real_path, self.allowed_roots)

    def show_to_plugins(self, directories: dict[str, str]) -> None:
        """Link these allowed directories, and no others, under their names."""
        if self._links_folder is None:
            return
        if not self._links.items() <= directories.items():
            shutil.rmtree(self._links_folder, ignore_errors=True)  # it follows no link
            self._links = {}
        for name in sorted(directories.keys() - self._links.keys()):
            link_below(self._links_folder, name, directories[name])
        self._links = directories


def run_name(start: str, below: str) -> str:
    return printable("/".join(filter(None, [start, below])))


def link_below(folder: str, name: str, target: str) -> None:
    """Make a link to `target` at the path `name` inside `folder`, where that is safe."""
    parts = name.split("/")
    # Below another of our links, we would be writing into a log directory.
    above = [os.path.join(folder, *parts[:end]) for end in range(len(parts))]
    if ".." not in parts and not any(map(os.path.islink, above)):
        with contextlib.suppress(OSError):
            os.makedirs(above[-1], exist_ok=True)
            os.symlink(target, os.path.join(folder, *parts))
