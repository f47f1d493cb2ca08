"""The filter of Runs: words, `-word`, and comparisons such as `lr>0.001`. All must hold."""

from __future__ import annotations

import math
import operator
import re
from typing import Any, Callable

from .hparams.values import dotted, typed
from .judging import Judgement
from .labels import searchable
from .model import Value
from .settings import as_text

SIGN = r"!=|[<>=]=|[=<>]"
COMPARISON = re.compile(rf"(.+?)({SIGN})(.*)")
WORD = re.compile(r"""(?:"[^"]*"|\S)+""")
ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
Test = Callable[[str], bool]  # of a training, by its name


class Filter:
    def __init__(self, text: str, judgement: Judgement, names: list[str]) -> None:
        self._trainings = judgement.trainings
        self._fates = judgement.fates
        self._ran = judgement.ran
        self._sweep = judgement.sweep
        self.problems: list[str] = []
        self.names = names  # those that pass
        for quoted in WORD.findall(re.sub(rf"\s*({SIGN})\s*", r"\1", searchable(text))):
            word = quoted.replace('"', "")
            is_wanted = not word.startswith("-")
            if word := word.removeprefix("-"):
                test = self._test_for(word)
                self.names = [name for name in self.names if test(name) == is_wanted]

    def _test_for(self, word: str) -> Test:
        match = COMPARISON.fullmatch(word)
        if match is None:
            return self._mentions(word)
        typed_key, sign, text = match.groups()
        keys = self._keys_for(typed_key)
        if not keys:
            mentions = self._mentions(word)  # Folders are often named so.
            if not any(map(mentions, self._sweep.names)):
                self.problems.append(f"No run has a hyperparameter {typed_key}.")
            return mentions
        if not text:  # It is still being typed.
            return lambda name: bool(self._values(name, keys))
        wanted = typed(text)
        if sign in ORDERS:
            if not is_number(wanted):
                self.problems.append(f"{sign} needs a number, such as 0.001 or 1e-3.")
                return lambda name: False
            return lambda name: any(
                is_number(value)
                and ORDERS[sign](wanted if is_near(value, wanted) else value, wanted)
                for value in self._values(name, keys)
            )
        in_name = self._mentions(f"{typed_key}={text}")

        def is_equal(name: str) -> bool:
            values = self._values(name, keys)
            return any(equals(value, text, wanted) for value in values) if values else in_name(name)

        return (lambda name: not is_equal(name)) if sign == "!=" else is_equal

    def _keys_for(self, typed_key: str) -> list[str]:
        """The key itself, or else all that end so, as `optimizer.lr` does for `lr`."""
        end = dotted(typed_key)
        keys = {key: searchable(key) for key in self._sweep.keys}
        whole = [key for key, plain in keys.items() if plain == end]
        return whole or [key for key, plain in keys.items() if plain.endswith(f".{end}")]

    def _values(self, name: str, keys: list[str]) -> list[Value]:
        hparams = self._trainings[name].hparams
        return [hparams[key] for key in keys if key in hparams]

    def _mentions(self, word: str) -> Test:
        """Whether a row shows the word in its name, its fate, its job or its values."""
        # Or `seed=1` would take in `seed=10`.
        ending = r"(?!\.?\d|e-?\d)" if "=" in word and word[-1].isdigit() else ""
        search = re.compile(re.escape(word) + ending).search
        texts = self._sweep.searched_texts

        def mentions(name: str) -> bool:
            fate = self._fates[name]
            if search(texts[name]) or word in fate.name or word in fate.status.split():
                return True
            if any(word in (job.id, job.array) for job in self._ran[name].jobs):
                return True
            # A row leaves out the folders that all names share, but a path may still be typed.
            path = searchable(name)
            return bool(search(path)) if "/" in word else word in path.split("/")

        return mentions


def is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def is_near(value: Any, wanted: Any) -> bool:
    """A rate of 0.001 that was logged as a 32-bit number is 0.0010000000475."""
    is_fraction = is_number(wanted) and wanted % 1 != 0
    return math.isclose(value, wanted, rel_tol=1e-7) if is_fraction else bool(value == wanted)


def equals(value: Value, text: str, typed_value: Value | None) -> bool:
    return is_near(value, typed_value) if is_number(value) else searchable(as_text(value)) == text
