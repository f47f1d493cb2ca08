"""Where logs were last found, kept between sessions. It is a cache: losing it only costs time."""

import contextlib
import hashlib
import json
import os
import tempfile

from ..portable.logtree.trainings import Contents, Holds
from .listing import Found
from .tree import Findings


def cache_directory() -> str:
    cache = os.environ.get("XDG_CACHE_HOME", "")
    cache = cache if os.path.isabs(cache) else os.path.expanduser("~/.cache")
    return os.path.join(cache, "jupyter-tb-hpc")


def summary_directory() -> str:
    return os.path.join(cache_directory(), "summaries")


class SearchMemory:
    """One file for each set of roots, so that nothing shows that another policy allowed."""

    def __init__(self, roots: list[str], allowed: list[str]) -> None:
        key = hashlib.sha256(json.dumps([roots, allowed]).encode()).hexdigest()[:16]
        self.path = os.path.join(cache_directory(), "found", f"{key}.json")

    def load(self) -> Findings:
        try:
            with open(self.path, "rb") as file:
                roots, folders, links = json.load(file)
            with_logs = {
                path: Found(float(modified), Contents(Holds(holds), *tag) if holds else None)
                for path, (modified, holds, *tag) in folders.items()
            }
            if all(map(os.path.isabs, [*roots, *with_logs, *links, *links.values()])):
                return Findings(set(roots), with_logs, links)
        except (OSError, ValueError, TypeError, AttributeError):
            pass
        return Findings()

    def save(self, findings: Findings) -> None:
        folders = {
            path: [modified, *(contents or [None])]
            for path, (modified, contents) in findings.folders.items()
        }
        with contextlib.suppress(OSError):
            os.makedirs(cache_directory(), mode=0o700, exist_ok=True)
            os.makedirs(os.path.dirname(self.path), mode=0o700, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=os.path.dirname(self.path)) as drafts:
                draft = os.path.join(drafts, "found")
                with open(draft, "w") as file:
                    json.dump([sorted(findings.roots), folders, findings.links], file)
                os.replace(draft, self.path)
