"""Finds the records of an event file.

    <length: 8 bytes> <its checksum: 4> <payload: an event> <its checksum: 4>

A file that ends in half a record, or in zeros, is being written and is not damaged.

Files are read in chunks of 1 MB, as arrays. Where records are large, only their heads are read. The
checksum of a length is always checked. That of a payload is checked only if the record does not
parse, runs into zeros, or comes just before or after damage.
"""

from __future__ import annotations

import bisect
import contextlib
import functools
import math
import os
import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...logtree.waits import WAITS

Integers = NDArray[np.int64]

HEADER = struct.Struct("<QI")
OVERHEAD = HEADER.size + 4
SMALL = 4096  # records shorter than this are found as arrays
PADDING = 1024  # lets fixed-width reads run past a buffer's last record
LARGEST = 2**31  # protobuf's own limit
CHUNK = 2**20
FIRST_LOOK = 2**16  # Reading starts small, since a pattern may show by then.
HEAD = 512  # how much of a skimmed record is read
LONGEST_CHECKED = 2**22  # beyond this, a checksum in Python would take seconds
SKIM_WINDOW = 16 * 1024
SKIMMED_RECORDS = 4096
FARTHEST_SEARCH = 2**24  # for a record after damage
TELLING_RECORDS = 4  # A value may happen to hold fewer.
WALL_TIME_KEY = 0x09  # the first byte of nearly every event


def _crc_table() -> list[int]:
    table = np.arange(256, dtype=np.uint32)
    for _ in range(8):
        table = (table >> 1) ^ ((table & 1) * np.uint32(0x82F63B78))
    return [int(entry) for entry in table]


CRC_TABLE = _crc_table()


def checksum(data: bytes | memoryview) -> int:
    """The masked CRC-32C. TensorBoard's own Python version takes ten times as long."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc = CRC_TABLE[(crc ^ byte) & 0xFF] ^ (crc >> 8)
    crc ^= 0xFFFFFFFF
    return (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF


@functools.lru_cache(maxsize=4096)
def length_checksum(length: int) -> int:
    return checksum(length.to_bytes(8, "little"))


def _small_checksums() -> NDArray[np.uint32]:
    table = np.array(CRC_TABLE, np.uint32)
    crc = np.full(SMALL, 0xFFFFFFFF, np.uint32)
    for column in np.arange(SMALL, dtype="<u8").view(np.uint8).reshape(-1, 8).T:
        crc = table[(crc ^ column) & 0xFF] ^ (crc >> 8)
    masked: NDArray[np.uint32] = ((~crc >> 15) | (~crc << 17)) + np.uint32(0xA282EAD8)
    return masked


SMALL_CHECKSUMS = _small_checksums()


class DamageError(Exception):
    """No sound record begins at this offset."""

    def __init__(self, offset: int) -> None:
        self.offset = offset


class Chunk(NamedTuple):
    """Consecutive whole records. The buffer is reused: it holds until the next chunk is read.

    Of a large record, the buffer may hold only the first `HEAD` bytes.
    """

    buffer: bytearray
    bounds: Integers  # where each record starts in the buffer, and where the last one ends
    offsets: Integers  # the same in the file
    descriptor: int

    def holds(self, index: int) -> bool:
        """Whether the buffer has all of a record, and not only its head."""
        return int(self.bounds[index + 1] - self.bounds[index]) == self.size(index)

    def _part(self, index: int, start: int, end: int) -> bytes:
        if self.holds(index):
            at = int(self.bounds[index])
            return bytes(memoryview(self.buffer)[at + start : at + end])
        return os.pread(self.descriptor, end - start, int(self.offsets[index]) + start)

    def size(self, index: int) -> int:
        return int(self.offsets[index + 1] - self.offsets[index])

    def payload(self, index: int) -> bytes:
        return self._part(index, HEADER.size, self.size(index) - 4)

    def stored_checksum(self, index: int) -> int:
        return int.from_bytes(self._part(index, self.size(index) - 4, self.size(index)), "little")

    def is_intact(self, index: int) -> bool:
        """Whether a suspect record's checksum is right. One too long to check counts as damaged."""
        if self.size(index) > LONGEST_CHECKED:
            return False
        return checksum(self.payload(index)) == self.stored_checksum(index)

    def first(self, count: int) -> Chunk:
        """The chunk cut down to its first `count` records."""
        return self._replace(bounds=self.bounds[: count + 1], offsets=self.offsets[: count + 1])


