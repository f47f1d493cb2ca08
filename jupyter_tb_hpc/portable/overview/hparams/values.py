"""From nested data or text to hyperparameters: dotted keys, and numbers as numbers."""

from __future__ import annotations

import json
import re
from typing import Any

from ..figures import in_json
from ..model import Hparams, Value

DEEPEST = 20
MOST_KEYS = 5000
LONGEST_TEXT = 1000
LARGEST_EXACT = 2**53  # a browser would round a larger whole number
# Leading zeros mark an id, such as 007.
WHOLE_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,30}(_[0-9]{3})*)")
DECIMAL = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]{1,3})?")
WORDS: dict[str, bool | None] = {
    "true": True,
    "false": False,
    "null": None,
    "none": None,
    "~": None,
}
MEMORY_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


class BadConfigError(Exception):
    """The message completes "... was not read: "."""


def typed(text: str) -> Value | None:
    """What a person means by a bare text such as `1e-4` or `True`."""
    bare = text.strip()
    if WHOLE_NUMBER.fullmatch(bare):
        return int(bare)
    if DECIMAL.fullmatch(bare):
        return float(bare)
    if bare == "none":
        return bare  # often the name of a choice, as in `optimizer: none`
    return WORDS.get(bare.lower(), text)


def plain(value: Any) -> Value:
    """A value as the API gives it. As in HParams records, nothing is the text `None`."""
    if isinstance(value, float):
        return in_json(value)
    if isinstance(value, int) and abs(value) <= LARGEST_EXACT:
        return value
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, (list, dict)) else str(value)
    # The same function has another address in every run.
    text = MEMORY_ADDRESS.sub("", text[:LONGEST_TEXT])
    return text.encode("utf-8", "backslashreplace").decode()


def flattened(data: Any, prefix: str = "") -> Hparams:
    """Raises `BadConfigError` if `data` is no mapping, or is beyond the limits."""
    if not isinstance(data, dict):
        raise BadConfigError("it holds no names with values")
    values: dict[str, Value] = {}

    def add(key: str, value: Any, depth: int) -> None:
        if depth > DEEPEST:
            raise BadConfigError(f"it is nested over {DEEPEST} deep")
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            value = dict(enumerate(value))
        if isinstance(value, dict) and (value or not depth):
            for name, inner in value.items():
                add(f"{key}.{name}" if key else str(name), inner, depth + 1)
            return
        values[dotted(str(plain(key)))] = plain(value)
        if len(values) > MOST_KEYS:
            raise BadConfigError(f"it has over {MOST_KEYS:,} values")

    add(prefix, data, 0)
    return values


def dotted(key: str) -> str:
    """Lightning and Ray log with slashes what their files hold nested."""
    return key.replace("/", ".")
