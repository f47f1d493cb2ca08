"""Answers the panel's questions: where are my logs, and how does this path go on?"""

import itertools
import os
from typing import Any

from ..blocking import in_thread
from ..errors import RefusedError
from ..portable.logtree.sources import is_url
from .resolve import PADDING, RootPolicy, check_text, expanded, leads_to_allowed, unset_in
from .search import LogdirSearch

PATIENCE = 1.5
MAX_COMPLETIONS = 50
MAX_ENTRIES = 20_000


class LogdirFinder:
    """Owns the search under way, which all panels share, and offers nothing outside the policy."""

    def __init__(self, search_roots: list[str], policy: RootPolicy, expected: list[str]) -> None:
        self._notes = [f"Not searched: {note}" for note in unset_in(expected)]
        self._search_roots, self._policy = search_roots, policy
        self._search: LogdirSearch | None = None

    async def logdirs(self, patience: float = PATIENCE) -> dict[str, Any]:
        """Join the search under way, or begin one."""
        await in_thread(self._policy.roots, "allowed_roots")
        if self._search is None or self._search.is_abandoned:
            roots = [self._policy.place(root) for root in self._search_roots]
            self._search = LogdirSearch(roots, self._policy.roots)
        results = await self._search.results(patience)
        if not results["searching"]:
            self._search = None
        return {**results, "notes": self._notes}

    async def near(self, path: str) -> dict[str, Any]:
        """Logs around a directory that has none."""

        def surroundings() -> str:
            check_text(path)
            parent = os.path.dirname(os.path.normpath(os.path.join(self._policy.root, path)))
            while not os.path.isdir(parent):
                parent = os.path.dirname(parent)
            self._policy.roots()
            return parent

        root = await in_thread(surroundings, path)
        return await LogdirSearch([root], self._policy.roots).results(PATIENCE)

    async def completions(self, text: str) -> list[str]:
        """Directories that continue `text`, spelled the way it began."""
        head, slash, start = text.lstrip(PADDING).rpartition("/")
        if is_url(text):
            return []
        try:
            check_text(text)
            folder = os.path.join(self._policy.root, expanded(head + slash or ".", os.environ))
            names = await in_thread(lambda: self._subfolders(folder, start), folder, 2)
        except (OSError, RefusedError):
            return []
        return [f"{head}{slash}{name}/" for name in names[:MAX_COMPLETIONS]]

    def _subfolders(self, folder: str, start: str) -> list[str]:
        roots, real = self._policy.roots(), os.path.realpath(folder)

        def is_offered(entry: os.DirEntry[str]) -> bool:
            if not entry.name.startswith(start) or (entry.name.startswith(".") and not start):
                return False
            if not leads_to_allowed(os.path.join(real, entry.name), roots):
                return False
            # A link is offered unexamined, since it may lead to a mount that hangs.
            return entry.is_symlink() or entry.is_dir()

        with os.scandir(folder) as entries:
            return sorted(e.name for e in itertools.islice(entries, MAX_ENTRIES) if is_offered(e))
