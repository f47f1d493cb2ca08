"""Answers the panel's questions: where are my logs, and how does this path go on?"""

import contextlib
import itertools
import os
import unicodedata
from typing import Any

from ..blocking import in_thread
from ..errors import RefusedError, UnavailableError, UnknownError
from ..portable.logtree.sources import LogSources, is_url, is_within
from .memory import SearchMemory
from .resolve import (
    PADDING,
    RootPolicy,
    as_on_disk,
    check_text,
    expanded,
    leads_to_allowed,
    resolve,
)
from .search import LogdirSearch
from .tree import Findings, FolderTree

SEARCH_WAIT = 1.5  # then the answer goes out with what has been found so far
MEMORY_TIMEOUT = 1.0
GLOB_TIMEOUT = 15.0
MAX_COMPLETIONS = 50
MAX_ENTRIES = 20_000


async def described(findings: Findings, searching: bool) -> dict[str, Any]:
    """Return the `LogdirSearch` of docs/openapi.yaml. A large tree takes a while to build."""

    def describe() -> dict[str, Any]:
        return {
            "logdirs": FolderTree(findings).rows(),
            "complete": not searching and not findings.skipped,
            "searching": searching,
            "skipped": findings.named_skips(),
        }

    return await in_thread(describe, "the list of logs", None)


class LogdirFinder:
    """Owns the search under way, which all panels share, and offers nothing outside the policy."""

    def __init__(self, search_roots: list[str], policy: RootPolicy, expected: list[str]) -> None:
        self._notes = [f"Not searched: {note}" for note in policy.unset_in(expected)]
        self._search_roots = search_roots
        self._policy = policy
        self._search: LogdirSearch | None = None
        self._known: Findings | None = None
        self._skipped_folder: str | None = None  # the skipped folder that the search is of, if any

    async def logdirs(self, patience: float = SEARCH_WAIT, within: str = "") -> dict[str, Any]:
        """Join the search under way, or begin one. `within` begins one of a skipped folder."""
        allowed = await in_thread(self._policy.roots, "allowed_roots")
        roots = [self._policy.place(root) for root in self._search_roots]
        memory = SearchMemory(roots, allowed)
        if self._known is None:
            with contextlib.suppress(UnavailableError):
                self._known = await in_thread(memory.load, memory.path, MEMORY_TIMEOUT)
        known = self._known or Findings()
        if within and within not in known.skipped:
            raise UnknownError(f"The last search did not skip {within}. Search again.")
        if within:
            self._search = LogdirSearch([within], allowed, thorough=True)
            self._skipped_folder = within
        elif self._search is None or self._search.is_abandoned:
            self._search = LogdirSearch(roots, allowed, known)
            self._skipped_folder = None
        search = self._search
        skipped_folder = self._skipped_folder
        findings, searching = await search.results(patience)
        if skipped_folder:
            findings = with_part(known, skipped_folder, findings, is_searched=not searching)
        if search is self._search:
            self._known = findings
            if not searching:
                # The next to ask gets this answer too. A new search would skip the folder again.
                self._search = search if within else None
                with contextlib.suppress(UnavailableError):
                    await in_thread(lambda: memory.save(findings), memory.path, MEMORY_TIMEOUT)
        return {**await described(findings, searching), "notes": self._notes}

    async def near(self, path: str) -> dict[str, Any]:
        """Search for logs around a directory that has none."""

        def surroundings() -> tuple[list[str], list[str]]:
            check_text(path)
            parent = os.path.dirname(os.path.normpath(os.path.join(self._policy.root, path)))
            while not os.path.isdir(parent):
                parent = os.path.dirname(parent)
            return [parent], self._policy.roots()

        search = LogdirSearch(*await in_thread(surroundings, path))
        return await described(*await search.results(SEARCH_WAIT))

    async def matches(self, text: str) -> list[str]:
        """The real paths of the directories that a board on this glob or path would read now."""

        def expand() -> list[str]:
            check_text(text)
            pattern = resolve(text, self._policy.root, os.environ, self._policy)
            if is_url(pattern):
                return [pattern]
            sources = LogSources([pattern], [], self._policy.roots())
            real_paths = {os.path.realpath(path) for _, path in sources.expand()}
            return sorted(filter(sources.allows, real_paths))

        return await in_thread(expand, text, GLOB_TIMEOUT)

    async def completions(self, text: str) -> list[str]:
        """Directories that continue `text`, spelled the way it began."""
        head, slash, start = text.lstrip(PADDING).rpartition("/")
        if is_url(text):
            return []
        try:
            check_text(text)
            folder = os.path.join(self._policy.root, expanded(head + slash or ".", os.environ))
            start = unicodedata.normalize("NFC", start.replace("\\ ", " "))
            names = await in_thread(lambda: self._subfolders(folder, start), folder, 2)
        except (OSError, RefusedError):
            return []
        return [f"{head}{slash}{name}/" for name in names[:MAX_COMPLETIONS]]

    def _subfolders(self, folder: str, start: str) -> list[str]:
        folder = as_on_disk(folder)
        roots = self._policy.roots()
        real = os.path.realpath(folder)

        def is_offered(entry: os.DirEntry[str]) -> bool:
            name = unicodedata.normalize("NFC", entry.name)
            if not name.startswith(start) or (name.startswith(".") and not start):
                return False
            if not leads_to_allowed(os.path.join(real, entry.name), roots):
                return False
            # A link is offered unexamined, since it may lead to a mount that hangs.
            return entry.is_symlink() or entry.is_dir()

        with os.scandir(folder) as entries:
            return sorted(e.name for e in itertools.islice(entries, MAX_ENTRIES) if is_offered(e))


def with_part(whole: Findings, folder: str, part: Findings, is_searched: bool) -> Findings:
    """Add what a search of one skipped folder has found."""
    skipped = {
        path: reason
        for path, reason in whole.skipped.items()
        if not (is_searched and is_within(path, [folder]))
    }
    return Findings(
        whole.roots, whole.folders | part.folders, whole.links | part.links, skipped | part.skipped
    )
