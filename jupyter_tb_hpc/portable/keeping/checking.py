"""Compares a copy with the lengths that its marks record, since files can go after a keeper has."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import Callable

from ..logtree.files import may_hold_events
from ..logtree.sources import is_absence
from .marks import Mark

LOST_END = bytes(64)  # No whole record ends so.


def recorded_lengths(marks: Collection[Mark]) -> dict[str, int]:
    """By name, the least that each file of a copy must hold."""
    lengths: dict[str, int] = {}
    movers = [mark for mark in marks if mark.moved]
    ever_renamed = {name for mark in movers for name in mark.moved}
    for mark in marks:
        renamed = {name for other in movers if other.written > mark.written for name in other.moved}
        own = [pair for pair in mark.lengths.items() if pair[0] not in renamed]
        inherited = (pair for each in mark.earlier.values() for pair in each.items())
        for name, length in [*own, *(pair for pair in inherited if pair[0] not in ever_renamed)]:
            # A file that is copied whole may have been replaced by a shorter one.
            choose = max if may_hold_events(os.path.basename(name)) else min
            lengths[name] = choose(length, lengths.get(name, length))
    return lengths


def lack_in(path: str, wanted: int) -> str | None:
    """How a file falls short. Its `stat` may be a minute old, so it is opened."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except PermissionError:
        return "may not be read"
    except OSError as error:
        if is_absence(error):
            return "is missing"
        raise
    try:
        length = os.fstat(descriptor).st_size
        if length < wanted:
            return f"has {length:,} of its {wanted:,} bytes"
        has_end = may_hold_events(os.path.basename(path)) and wanted >= len(LOST_END)
        end = os.pread(descriptor, len(LOST_END), wanted - len(LOST_END)) if has_end else b""
        return "ends in zeros" if end == LOST_END else None
    finally:
        os.close(descriptor)


def shortfalls(
    copy: str, marks: Collection[Mark], progress: Callable[[], None] = lambda: None
) -> list[str]:
    """A clause for each file that is missing from a copy, or holds less than it did."""
    clauses = []
    for name, wanted in sorted(recorded_lengths(marks).items()):
        progress()
        if lack := lack_in(os.path.join(copy, name), wanted):
            clauses.append(f"{name} {lack}")
    return clauses
