"""Finds the wall time, step and values of each event in a chunk, as arrays.

Every common writer lays an event out like this, with sizes and the step as varints:

    09 <wall time: 8 bytes>  [10 <step>]  2a <size>  0a <size> <value>  0a <size> <value> ...
                                          `summary`  `first value`      `second value`

Step 0 is left out. Any other event, such as a graph or one at a negative step, is irregular,
and is left to protobuf.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .records import HEADER, OVERHEAD, WALL_TIME_KEY, Chunk, Integers, gather

U64 = np.uint64
STEP_KEY = 0x10
SUMMARY_KEY = 0x2A
VALUE_KEY = 0x0A
ONE = U64(1)
TOP_BYTE = U64(56)
TOP_BITS = U64(0x8080808080808080)
LOW_BITS = U64(0x0101010101010101)
GAPS = [
    (U64(0x007F007F007F007F), U64(0x7F007F007F007F00), U64(1)),
    (U64(0x00003FFF00003FFF), U64(0x3FFF00003FFF0000), U64(2)),
    (U64(0x000000000FFFFFFF), U64(0x0FFFFFFF00000000), U64(4)),
]


class Layout(NamedTuple):
    step: Integers  # one for each record, as are the next two
    wall_time: NDArray[np.float64]
    is_regular: NDArray[np.bool_]
    record: Integers  # one for each value of a regular record, in order, as are the next two
    start: Integers  # in the buffer
    size: Integers  # more than the buffer holds, if the record was skimmed


def decode_varints(words: NDArray[U64]) -> tuple[Integers, Integers]:
    """The varint that starts each word, and its size: 0 if it is longer than the word.

    A varint has seven bits a byte, lowest first, and ends at the first byte whose top bit is 0:

        byte            0          1          2          3
        word        1aaaaaaa   1bbbbbbb   0ccccccc   ........
        stops       00000000   00000000   10000000   ?0000000    top bits, inverted
        own_bits    11111111   11111111   11111111   00000000    all up to the first stop
        number      ccccccc bbbbbbb aaaaaaa                      gaps closed pair by pair
    """
    stops = ~words & TOP_BITS
    own_bits = stops ^ (stops - ONE)
    # Multiplying adds up one bit of each byte in the top byte.
    size = ((own_bits & LOW_BITS) * LOW_BITS) >> TOP_BYTE
    size *= stops != 0
    return with_gaps_closed(words & own_bits, int(size.max(initial=0))), size.view(np.int64)


def with_gaps_closed(number: NDArray[U64], longest: int) -> Integers:
    """The values of varints of at most `longest` bytes, from words that hold nothing else."""
    for lower, upper, gap in GAPS:
        number = (number & lower) | ((number & upper) >> gap)
        if longest <= 2 * gap:  # no varint is longer than what is now joined
            break
    return number.view(np.int64)


def field_at(buffer: bytearray, offsets: Integers, key: int) -> tuple[Integers, Integers]:
    """Where the field at each offset has its contents, and its end: -1 if it has another key."""
    words = gather(buffer, offsets, "<u8")
    if (words & U64(0x8000)).any():  # the top bit of the size's first byte
        size, digits = decode_varints((words >> U64(8)) | U64(0x80 << 56))
    else:
        size = ((words >> U64(8)) & U64(0x7F)).view(np.int64)
        digits = np.ones_like(offsets)
    start = offsets + digits + 1
    return start, np.where(((words & U64(0xFF)) == key) & (digits != 0), start + size, -1)


def two_bytes(numbers: Integers) -> Integers:
    """Encode numbers from 128 to 16,383 as varints, which take two bytes."""
    return numbers & 0x7F | 0x80 | numbers >> 7 << 8


def layout_of(chunk: Chunk) -> Layout:
    """Locate the parts of all events in a chunk at once."""
    buffer = chunk.buffer
    payloads = chunk.bounds[:-1] + HEADER.size
    ends = payloads + (chunk.offsets[1:] - chunk.offsets[:-1] - OVERHEAD)
    # Four words from 7 bytes before the payload, lowest byte first:
    #   .. .. .. .. .. .. .. 09 | wall time | 10 s0 s1 s2 s3 s4 s5 s6 | s7 .. .. .. .. .. .. ..
    words = gather(buffer, payloads - 7, "V32").view("<u8").reshape(-1, 4)
    wall_time = words[:, 1].view("<f8").copy()
    third = words[:, 2].copy()
    fourth = words[:, 3].copy()
    has_step = third.astype(np.uint8) == STEP_KEY
    step, digits = decode_varints((third >> U64(8)) | (fourth << U64(56)))
    step *= has_step
    skipped = (digits + 1) * has_step
    summaries = payloads + skipped + 9
    is_regular = ((words[:, 0] >> U64(56)) == WALL_TIME_KEY) & np.isfinite(wall_time)
    is_regular &= ~has_step | (digits != 0)

    # The commonest by far is one value, whose two sizes follow from the event's:
    #   2a <size + 2> 0a <size>      or, with sizes of two bytes,      2a <size + 3> 0a <size>
    rest = ends - summaries
    if rest.min() < 134:
        starts = summaries + 4
        sizes = rest - 4
        expected = sizes * 0x01000100 + (SUMMARY_KEY | 2 << 8 | VALUE_KEY << 16)
        # They lie in the third word, unless the step is very large.
        actual = (third >> (skipped.view(U64) << U64(3))) & U64(0xFFFFFFFF)
        if (far := (skipped > 4).nonzero()[0]).size:
            actual[far] = gather(buffer, summaries[far], "<u4")
        is_plain = (actual.view(np.int64) == expected) & (sizes.view(U64) < 126)
    else:
        starts = summaries + 6
        sizes = rest - 6
        expected = (
            SUMMARY_KEY | two_bytes(sizes + 3) << 8 | VALUE_KEY << 24 | two_bytes(sizes) << 32
        )
        is_plain = (gather(buffer, summaries, "<i8") & (2**48 - 1) == expected) & (rest < 2**14)
    is_plain &= is_regular
    if is_plain.all():
        return Layout(step, wall_time, is_regular, np.arange(len(step)), starts, sizes)

    plain = np.flatnonzero(is_plain)
    others = np.flatnonzero(is_regular & ~is_plain)
    located = [(plain, starts[plain], sizes[plain])]
    first, summary_ends = field_at(buffer, summaries[others], SUMMARY_KEY)
    fills = (summary_ends == ends[others]) & (first < summary_ends)
    is_regular[others] = fills
    located += walk_values(chunk, others[fills], first[fills], ends, is_regular)
    record, start, size = map(np.concatenate, zip(*located))
    order = np.flatnonzero(is_regular[record])
    order = order[start[order].argsort(kind="stable")]
    return Layout(step, wall_time, is_regular, record[order], start[order], size[order])


def walk_values(
    chunk: Chunk, records: Integers, at: Integers, ends: Integers, is_regular: NDArray[np.bool_]
) -> list[tuple[Integers, Integers, Integers]]:
    """Locate the first value of all `records`, then the second, and so on.

    A record whose values do not add up to its size is marked as irregular.
    """
    located = []
    is_whole = ends < chunk.bounds[1:]  # of a skimmed record, only a first value can be seen
    while len(records):
        start, end = field_at(chunk.buffer, at, VALUE_KEY)
        located.append((records, start, end - start))
        last = ends[records]
        goes_on = (end > 0) & (end < last) & is_whole[records]
        is_regular[records] = goes_on | (end == last)
        records = records[goes_on]
        at = end[goes_on]
    return located
