"""Reads a huge event without its bulk, which is needed only when somebody looks at it."""

from __future__ import annotations

import os
from typing import Any

from google.protobuf.message import DecodeError

BULKY = 2**20
# The fields that lead from an event to its data: summary, value, and image, histo, audio or
# tensor; and tagged_run_metadata.
NESTED: dict[int, Any] = {5: {1: {4: {}, 5: {}, 6: {}, 8: {}}}, 8: {}}
VARINT = 0
SIZED = 2
FIXED_SIZES = {1: 8, 5: 4}


def read_varint(data: bytes | bytearray, at: int) -> tuple[int, int]:
    """The varint at an offset, and the offset after it."""
    number = 0
    for index, byte in enumerate(data[at : at + 10]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, at + index + 1
    raise DecodeError("a varint does not end")


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def outline(descriptor: int, start: int, end: int, nested: dict[int, Any] = NESTED) -> bytes:
    """The message between two offsets, with each bulky string in it left empty."""
    if end - start < BULKY:
        return os.pread(descriptor, end - start, start)
    fields = []
    while start < end:
        head = os.pread(descriptor, 20, start)
        key, size = read_varint(head, 0)
        wire_type = key & 7
        if wire_type == SIZED:
            length, size = read_varint(head, size)
            body = start + size
            size += length
            if start + size > end:
                raise DecodeError("a field runs past its message")
            is_kept = length < BULKY or key >> 3 in nested
            inner = nested.get(key >> 3, {})
            content = outline(descriptor, body, body + length, inner) if is_kept else b""
            fields.append(varint(key) + varint(len(content)) + content)
        elif wire_type == VARINT or wire_type in FIXED_SIZES:
            size = (
                read_varint(head, size)[1] if wire_type == VARINT else size + FIXED_SIZES[wire_type]
            )
            fields.append(head[:size])
        else:
            raise DecodeError("a field is of no known type")
        start += size
    return b"".join(fields)
