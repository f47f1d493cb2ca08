"""Decodes single-scalar events as arrays.

Such an event is a wall time, a step, and a summary that is the same bytes every time but for
the four of its value. Protobuf parses the first of each sort, which becomes a template. Later
records are looked up by a hash, and accepted only if every other byte equals the template's.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from tensorboard.compat.proto import types_pb2
from tensorboard.compat.proto.event_pb2 import Event

from . import values
from .records import HEADER, OVERHEAD, SMALL, WALL_TIME_KEY, Chunk, Integers, gather

U64 = np.uint64
WORDS = SMALL // 8
STEP_KEY = 0x10
SLOT_BITS = 20
MAX_TEMPLATES = 30_000
MULTIPLIERS = np.array(
    [pow(0x9E3779B97F4A7C15, power + 1, 2**64) for power in range(WORDS)], dtype=U64
)
# Two floats that differ in every byte, to find where a writer puts the value.
PROBES = (b"\x11\x11\x11\x11", b"\x22\x22\x22\x22")


class Template(NamedTuple):
    tag: str
    info: values.TagInfo


class Scalars(NamedTuple):
    """One entry for each record of a chunk. Where `template` is 0, the rest means nothing."""

    template: NDArray[np.uint16]
    step: Integers
    wall_time: NDArray[np.float64]
    value: NDArray[np.float32]


def with_value(summary: Any, raw: bytes) -> bytes | None:
    """The summary's bytes with another value, or None if it is not one float32."""
    event = Event(summary=summary)
    value = event.summary.value[0]
    tensor, number = value.tensor, float(np.frombuffer(raw, "<f4")[0])
    if value.WhichOneof("value") == "simple_value":
        value.simple_value = number
    elif tensor.dtype != types_pb2.DT_FLOAT or tensor.tensor_shape.dim:
        return None
    elif len(tensor.tensor_content) == 4:
        tensor.tensor_content = raw
    elif len(tensor.float_val) == 1 and not tensor.tensor_content:
        tensor.float_val[0] = number
    else:
        return None
    return bytes(event.SerializeToString())


def decode_varints(words: NDArray[U64]) -> tuple[Integers, Integers]:
    """The varint that starts each word, and its size: 0 if it is longer than the word."""
    stops = ~words & U64(0x8080808080808080)
    own_bits = stops ^ (stops - U64(1))
    size = ((own_bits & U64(0x0101010101010101)) * U64(0x0101010101010101)) >> U64(56)
    size *= stops != 0
    x = words & own_bits
    x = (x & U64(0x007F007F007F007F)) | ((x & U64(0x7F007F007F007F00)) >> U64(1))
    x = (x & U64(0x00003FFF00003FFF)) | ((x & U64(0x3FFF00003FFF0000)) >> U64(2))
    x = (x & U64(0x000000000FFFFFFF)) | ((x & U64(0x0FFFFFFF00000000)) >> U64(4))
    return x.view(np.int64), size.view(np.int64)


def slots_of(words: NDArray[U64]) -> Integers:
    mixed = words @ MULTIPLIERS[: words.shape[1]]
    mixed = (mixed ^ (mixed >> U64(32))) * MULTIPLIERS[0]
    slots: Integers = (mixed >> U64(64 - SLOT_BITS)).view(np.int64)
    return slots


