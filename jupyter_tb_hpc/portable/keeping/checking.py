"""Compares a copy with the lengths that its marks record, since files can go after a keeper has."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import Callable

from ..logtree.files import may_hold_events
from ..logtree.folders import renewed_stat
from ..logtree.sources import is_absence
from .marks import Mark


def recorded_lengths(marks: Collection[Mark]) -> dict[str, int]:
    """By name, the least that each file of a copy must hold."""
    lengths: dict[str, int] = {}
    movers = [mark for mark in marks if mark.moved]
    for mark in marks:
        renamed = {name for other in movers if other.written > mark.written for name in other.moved}
        for name in mark.lengths.keys() - renamed:
            length = mark.lengths[name]
            # A file that is copied whole may have been replaced by a shorter one.
            choose = max if may_hold_events(os.path.basename(name)) else min
            lengths[name] = choose(length, lengths.get(name, length))
    return lengths


def length_of(path: str) -> int | None:
    """A file's length now, or None if it is gone."""
    try:
        return renewed_stat(path).st_size
    except PermissionError:  # Others may be let in to only some of a copy's files.
        return os.stat(path).st_size
    except OSError as error:
        if is_absence(error):
            return None
        raise


def shortfalls(
    copy: str, marks: Collection[Mark], progress: Callable[[], None] = lambda: None
) -> list[str]:
    """A clause for each file that is missing from a copy, or is shorter than it was."""
    clauses = []
    for name, wanted in sorted(recorded_lengths(marks).items()):
        progress()
        length = length_of(os.path.join(copy, name))
        if length is None:
            clauses.append(f"{name} is missing")
        elif length < wanted:
            clauses.append(f"{name} has {length:,} of its {wanted:,} bytes")
    return clauses
