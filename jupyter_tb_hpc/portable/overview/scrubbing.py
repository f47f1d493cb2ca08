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
    r"tfevents\.\d+\.(?!\d+(?:\.|$))(.+?)(?:\.\d+\.\d.*|\.\d+)?(?:\.v2|\.profile-empty)?$"
)
SECRET_WORD = (
    r"(?:(?<!pad_|eos_|bos_|unk_|sep_|cls_)(?<!mask_)token|secret|passw(?:or)?d|credentials?"
    r"|webhook(?:_?url)?|(?:api|access|secret|private|wandb)[_-]?key(?:_?id)?"
    r"|(?:(?<![a-z])|(?-i:(?<=[a-z])(?=[A-Z])))"
    r"(?:host(?:_?name)?s?|addr(?:ess)?|node_?(?:ip|list|name)))"
)
SECRET_NAME = re.compile(rf"(?:{SECRET_WORD}|(?<![a-z])(?:auth|pass|pwd))s?(?![a-z])", re.I)
SECRET_NUMBER = re.compile(r"passw|secret", re.I)
WHOLE_PATH = re.compile(r"(/|~/|\$\w+/|\.\./)[^=,]*/[^=,]*|(~|\$\w+|\.\.)/[^=,]*")
# In a command line or a printed dictionary.
SECRET_SETTING = re.compile(
    rf"""({SECRET_WORD}(?:=['"]?|['"]: ?['"]|: )"""
    rf"""|--[\w-]*?{SECRET_WORD}(?: |", ")|Bearer )[^\s,;&'"\])}}]+""",
    re.I,
)
RANDOM = r"[a-z\d]{20}"  # tells a token from a name such as hf_roberta_large
OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
SECRET_VALUE = re.compile(
    rf"(?<![a-z\d])(?:(?:hf_|gh[pous]_|github_pat_|sk-)(?=[\w-]*?{RANDOM})[\w-]+"
    r"|[a-z][\w.-]*@[a-z][\w-]*(?:\.[\w-]+)*"
    rf"|(?<!\d\.){OCTET}(?:\.{OCTET}){{3}}(?![a-z\d]|\.\d))",
    re.I,
)
PATH_CHARACTER = r"""[^\s,;'"\])}]"""
# A URL, or what begins at the root, a drive or a share. With one name, there is nothing to cut.
PLACE = re.compile(
    rf"""(?<![a-z\d])[a-z][a-z\d+]*://{PATH_CHARACTER}+|(?<![^\s=:,;'"\[({{_/@>|])"""
    rf"(/|[a-z]:\\|\\\\)[\w.]{PATH_CHARACTER}*[/\\]{PATH_CHARACTER}+",
    re.I,
)


class Scrubber:
    """Texts that differ still differ afterwards, so no two runs come to look alike."""

    def __init__(self, event_files: Iterable[str]) -> None:
        found = (HOST_IN_NAME.search(os.path.basename(path)) for path in event_files)
        hosts = {socket.gethostname(), *(match[1] for match in found if match)}
        hosts |= {host.partition(".")[0] for host in hosts}
        either = "|".join(map(re.escape, sorted(filter(None, hosts), key=len, reverse=True)))
        # PyTorch puts the time before the host, and the writer's comment right after it.
        self._hosts = re.compile(
            rf"(?<=\d\d-\d\d-\d\d_)({either})|(?<![a-z\d])({either})(?![a-z\d])", re.I
        )
        self._clean: dict[tuple[str, bool], str] = {}
        self._taken: set[str] = set()

    def sentence(self, text: str) -> str:
        """Take out paths, secrets and hosts. Two sentences may come to read alike."""
        text = PLACE.sub(last_name, text)
        text = SECRET_SETTING.sub(rf"\1{HIDDEN}", text)
        text = SECRET_VALUE.sub(HIDDEN, text)
        return self._hosts.sub("host", text)

    def text(self, text: str, is_secret: bool = False) -> str:
        if (key := (text, is_secret)) not in self._clean:
            self._clean[key] = unused(HIDDEN if is_secret else self.sentence(text), self._taken)
            self._taken.add(self._clean[key])
        return self._clean[key]

    def hparam(self, name: str, value: object) -> object:
        if not isinstance(value, str):
            return HIDDEN if SECRET_NUMBER.search(name) else value
        # Other keys, such as monitor_key, mostly name something harmless.
        is_key = name.lower().endswith("key") and re.search(RANDOM, value, re.I)
        if WHOLE_PATH.fullmatch(value):  # It may hold spaces, at which `PLACE` would stop.
            value = "/path/" + re.sub(r"[^\w./-]", "_", value)
        return self.text(value, bool(is_key or SECRET_NAME.search(name)))


def last_name(place: re.Match[str]) -> str:
    """Of a URL, nothing of its host or query stays."""
    path = re.sub(r"^[^/]*://[^/]*|[?#].*", "", place[0])
    return "…/" + re.split(r"[/\\]", path.rstrip("/\\"))[-1]