def gather(buffer: bytearray, offsets: Integers, dtype: str) -> NDArray[Any]:
    """Read one item of `dtype` at each offset, aligned or not."""
    count = len(buffer) - np.dtype(dtype).itemsize + 1
    everywhere: NDArray[Any] = np.ndarray((count,), dtype, buffer, 0, (1,))
    return everywhere[offsets]


class Chains:
    """Every place in a buffer that looks like a small record, joined where they touch.

    Payload bytes can look like a record too. Such a place is harmless, because a chain is only
    ever entered at a true record, and each link is then proved by the length before it.
    """

    def __init__(self, buffer: bytearray, start: int, size: int) -> None:
        data = np.frombuffer(buffer, np.uint8, size)
        starts = np.flatnonzero(data[start + HEADER.size :] == WALL_TIME_KEY) + start
        headers = gather(buffer, starts, "V16").view("<u4").reshape(-1, 4)
        lengths = headers[:, 0]  # its low half, then the high half, then the checksum
        ends = starts + lengths + OVERHEAD
        valid = (lengths < SMALL) & (headers[:, 1] == 0) & (ends <= size)
        valid &= SMALL_CHECKSUMS.take(lengths, mode="clip") == headers[:, 2]
        self._starts = starts[valid]
        self._ends = ends[valid]
        breaks = np.flatnonzero(self._ends[:-1] != self._starts[1:])
        self._last_links = [*breaks.tolist(), len(self._starts) - 1]

    def follow(self, start: int) -> tuple[Integers, int] | None:
        """The starts of the records chained from `start`, and where the last one ends."""
        first = int(self._starts.searchsorted(start))
        if first == len(self._starts) or self._starts[first] != start:
            return None
        last = self._last_links[bisect.bisect_left(self._last_links, first)]
        return self._starts[first : last + 1], int(self._ends[last])


def length_at(buffer: bytes | bytearray, offset: int) -> int | None:
    """The length in the header at `offset`, or None if that is no valid header."""
    length, stored = HEADER.unpack_from(buffer, offset)
    return int(length) if length < LARGEST and stored == length_checksum(length) else None


def split(buffer: bytearray, size: int) -> Integers:
    """The bounds of the whole records with which `buffer[:size]` begins."""
    pieces: list[Any] = []
    singles: list[int] = []
    chains = None
    offset = 0
    small_in_a_row = 0
    while offset + OVERHEAD <= size:
        length = length_at(buffer, offset)
        if length is None or offset + length + OVERHEAD > size:
            break
        small_in_a_row = small_in_a_row + 1 if length < SMALL else 0
        if small_in_a_row > 2:  # scanning a buffer full of images would be wasted
            chains = chains or Chains(buffer, offset, size)
            if chain := chains.follow(offset):
                pieces += [np.array(singles, np.int64), chain[0]]
                singles = []
                offset = chain[1]
                continue
        singles.append(offset)
        offset += length + OVERHEAD
    return np.concatenate([*pieces, np.array([*singles, offset], np.int64)])


def is_unfilled(chunk: Chunk) -> bool:
    """Whether the last record runs into zeros, as when NFS shows a size before the data."""
    last = len(chunk.bounds) - 2
    stored = chunk.stored_checksum(last)
    if stored >> 24 or (stored and chunk.size(last) > LONGEST_CHECKED):
        return False
    return not chunk.is_intact(last)


def skim(descriptor: int, start: int, end: int) -> Chunk:
    """Read only the heads of the whole records from `start` on."""
    buffer = bytearray()
    bounds = [0]
    offsets = [start]
    window = b""
    at = 0
    while len(offsets) <= SKIMMED_RECORDS and start + OVERHEAD <= end:
        if at + HEAD > len(window):
            window = os.pread(descriptor, SKIM_WINDOW, start)
            at = 0
        length = length_at(window, at) if at + OVERHEAD <= len(window) else None
        if length is None or start + length + OVERHEAD > end:
            break
        size = length + OVERHEAD
        buffer += window[at : at + min(size, HEAD)]
        at += size
        start += size
        bounds.append(len(buffer))
        offsets.append(start)
    return Chunk(buffer + bytes(PADDING), np.array(bounds), np.array(offsets), descriptor)


