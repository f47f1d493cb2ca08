"""Hyperparameters in a folder's name, such as `lr=0.1`, `lr_0.1`, `bs/32` or `seed3`."""

from __future__ import annotations

import math
import re

from ..model import Source, Value
from .values import plain, typed

NUMBER = r"[0-9]+(?:\.[0-9]+)?(?:e-?[0-9]+)?(?![0-9a-z]|\.[0-9])"
# With no `=`, a number is a value only after one of these. In `run_3` or `resnet50` it is none.
KNOWN_KEYS = (
    "learning_rate|lr|weight_decay|wd|batch_size|batchsize|batch|bs|seed|dropout|momentum|gamma"
    "|alpha|beta|lambda|tau|temperature|temp|epochs|steps|layers|heads|depth|width|hidden|dim"
    "|rank|(?<=lora_)r"
)
# Such as lr_0_01 or lr0p01, by people who keep dots out of names.
FRACTION = r"(?<!seed)(?<!seed.)0[_p][0-9]+(?![0-9a-z.])"
SHORT_SEED = r"s(?!(?:14|16|32|64|128|224|256|384|512|1024|2048)(?![0-9]))"  # `vit_s16` is a model
MONTH = re.compile(r"(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?=[0-9])")
PAIR = re.compile(
    rf"(?<![a-z0-9.])(?:(?P<key>{KNOWN_KEYS})[_/-]?(?P<number>{FRACTION}|{NUMBER})"
    rf"|{SHORT_SEED}(?P<seed>[0-9]+)(?![0-9a-z.])"
    rf"|(?P<any_key>[a-z][\w.]*?)=(?P<value>-?{NUMBER}|[^_,/ =]+))",
    re.IGNORECASE,
)
KNOWN_END = re.compile(rf"(?:^|_)({KNOWN_KEYS})$", re.IGNORECASE)


def read(name: str) -> Source:
    values: dict[str, Value] = {}
    for pair in PAIR.finditer(name):
        if pair["seed"]:
            values["seed"] = int(pair["seed"])
        elif pair["key"]:
            number = re.sub("[_p]", ".", pair["number"])
            values[pair["key"]] = plain(typed(number.lstrip("0") or "0"))
        else:
            # In `wide_lr=0.1`, the first word is no part of the key.
            known = KNOWN_END.search(pair["any_key"])
            values[known[1] if known else pair["any_key"]] = plain(typed(pair["value"]))
    return Source("its folder's name", values, is_guess=True)


def words_in(name: str) -> tuple[str, ...]:
    """A name without its numbers and dates."""
    return tuple(re.findall(r"[^\W\d_]+", MONTH.sub("", name)))


def is_rounded(in_name: Value, recorded: Value | None) -> bool:
    """Whether a value in a name can stand for the one that a file has."""
    if isinstance(in_name, float) and isinstance(recorded, float):
        return math.isclose(in_name, recorded, rel_tol=0.05)
    return in_name == recorded
