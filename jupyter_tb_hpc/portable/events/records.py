"""Finds the records of an event file.

A record is a 64-bit length, a checksum of the length, the payload, and a checksum of the
payload. A file that ends in half a record, or in zeros, is being written and is not damaged.
"""

from __future__ import annotations

import bisect
import functools
import os
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]

HEADER = struct.Struct("<QI")
OVERHEAD = HEADER.size + 4
SMALL = 256  # records shorter than this are handled as arrays
PADDING = 2 * SMALL  # lets fixed-width reads run past a buffer's last record
LARGEST = 2**31  # protobuf's own limit
CHUNK = 2**21
HEAD = SMALL + 64  # more than any record that is decoded as an array
LARGE_ON_AVERAGE = 4096  # from here on, skipping the bodies beats reading them
SKIM_WINDOW = 16 * 1024
SKIMMED_RECORDS = 4096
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


SMALL_CHECKSUMS = np.array([length_checksum(n) for n in range(SMALL)], dtype=np.uint32)


class DamageError(Exception):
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

    def _record(self, index: int) -> bytes:
        start, end = self.bounds[index : index + 2].tolist()
        offset, next_offset = self.offsets[index : index + 2].tolist()
        if end - start == next_offset - offset:
            return bytes(memoryview(self.buffer)[start:end])
        return os.pread(self.descriptor, next_offset - offset, offset)

    def payload(self, index: int) -> bytes:
        return self._record(index)[HEADER.size : -4]

    def stored_checksum(self, index: int) -> int:
        return int.from_bytes(self._record(index)[-4:], "little")

    def is_intact(self, index: int) -> bool:
        return checksum(self.payload(index)) == self.stored_checksum(index)

    def first(self, count: int) -> Chunk:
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
        lengths = gather(buffer, starts, "<u8")
        small = lengths < SMALL
        starts, lengths = starts[small], lengths[small].view(np.int64)
        ends = starts + lengths + OVERHEAD
        valid = SMALL_CHECKSUMS.take(lengths) == gather(buffer, starts + 8, "<u4")
        valid &= ends <= size
        self._starts, self._ends = starts[valid], ends[valid]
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
    offset = small_in_a_row = 0
    while offset + OVERHEAD <= size:
        length = length_at(buffer, offset)
        if length is None or offset + length + OVERHEAD > size:
            break
        small_in_a_row = small_in_a_row + 1 if length < SMALL else 0
        if small_in_a_row > 4:  # scanning a buffer full of images would be wasted
            chains = chains or Chains(buffer, offset, size)
            if chain := chains.follow(offset):
                pieces += [np.array(singles, np.int64), chain[0]]
                singles, offset = [], chain[1]
                continue
        singles.append(offset)
        offset += length + OVERHEAD
    return np.concatenate([*pieces, np.array([*singles, offset], np.int64)])


def is_unfilled(chunk: Chunk) -> bool:
    """Whether the last record runs into zeros, as when NFS shows a size before the data."""
    last = len(chunk.bounds) - 2
    stored = chunk.stored_checksum(last)
    return stored == 0 or (stored >> 24 == 0 and not chunk.is_intact(last))


def skim(descriptor: int, start: int, end: int) -> Chunk:
    """Read only the heads of records. The last before anything but a valid header is left."""
    buffer, bounds, offsets = bytearray(), [0], [start]
    window, at = b"", 0
    while len(offsets) <= SKIMMED_RECORDS and start + OVERHEAD <= end:
        if at + HEAD > len(window):
            window, at = os.pread(descriptor, SKIM_WINDOW, start), 0
        length = length_at(window, at) if at + OVERHEAD <= len(window) else None
        if length is None:
            break
        size = length + OVERHEAD
        buffer += window[at : at + min(size, HEAD)]
        at += size
        start += size
        bounds.append(len(buffer))
        offsets.append(start)
    chunk = Chunk(buffer + bytes(PADDING), np.array(bounds), np.array(offsets), descriptor)
    return chunk.first(max(0, len(offsets) - 2))


def read_chunks(descriptor: int, start: int, end: int, chunk_size: int = CHUNK) -> Iterator[Chunk]:
    """Yield the whole records between two offsets. Raises `DamageError` after the good ones."""
    buffer = bytearray()
    wanted = min(chunk_size, HEAD) if start else chunk_size  # we may be stuck here, so just peek
    are_large = False
    while end - start >= OVERHEAD:
        chunk = skim(descriptor, start, end) if are_large else None
        if chunk is None or len(chunk.bounds) == 1:
            wanted = min(max(wanted, OVERHEAD), end - start)
            if len(buffer) < wanted + PADDING:
                buffer = bytearray(wanted + PADDING)
            os.lseek(descriptor, start, os.SEEK_SET)
            size = os.readv(descriptor, [memoryview(buffer)[:wanted]])
            bounds = split(buffer, size)
            chunk = Chunk(buffer, bounds, bounds + start, descriptor)
            if len(bounds) == 1:
                is_cut_short, wanted = size < wanted, size_of_next(buffer, size, start)
                if is_cut_short or not size < wanted <= end - start:
                    return
                continue
            if is_unfilled(chunk):
                chunk = chunk.first(len(bounds) - 2)
        count, reached = len(chunk.bounds) - 1, int(chunk.offsets[-1])
        if count == 0:
            return
        yield chunk
        are_large = reached - start > count * LARGE_ON_AVERAGE
        start, wanted = reached, chunk_size


def size_of_next(buffer: bytearray, size: int, offset: int) -> int:
    """The size of the record that `buffer[:size]` begins; 0 if its header is not yet written."""
    if size < OVERHEAD:
        return 0
    length = length_at(buffer, 0)
    if length is None and any(buffer[HEADER.size - 1 : min(size, HEAD)]):
        raise DamageError(offset)
    return 0 if length is None else length + OVERHEAD


def read_payload(path: str, offset: int) -> bytes:
    with open(path, "rb", buffering=0) as file:
        file.seek(offset)
        length = length_at(file.read(HEADER.size).ljust(HEADER.size, b"\0"), 0)
        if length is None:
            raise DamageError(offset)
        return file.read(length)
