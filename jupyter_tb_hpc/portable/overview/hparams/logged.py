"""Reads a run's texts and records again from its event files. Summaries hold only their places."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event

from ...events.scan.records import payload_at
from ...events.summary import FileSummary
from ...logtree.libraries import LARGEST_FILE


def values_at(file: FileSummary, offsets: Iterable[int]) -> Iterator[Any]:
    """The summary values in the records at these offsets, but for huge or damaged ones."""
    with file.open() as descriptor:
        for offset in sorted(set(offsets)):
            with contextlib.suppress(DecodeError):
                yield from Event.FromString(
                    payload_at(descriptor, offset, LARGEST_FILE)
                ).summary.value
