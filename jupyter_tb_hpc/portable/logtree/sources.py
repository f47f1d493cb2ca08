"""Turns a board's directories and globs into named directories. Standard library only."""

from __future__ import annotations

import contextlib
import errno
import fnmatch
import os
import re
import stat
from collections import Counter
from collections.abc import Iterator
from typing import Callable, NamedTuple

URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
WILDCARD = re.compile(r"[*?]|\[.+\]")
DEEPEST_DOUBLE_STAR = 8


def is_url(text: str) -> bool:
    return bool(URL.match(text))


def is_within(path: str, roots: list[str]) -> bool:
    return any(path == root or path.startswith(root.rstrip("/") + "/") for root in roots)


def printable(name: str) -> str:
    """A file name may hold bytes that are not UTF-8, but a run name travels in URLs."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def short_names(paths: list[str]) -> list[str]:
    """The fewest trailing parts of each path that tell it from the other paths."""
    parts = {path: path.strip("/").split("/") for path in paths}
    names: dict[str, str] = {}
    for depth in range(1, max(map(len, parts.values()), default=0) + 1):
        tails = {path: "/".join(pieces[-depth:]) for path, pieces in parts.items()}
        counts = Counter(tails.values())
        names = {**{path: tail for path, tail in tails.items() if counts[tail] == 1}, **names}
    return [names.get(path) or path for path in paths]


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
    """A glob passes over what is absent or closed to us. Other errors must not shorten its list."""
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
    """Links among them are not yet followed."""
    with passing_over_closed(), os.scandir(folder) as entries:
        found = [e for e in entries if e.is_symlink() or e.is_dir()]
        return sorted(found, key=lambda entry: entry.name)
    return []


class Lead(NamedTuple):
    """A path that fits the start of a glob. With no parts left it is a match, if it is a folder."""

    path: str
    parts: tuple[str, ...]
    depth: int = 0  # levels that `**` has gone down


def follow(lead: Lead) -> list[Lead]:
    """One step along a glob. It touches no link that fits, so one that hangs holds up no other."""
    part, rest = lead.parts[0], lead.parts[1:]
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
        self.patterns, self.allowed_roots = patterns, allowed_roots
        self._splits = [split_pattern(pattern) for pattern in patterns]
        bases = self.bases = [base for base, _ in self._splits]
        chosen = short_names(bases) if len(set(bases)) > 1 else [""] * len(bases)
        self._names = [given or short for given, short in zip(names or chosen, chosen)]
        # Plugins that read files themselves take one directory and join run names to it.
        self._links = None
        self.plugin_logdir = bases[0]
        if scratch and (any(self._names) or any(parts for _, parts in self._splits)):
            self.plugin_logdir = self._links = os.path.join(scratch(), "logs")
            os.mkdir(self._links)
        self._linked: set[str] = set()

    def leads(self) -> list[Lead]:
        return [Lead(base, tuple(parts)) for base, parts in self._splits]

    def name_of(self, index: int, path: str) -> str:
        """The prefix for the names of the runs in a match of one of the patterns."""
        below = path[len(self.bases[index]) :].strip("/")
        return printable("/".join(filter(None, [self._names[index], below])))

    def expand(self) -> list[tuple[str, str]]:
        """Each directory to read now, with its prefix, for a reader that cannot follow globs."""
        return [
            (self.name_of(index, path), path)
            for index, lead in enumerate(self.leads())
            for path in matches(lead)
            if not lead.parts or is_folder(path)
        ]

    def allows(self, real_path: str) -> bool:
        return not self.allowed_roots or is_within(real_path, self.allowed_roots)

    def link(self, name: str, path: str) -> None:
        """Show an allowed directory to the plugins."""
        if self._links is None or name in self._linked:
            return
        self._linked.add(name)
        parts = name.split("/")
        # Below another of our links, we would be writing into a log directory.
        above = [os.path.join(self._links, *parts[:end]) for end in range(len(parts))]
        if ".." not in parts and not any(map(os.path.islink, above)):
            with contextlib.suppress(OSError):
                os.makedirs(above[-1], exist_ok=True)
                os.symlink(path, os.path.join(self._links, *parts))
