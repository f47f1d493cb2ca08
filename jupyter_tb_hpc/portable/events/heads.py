"""Tells from the first bytes of a large event which series it belongs to.

Of an image or a histogram we keep only the position, so its body can stay unread until somebody
looks. Anything but one value in the usual field order is left to protobuf.
"""

from __future__ import annotations

import functools
import re
import struct

from .values import BLOBS, TENSOR, TagInfo

VARINT = rb"[\x80-\xff]{0,7}[\x00-\x7f]"
FINITE_DOUBLE = rb"(?!.{6}[\xf0-\xff][\x7f\xff]).{8}"
# Wall time, step, the sizes of the summary and its first value, and the tag's size.
START = re.compile(
    rb"\x09(%s)(?:\x10(%s))?(\x2a%s\x0a%s)\x0a([\x01-\x7f])"
    % (FINITE_DOUBLE, VARINT, VARINT, VARINT),
    re.DOTALL,
)
SIZES = re.compile(rb"\x2a(%s)\x0a(%s)" % (VARINT, VARINT))
# A tensor of strings, and the size of its first dimension.
STRINGS = re.compile(rb"\x42%s\x08\x07\x12.\x12\x02\x08([\x01-\x7f])" % VARINT, re.DOTALL)
TENSOR_KEY = 0x42
# The fields from before tensors: each one's plugin, and how many blobs it becomes.
OLD_FIELDS = {0x22: ("images", 3), 0x2A: ("histograms", 1), 0x32: ("audio", 1)}
Head = tuple[str, int, int, int]  # tag, step, the bits of the wall time, blob count
BITS = struct.Struct("<q")


@functools.lru_cache(maxsize=4096)
def varint(data: bytes) -> int:
    return sum((byte & 0x7F) << 7 * index for index, byte in enumerate(data))


@functools.lru_cache(maxsize=4096)
def size_of_only_value(sizes: bytes) -> int:
    """The size of a summary's first value, or -1 if more follows it."""
    summary, value = SIZES.findall(sizes)[0]
    return varint(value) if varint(summary) == 1 + len(value) + varint(value) else -1


def peek(
    buffer: bytearray, start: int, length: int, known: dict[bytes, tuple[str, TagInfo]]
) -> Head | None:
    """The head of the payload at `start`, if it is one value of a tag in `known`."""
    match = START.match(buffer, start)
    if match is None:
        return None
    wall_time, step, sizes, tag_size = match.groups(b"")
    tag_start = match.end()
    field = tag_start + tag_size[0]
    found = known.get(bytes(buffer[tag_start:field]))
    if not found or tag_start - 2 + size_of_only_value(sizes) != start + length:
        return None
    tag, info = found
    plugin, count = OLD_FIELDS.get(buffer[field], (None, 1))
    if info.data_class == BLOBS and (strings := STRINGS.match(buffer, field)):
        count = strings[1][0]
    elif plugin != info.plugin and (buffer[field], info.data_class) != (TENSOR_KEY, TENSOR):
        return None
    return tag, varint(step), BITS.unpack(wall_time)[0], count
