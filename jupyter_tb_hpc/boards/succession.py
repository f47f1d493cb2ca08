"""A board that takes the place of another: it gets that one's name, or corrects its flags."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable

from ..errors import UnavailableError, UnknownError
from .record import Record
from .refusals import is_corrected_by
from .slot import Slot
from .table import BoardTable

LAST_REQUESTS = 3.0  # seconds in which the page of a replaced board may still ask for data


def may_succeed(existing: Slot, predecessor: Slot) -> bool:
    """A board that has a name of its own is one that somebody keeps as it is, with its view."""
    return existing.record.name in (None, predecessor.record.name)


def inherit(successor: Slot, predecessor: Slot) -> None:
    """Give a board the name, the views and the hidden runs of the one that it replaces."""
    for field in ("name", "view", "runs_view", "hidden_runs"):
        if value := getattr(predecessor.record, field):
            successor.update_record(**{field: value})


def sleep_once_left(slot: Slot, put_to_sleep: Callable[[], object]) -> None:
    """Put a replaced board to sleep once its tab has stopped asking for data.

    If it slept at once, one more request from that tab would wake it for an hour.
    """
    started_at = slot.started_at

    def sleep_unless_viewed() -> None:
        is_opened_again = slot.started_at != started_at
        if is_opened_again or not slot.board.is_active or slot.board.keeps_copy:
            return
        if time.monotonic() - slot.viewed_at < LAST_REQUESTS:
            sleep_once_left(slot, put_to_sleep)
        else:
            put_to_sleep()

    asyncio.get_running_loop().call_later(LAST_REQUESTS, sleep_unless_viewed)


async def refused_tries(
    table: BoardTable, successor: Record, like: int | None
) -> AsyncIterator[int]:
    """Yield the ids of earlier tries at `successor`, whose flags TensorBoard refused."""
    with contextlib.suppress(UnavailableError):
        await table.store.catch_up()  # they may be from before Jupyter restarted
    records = table.store.records()
    records.update({board_id: slot.record for board_id, slot in table.slots.items()})
    for board_id, record in records.items():
        if not is_corrected_by(record, successor, like):
            continue
        # Another server may have named it, or got it to work. Our own news may be unsaved.
        try:
            saved = await table.store.load(board_id)
            slot = await table.find(board_id)
        except (UnknownError, UnavailableError):
            continue
        latest = slot.record
        if saved and slot.baseline:
            latest = latest.rebased(slot.baseline, saved)
        if is_corrected_by(latest, successor, like) and not slot.board.is_active:
            yield board_id
