"""Takes out of names and hyperparameters what a snapshot must not give away."""

from __future__ import annotations

import os
import re
import socket
from collections import Counter
from collections.abc import Iterable

from ..logtree.files import origin_of
from .labels import Wording
from .model import Fate, Training, Value
from .settings import as_text

HIDDEN = "(hidden)"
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


class Scrubber(Wording):
    """Texts that differ still differ afterwards, so no two runs come to look alike."""

    def __init__(self, event_files: Iterable[str], keeps_names: bool = True) -> None:
        # PyTorch and Ray also name runs after the host that is in their event files' names.
        writers = (origin_of(os.path.basename(path)).host for path in event_files)
        hosts = {socket.gethostname(), *filter(None, writers)}
        hosts |= {host.partition(".")[0] for host in hosts}
        # A host that is a plain word, such as `gpu`, tells nothing, and is in many other names.
        telling = {host for host in hosts if not host.isalpha()}
        # PyTorch puts the time before the host, and the writer's comment right after it.
        self._hosts = re.compile(
            rf"(?<=\d\d-\d\d-\d\d_)({any_of(hosts)})|(?<![a-z\d])({any_of(telling)})(?![a-z\d])",
            re.I,
        )
        self._keeps_names = keeps_names
        self._clean: dict[tuple[str, str], str] = {}  # by the text and its scrubbed form
        self._counts: Counter[str] = Counter()

    def name(self, name: str) -> str:
        if self._keeps_names:
            return self.text(name)
        return self._distinct(name, "unnamed")

    def text(self, text: str) -> str:
        return self._distinct(text, self._sentence(text))

    def tag(self, tag: str) -> str:
        """A tag such as `/train/loss` is no path, and `recall@k` is no address."""
        rest = tag.removeprefix("/")
        scrubbed = self._hosts.sub("host", PLACE.sub(last_name, rest))
        return self._distinct(tag, tag.removesuffix(rest) + scrubbed)

    def value(self, key: str, value: Value) -> str:
        text = as_text(value)
        if not isinstance(value, str):
            return self._distinct(text, HIDDEN) if SECRET_NUMBER.search(key) else text
        # Other keys, such as monitor_key, mostly name something harmless.
        is_key = key.lower().endswith("key") and re.search(RANDOM, text, re.I)
        if is_key or SECRET_NAME.search(key):
            return self._distinct(text, HIDDEN)
        if WHOLE_PATH.fullmatch(text):  # It may hold spaces, at which `PLACE` would stop.
            path = "/path/" + re.sub(r"[^\w./-]", "_", text)
            return self._distinct(text, self._sentence(path))
        return self.text(text)

    def reason(self, training: Training, fate: Fate) -> str:
        """Without a failure's last words, which can hold anything."""
        last_words = (source.failure for source in training.configuration.sources)
        return self._sentence(fate.reason.removesuffix(next(filter(None, last_words), "")).strip())

    def _sentence(self, text: str) -> str:
        """Take out paths, secrets and hosts. Two sentences may come to read alike."""
        text = PLACE.sub(last_name, text)
        text = SECRET_SETTING.sub(rf"\1{HIDDEN}", text)
        text = SECRET_VALUE.sub(HIDDEN, text)
        return self._hosts.sub("host", text)

    def _distinct(self, text: str, scrubbed: str) -> str:
        """The scrubbed form, with a number if another text has come to the same."""
        if (text, scrubbed) not in self._clean:
            self._counts[scrubbed] += 1
            count = self._counts[scrubbed]
            self._clean[text, scrubbed] = scrubbed if count == 1 else f"{scrubbed} ({count})"
        return self._clean[text, scrubbed]


def any_of(words: set[str]) -> str:
    """A pattern for the longest of these words that fits. With none, it matches nothing."""
    longest_first = sorted(filter(None, words), key=len, reverse=True)
    return "|".join(map(re.escape, longest_first)) or "(?!)"


def last_name(place: re.Match[str]) -> str:
    """Of a URL, nothing of its host or query stays."""
    path = re.sub(r"^[^/]*://[^/]*|[?#].*", "", place[0])
    return "…/" + re.split(r"[/\\]", path.rstrip("/\\"))[-1]
