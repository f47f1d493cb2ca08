"""Recognises large values, such as images and texts, by their first and last bytes.

0a <size> <tag> <key of its data>   ...   <metadata>
`head`                                    `ending`
"""

from __future__ import annotations

import itertools
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import values
from ..values import LABELS
from .layout import VALUE_KEY, field_at
from .records import Integers, gather

# A tensor of strings, from its size on, up to the size of its first dimension.
STRINGS = re.compile(rb"[\x80-\xff]*.\x08\x07\x12.\x12\x02\x08([\x01-\x7f])", re.DOTALL)
TENSOR_KEY = 0x42
IN_SHAPE = -1  # in place of a number of blobs


class Sort(NamedTuple):
    """What we know of values that begin with one head."""

    label: int
    ending: int  # its index among all endings
    blobs: int


class Heads:
    """The sorts of large value that one pass over a file has met."""

    def __init__(self) -> None:
        self._sorts = [Sort(LABELS.NONE, 0, 0)]
        self._numbers: dict[bytes, int] = {}  # by head, an index into the sorts
        self._head_sizes: set[int] = set()
        self._endings = {b"": 0}

    def learn(self, data: bytes, value: Any, label: int, blobs: int) -> None:
        """Learn from a value that protobuf has parsed. `data` may be only its first bytes."""
        info = LABELS.all[label][1]
        tag_field = values.Value(tag=value.tag).SerializeToString()
        head = data[: len(tag_field) + 1]
        # A bare value may be a number next time, and one of HParams is all metadata.
        if info.plugin in ("", "hparams") or head[:-1] != tag_field:
            return
        is_counted = head[-1] == TENSOR_KEY and info.data_class == values.BLOBS
        ending = self._endings.setdefault(value.metadata.SerializeToString(), len(self._endings))
        sort = Sort(label, ending, IN_SHAPE if is_counted else blobs)
        if self._sorts[self._numbers.get(head, 0)] != sort:
            self._numbers[head] = len(self._sorts)
            self._sorts.append(sort)
            self._head_sizes.add(len(head))

    def match(
        self, buffer: bytearray, starts: Integers, ends: Integers, held: Integers
    ) -> tuple[Integers, Integers]:
        """Each value's label, or 0, and its number of blobs. The buffer has it up to `held`."""
        head_ends = field_at(buffer, starts, VALUE_KEY)[1] + 1
        limits = np.minimum(ends, held)
        head_sizes = np.where(head_ends <= limits, head_ends - starts, 0)
        numbers = np.zeros(len(starts), np.int64)
        for size in self._head_sizes:
            if len(chosen := np.flatnonzero(head_sizes == size)):
                heads = gather(buffer, starts[chosen], f"V{size}").tolist()
                numbers[chosen] = list(map(self._numbers.get, heads, itertools.repeat(0)))
        labels, endings, blobs = np.array(self._sorts).T.take(numbers, axis=1)
        labels[~self._end_well(buffer, starts, ends, np.where(ends < held, endings, 0))] = 0
        for index in np.flatnonzero((blobs == IN_SHAPE) & (labels != 0)).tolist():
            if strings := STRINGS.match(buffer, head_ends[index], limits[index]):
                blobs[index] = strings[1][0]
            else:
                labels[index] = LABELS.NONE
        return labels, blobs

    def _end_well(
        self, buffer: bytearray, starts: Integers, ends: Integers, wanted: Integers
    ) -> NDArray[np.bool_]:
        """Whether each value has the ending that is wanted of it."""
        fits: NDArray[np.bool_] = wanted == 0
        endings = list(self._endings)
        for number in np.unique(wanted[~fits]).tolist():
            size = len(endings[number])
            if len(chosen := np.flatnonzero((wanted == number) & (ends - size >= starts))):
                found = gather(buffer, ends[chosen] - size, f"S{size}")
                fits[chosen] = found == endings[number]
        return fits