class ScalarDecoder:
    """Learns templates as it goes. One decoder serves all runs, which mostly share tags."""

    def __init__(self) -> None:
        self.templates: dict[int, Template] = {}
        self._known: set[bytes] = set()
        self._by_slot = np.zeros(2**SLOT_BITS, np.uint16)
        # A layout says which bytes to compare. The summary's size and its sixth byte (the
        # tag's length, in a short one) pick it. Layout 0 and template 0 match nothing.
        self._layout_by_key = np.zeros(SMALL * 256, np.uint16)
        self._value_offsets = np.zeros(1, np.int64)
        self._sizes = np.zeros(1, np.uint8)
        self._masks = np.zeros((1, WORDS), U64)
        self._layouts = np.zeros(MAX_TEMPLATES + 1, np.uint16)
        self._expected = np.zeros((256, WORDS), U64)

    def decode(self, chunk: Chunk) -> Scalars:
        buffer, starts = chunk.buffer, chunk.bounds[:-1]
        lengths = np.diff(chunk.bounds) - OVERHEAD
        # Placed so that the wall time's key ends the first word, and the wall time is the second.
        heads = gather(buffer, starts + (HEADER.size - 7), "V32").view("<u8").reshape(-1, 4)
        wall_time = heads[:, 1].view("<f8")
        has_step = (heads[:, 2] & U64(0xFF)) == STEP_KEY  # step 0 is left out
        step, step_size = decode_varints((heads[:, 2] >> U64(8)) | (heads[:, 3] << U64(56)))
        step *= has_step
        skipped = (step_size + 1) * has_step + 9
        bodies, sizes = starts + skipped + HEADER.size, lengths - skipped
        usable = (heads[:, 0] >> U64(56)) == WALL_TIME_KEY
        usable &= (sizes > 8) & (sizes < SMALL) & np.isfinite(wall_time)
        usable &= ~has_step | (step_size != 0)
        sixth = np.frombuffer(buffer, np.uint8).take(bodies + 5)
        keys = (sizes * 256 + sixth) * usable

        template, layout = self._match(buffer, bodies, keys)
        unmatched, sample = np.flatnonzero(usable & (template == 0)), 32
        while len(unmatched):
            tried, unmatched = unmatched[:sample].tolist(), unmatched[sample:]
            learned = [self._learn(bytes(buffer[bodies[i] : bodies[i] + sizes[i]])) for i in tried]
            if not any(learned):
                break
            again = np.concatenate([tried, unmatched])
            template[again], layout[again] = self._match(buffer, bodies[again], keys[again])
            unmatched, sample = unmatched[template[unmatched] == 0], sample * 2
        value = gather(buffer, bodies + self._value_offsets.take(layout), "<f4")
        return Scalars(template, step, wall_time, value)

    def _match(
        self, buffer: bytearray, bodies: Integers, keys: Integers
    ) -> tuple[NDArray[np.uint16], NDArray[np.uint16]]:
        layout = self._layout_by_key.take(keys)
        width = int(self._sizes.take(layout).max()) // 8 + 1
        words = gather(buffer, bodies, f"V{8 * width}").view("<u8").reshape(-1, width)
        words &= self._masks[:, :width].take(layout, axis=0)
        template = self._by_slot.take(slots_of(words))
        template *= self._layouts.take(template) == layout
        words ^= self._expected[: len(self.templates) + 1, :width].take(template, axis=0)
        if np.count_nonzero(words):
            template[words.any(axis=1)] = 0
        return template, layout

    def _learn(self, body: bytes) -> bool:
        """Try to make a template of the bytes after an event's step. True if there is a new one."""
        try:
            summary = Event.FromString(body).summary
        except (DecodeError, UnicodeDecodeError):
            return False
        if len(summary.value) != 1 or len(self.templates) >= MAX_TEMPLATES:
            return False
        one, other = (with_value(summary, probe) for probe in PROBES)
        if one is None or other is None or one in self._known:
            return False
        offset = next(i for i, (a, b) in enumerate(zip(one, other)) if a != b)
        if body[:offset] + PROBES[0] + body[offset + 4 :] != one:
            return False  # written in an unusual order, or with more than the summary
        self._known.add(one)
        info = values.info_of(summary.value[0])
        if not isinstance(summary.value[0].tag, str):
            return False
        layout = self._layout_for(body, offset)
        words = np.frombuffer(body.ljust(SMALL, b"\0"), "<u8") & self._masks[layout]
        slot = slots_of(words[np.newaxis])[0]
        if self._value_offsets[layout] != offset or self._by_slot[slot]:
            return False  # a rare clash; protobuf reads these events
        number = self._by_slot[slot] = len(self.templates) + 1
        if number == len(self._expected):
            self._expected = np.concatenate([self._expected, self._expected])
        self._expected[number], self._layouts[number] = words, layout
        self.templates[number] = Template(summary.value[0].tag, info)
        return True

    def _layout_for(self, body: bytes, offset: int) -> int:
        key = len(body) * 256 + body[5]
        if not self._layout_by_key[key]:
            mask = b"\xff" * offset + b"\0" * 4 + b"\xff" * (len(body) - offset - 4)
            self._layout_by_key[key] = len(self._masks)
            self._masks = np.vstack([self._masks, np.frombuffer(mask.ljust(SMALL, b"\0"), "<u8")])
            self._value_offsets = np.append(self._value_offsets, offset)
            self._sizes = np.append(self._sizes, np.uint8(len(body)))
        return int(self._layout_by_key[key])
