"""Takes out of names and hyperparameters what a snapshot must not give away."""

from __future__ import annotations

import os
import re
import socket
from collections.abc import Iterable

from ..logtree.tree import unused

HIDDEN = "(hidden)"
# PyTorch and Ray also name runs after the host that is in their event files' names.
HOST_IN_NAME = re.compile(
    r"tfevents\.\d+\.(?!\d+(?:\.|$))(.+?)(?:\.\d+)*(?:\.v2|\.profile-empty)?$"
)
SECRET_NAME = re.compile(
    r"(?<![a-z])(token|secret|passw(or)?d|credentials?|(api|access|secret|wandb)[_-]?key"
    r"|host(name)?|addr(ess)?|node_?(ip|list|name))$",
    re.I,
)
SECRET_VALUE = re.compile(
    r"\b(hf_|gh[pous]_|sk-)[\w-]{16,}|(?<=token[= ])[\w-]{8,}|\b\d{1,3}(\.\d{1,3}){3}\b", re.I
)
PATH_CHARACTER = r"""[^\s,;'"\])}]"""
# A URL, or what begins at the root or a drive.
PLACE = re.compile(
    rf"""\b[a-z][a-z\d+]*://{PATH_CHARACTER}+|(?<![^\s=:,;'"\[({{])(/|[a-z]:\\)[\w.]{PATH_CHARACTER}*""",
    re.I,
)


class Scrubber:
    """Texts that differ still differ afterwards, so no two runs come to look alike."""

    def __init__(self, event_files: Iterable[str]) -> None:
        found = (HOST_IN_NAME.search(os.path.basename(path)) for path in event_files)
        hosts = {socket.gethostname(), *(match[1] for match in found if match)}
        hosts |= {host.partition(".")[0] for host in hosts}
        either = "|".join(map(re.escape, sorted(filter(None, hosts), key=len, reverse=True)))
        self._hosts = re.compile(rf"(?<![a-z\d])({either})(?![a-z\d])", re.I)
        self._clean: dict[str, str] = {}
        self._taken: set[str] = set()

    def text(self, text: str) -> str:
        if text not in self._clean:
            clean = SECRET_VALUE.sub(HIDDEN, PLACE.sub(last_name, text))
            self._clean[text] = unused(self._hosts.sub("host", clean), self._taken)
            self._taken.add(self._clean[text])
        return self._clean[text]

    def hparam(self, name: str, value: object) -> object:
        if not isinstance(value, str):
            return value
        return HIDDEN if SECRET_NAME.search(name) else self.text(value)


def last_name(place: re.Match[str]) -> str:
    """Of a URL, nothing of its host or query stays."""
    path = re.sub(r"^[^/]*://[^/]*|[?#].*", "", place[0])
    return "…/" + re.split(r"[/\\]", path.rstrip("/\\"))[-1]
