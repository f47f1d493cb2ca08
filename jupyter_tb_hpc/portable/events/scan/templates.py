"""Decodes scalar values as arrays.

A scalar value is the same bytes every time, but for those of its number:

    value      0a 04 l o s s 15 cd cc 4c 3e
    mask       ff ff ff ff ff ff ff 00 00 00 00     found by the value's size and the tag's
    template   0a 04 l o s s 15 00 00 00 00         found by a hash of value & mask

Protobuf parses the first value of each sort, which becomes a template. A later one is accepted
only if every byte under the mask equals the template's, so a clash of hashes costs only time.
"""

from __future__ import annotations

import struct
import threading
from typing import Any, Callable, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from tensorboard.compat.proto import types_pb2

from ..values import UNPARSED, Value, has_one_element
from .records import PADDING, Integers, gather

U64 = np.uint64
Array = TypeVar("Array", bound="NDArray[Any]")

# Values are compared in words of 8 bytes, and each size in a table of its own, so that one long
# tag does not make all comparisons long.
TABLE_SIZES = (96, 320, PADDING)
SLOT_BITS = 19
MAX_TEMPLATES = 100_000
MULTIPLIERS = np.array(
    [pow(0x9E3779B97F4A7C15, power + 1, 2**64) for power in range(PADDING // 8)], dtype=U64
)
FLOATS = {types_pb2.DT_FLOAT: ("float_val", "<f"), types_pb2.DT_DOUBLE: ("double_val", "<d")}


class Numbers(NamedTuple):
    """For each of some values, its label or 0, and where its number lies in the buffer."""

    label: NDArray[np.int32]
    start: Integers
    size: NDArray[np.uint8]


def numbers_at(
    read: Callable[[Integers, str], NDArray[Any]], starts: Integers, sizes: NDArray[np.uint8]
) -> NDArray[Any]:
    """Read numbers of 4 or 8 bytes, as float32 unless one needs more."""
    numbers = read(starts, "<f4")
    if not (is_double := sizes == 8).any():
        return numbers
    with np.errstate(invalid="ignore"):  # a signalling NaN is a value like any other
        return np.where(is_double, read(starts, "<f8"), numbers)


def slots_of(words: NDArray[U64]) -> Integers:
    """A hash of each row, which words of zeros at its end do not change."""
    if len(words) > 1000 and words.shape[1] <= 8:  # where NumPy's product of integers is slow
        mixed = words[:, 0] * MULTIPLIERS[0]
        for column in range(1, words.shape[1]):
            mixed += words[:, column] * MULTIPLIERS[column]
    else:
        mixed = words @ MULTIPLIERS[: words.shape[1]]
    mixed = (mixed ^ (mixed >> U64(32))) * MULTIPLIERS[0]
    slots: Integers = (mixed >> U64(64 - SLOT_BITS)).view(np.int64)
    return slots


def with_number(data: bytes, byte: bytes) -> tuple[bytes, int]:
    """A value written anew with a number made of `byte`, and that number's size: 0 if no float."""
    value = Value.FromString(data)
    tensor = value.tensor
    if value.WhichOneof("value") == "simple_value":
        value.simple_value = struct.unpack("<f", byte * 4)[0]
        return value.SerializeToString(), 4
    if tensor.dtype not in FLOATS or not has_one_element(tensor):
        return data, 0
    field, form = FLOATS[tensor.dtype]
    size = struct.calcsize(form)
    numbers = getattr(tensor, field)
    if len(tensor.tensor_content) == size:
        tensor.tensor_content = byte * size
    elif len(numbers) == 1 and not tensor.tensor_content:
        numbers[0] = struct.unpack(form, byte * size)[0]
    else:
        return data, 0
    return value.SerializeToString(), size


def place_of_number(data: bytes) -> tuple[int, int] | None:
    """The offset and size of a value's number. Writers differ in the order of a value's fields.

    It lies where putting other bytes changes the number to those, and changes nothing else.
    """
    wanted = {byte: with_number(data, byte) for byte in (b"\x11", b"\x22")}
    size = wanted[b"\x11"][1]

    def is_at(offset: int, byte: bytes) -> bool:
        try:
            changed = Value.FromString(data[:offset] + byte * size + data[offset + size :])
        except UNPARSED:
            return False
        return bool(changed.SerializeToString() == wanted[byte][0])

    offsets = range(len(data) - size, 0, -1) if size else ()
    return next(((at, size) for at in offsets if all(is_at(at, byte) for byte in wanted)), None)


def with_room(array: Array, index: int) -> Array:
    """The array, doubled in length if `index` lies beyond its end."""
    return array if index < len(array) else np.concatenate([array, array])  # type: ignore[return-value]


class Table:
    """The templates of values shorter than `limit`. Mask 0 and template 0 match nothing.

    Many threads match while one adds: an entry is whole before anything points to it.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._mask_by_sizes = np.zeros(limit * 256, np.uint16)
        self._masks = np.zeros((8, limit // 8), U64)
        self._number_offsets = np.zeros(8, np.int64)
        self._number_sizes = np.zeros(8, np.uint8)
        self._template_by_slot = np.zeros(2**SLOT_BITS, np.int32)
        self._words = np.zeros((64, limit // 8), U64)
        self._mask_of = np.zeros(64, np.uint16)
        self._labels = np.zeros(64, np.int32)
        self._mask_count = 1
        self._count = 1

    def locate(self, buffer: bytearray, starts: Integers, sizes: Integers) -> Numbers:
        tag_sizes = np.frombuffer(buffer, np.uint8).take(starts + 1)
        mask = self._mask_by_sizes.take(sizes * 256 + tag_sizes).astype(np.intp)
        width = int(sizes.max()) // 8 + 1
        words = gather(buffer, starts, f"V{8 * width}").view("<u8").reshape(-1, width)
        words &= self._masks[:, :width].take(mask, axis=0)
        slots = slots_of(words)
        template = self._confirmed(slots, words, mask)
        # Of two templates with one hash, the second is in the neighbouring slot.
        if len(again := np.flatnonzero(template == 0)):
            template[again] = self._confirmed(slots[again] ^ 1, words[again], mask[again])
        offsets = starts + self._number_offsets.take(mask)
        return Numbers(self._labels.take(template), offsets, self._number_sizes.take(mask))

    def _confirmed(self, slots: Integers, words: NDArray[U64], mask: Integers) -> Integers:
        template = self._template_by_slot.take(slots).astype(np.intp)
        differences = self._words[: self._count, : words.shape[1]].take(template, axis=0)
        differences ^= words
        template *= self._mask_of.take(template) == mask
        if differences.any():
            template[differences.any(axis=1)] = 0
        return template

    def add(self, data: bytes, offset: int, size: int, label: int) -> None:
        """Add the template of a value whose number has `size` bytes at `offset`."""
        mask = self._mask_for(data, offset, size)
        words = np.frombuffer(data.ljust(self.limit, b"\0"), "<u8") & self._masks[mask]
        slot = slots_of(words[np.newaxis])[0]
        if self._template_by_slot[slot]:
            slot ^= 1
        fits = (self._number_offsets[mask], self._number_sizes[mask]) == (offset, size)
        if not fits or self._template_by_slot[slot] or self._count > MAX_TEMPLATES:
            return  # This clash is rare. Protobuf goes on reading such values.
        new = self._count
        self._words = with_room(self._words, new)
        self._labels = with_room(self._labels, new)
        self._mask_of = with_room(self._mask_of, new)
        self._words[new] = words
        self._labels[new] = label
        self._mask_of[new] = mask
        self._count += 1
        self._template_by_slot[slot] = new

    def _mask_for(self, data: bytes, offset: int, size: int) -> int:
        sizes = len(data) * 256 + data[1]
        new = self._mask_count
        if not self._mask_by_sizes[sizes] and new < 2**16:
            mask = b"\xff" * offset + b"\0" * size + b"\xff" * (len(data) - offset - size)
            self._masks = with_room(self._masks, new)
            self._number_offsets = with_room(self._number_offsets, new)
            self._number_sizes = with_room(self._number_sizes, new)
            self._masks[new] = np.frombuffer(mask.ljust(self.limit, b"\0"), "<u8")
            self._number_offsets[new] = offset
            self._number_sizes[new] = size
            self._mask_count += 1
            self._mask_by_sizes[sizes] = new
        return int(self._mask_by_sizes[sizes])


class Templates:
    """Every template that this process has learned. Runs mostly share tags, so all share these."""

    def __init__(self) -> None:
        self._tables = [Table(limit) for limit in TABLE_SIZES]
        self._tried: set[tuple[int, int]] = set()
        self._lock = threading.Lock()

    def locate(self, buffer: bytearray, starts: Integers, sizes: Integers) -> Numbers:
        """Match the values that have these starts and sizes."""
        count = len(starts)
        if count and sizes.max() < self._tables[0].limit:
            return self._tables[0].locate(buffer, starts, sizes)
        found = Numbers(np.zeros(count, np.int32), starts.copy(), np.zeros(count, np.uint8))
        for smallest, table in zip((0, *TABLE_SIZES), self._tables):
            chosen = np.flatnonzero((sizes >= smallest) & (sizes < table.limit))
            if len(chosen):
                some = table.locate(buffer, starts[chosen], sizes[chosen])
                found.label[chosen], found.start[chosen], found.size[chosen] = some
        return found

    def learn(self, data: bytes, label: int) -> None:
        """Make a template of a scalar value's bytes, if its number is a float."""
        table = next((table for table in self._tables if len(data) < table.limit), None)
        if table is None or (label, len(data)) in self._tried:
            return
        self._tried.add((label, len(data)))
        if place := place_of_number(data):
            with self._lock:
                table.add(data, *place, label)


TEMPLATES = Templates()