class Reader:
    """Reads an open file up to `end`. Each read takes the place of the one before in `buffer`."""

    def __init__(self, descriptor: int, end: int) -> None:
        self.descriptor = descriptor
        self.end = end
        self.buffer = bytearray()

    def fill(self, start: int, size: int) -> int:
        """Read at most `size` bytes from `start` on, and return how many there were."""
        size = min(size, self.end - start)
        if len(self.buffer) < size + PADDING:
            self.buffer = bytearray(size + PADDING)
        os.lseek(self.descriptor, start, os.SEEK_SET)
        return os.readv(self.descriptor, [memoryview(self.buffer)[:size]])

    def chunk_at(self, start: int, size: int, wants_heads: bool) -> Chunk | None:
        """Whole records from `start` on, or None at the end. Raises `DamageError` for damage."""
        descriptor = self.descriptor
        end = self.end
        if end - start < OVERHEAD:
            return None
        chunk = None
        if not wants_heads:
            size = self.fill(start, size)
            bounds = split(self.buffer, size)
            chunk = Chunk(self.buffer, bounds, bounds + start, descriptor)
        if chunk is None or len(chunk.bounds) == 1:  # a record may be larger than any buffer
            chunk = skim(descriptor, start, end)
        count = len(chunk.bounds) - 1
        if count == 0:
            check_header(descriptor, start, end)
            return None
        if is_unfilled(chunk):
            if count == 1:
                check_rest_is_unwritten(descriptor, start, int(chunk.offsets[1]), end)
                return None
            return chunk.first(count - 1)
        if is_spoilt(chunk, end):
            if count == 1:
                raise DamageError(start)
            return chunk.first(count - 1)
        return chunk


def check_header(descriptor: int, offset: int, end: int) -> None:
    """Raise `DamageError`, unless the partial record at `offset` is still being written."""
    head = os.pread(descriptor, min(HEAD, end - offset), offset)
    if len(head) >= OVERHEAD and length_at(head, 0) is None:
        if any(head[HEADER.size - 1 :]):
            raise DamageError(offset)
        check_rest_is_unwritten(descriptor, offset, offset + HEADER.size, end)


def is_spoilt(chunk: Chunk, end: int) -> bool:
    """Whether stray bytes lie inside the last record. That shows only at the next header."""
    after = int(chunk.offsets[-1])
    with contextlib.suppress(DamageError):
        if not 0 < end - after < OVERHEAD:  # Half a header cannot be judged.
            check_header(chunk.descriptor, after, end)
            return False
    return not chunk.is_intact(len(chunk.offsets) - 2)


def record_after(descriptor: int, damage: int, end: int) -> int | None:
    """Where the first whole record after some damage begins. Both its checksums must be right."""
    for start in range(damage + 1, min(end, damage + FARTHEST_SEARCH), FIRST_LOOK):
        window = os.pread(descriptor, FIRST_LOOK + HEADER.size, start)
        key = HEADER.size - 1
        while (key := window.find(WALL_TIME_KEY, key + 1)) >= 0:
            offset = start + key - HEADER.size
            length = length_at(window, key - HEADER.size)
            if length and offset + length + OVERHEAD <= end:
                bounds = np.array([offset, offset + length + OVERHEAD])
                record = Chunk(bytearray(), np.zeros(2, np.int64), bounds, descriptor)
                if length > LONGEST_CHECKED or record.is_intact(0):
                    return offset
    return None


def check_rest_is_unwritten(descriptor: int, offset: int, rest: int, end: int) -> None:
    """Raise `DamageError` unless the file ends in zeros. Only then can zeros be unwritten data."""
    start = max(rest, end - HEAD)
    if any(os.pread(descriptor, end - start, start)):
        raise DamageError(offset)


def is_torn(descriptor: int, offset: int, end: int) -> bool:
    """Whether whole records follow the unfinished one at `offset`, which then never will be."""
    place: int | None = max(offset, end - FIRST_LOOK)
    for _ in range(TELLING_RECORDS):
        place = None if place is None else record_after(descriptor, place, end)
    return place is not None


def read_payload(path: str, offset: int) -> bytes:
    """Read the event of the record at `offset`."""
    with WAITS.touching(path), open(path, "rb", buffering=0) as file:
        return payload_at(file.fileno(), offset)


def payload_at(descriptor: int, offset: int, largest: float = math.inf) -> bytes:
    """The same from an open file. An event of over `largest` bytes is left empty."""
    length = length_at(os.pread(descriptor, HEADER.size, offset).ljust(HEADER.size, b"\0"), 0)
    if length is None:
        raise DamageError(offset)
    return os.pread(descriptor, length if length <= largest else 0, offset + HEADER.size)
