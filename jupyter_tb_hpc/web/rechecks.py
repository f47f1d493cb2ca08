"""Keeps the list of boards true for boards whose own pages are out of sight.

A worker looks at its logs only when it is asked. So a state that soon passes, such as a growing
copy or a mount that hangs, would otherwise be listed for ever.
"""

import asyncio
import contextlib
import math
import time
import weakref

from ..blocking import in_background
from ..boards.board import Board
from ..launch.process import WorkerProcess
from . import upstream

INTERVAL = 10.0
LONGEST_WAIT = 0.5  # then the list goes out as it is, with the age of each copy's state

_asked_at: weakref.WeakKeyDictionary[WorkerProcess, float] = weakref.WeakKeyDictionary()


def has_passing_state(board: Board) -> bool:
    if board.state != "running" or board.status is None:
        return False
    return board.status.copy_state in ("copying", "paused") or board.status.unanswered is not None


async def recheck(boards: list[Board]) -> bool:
    """Have the workers of such boards look again. Returns whether any was asked."""
    questions = []
    for worker in (board.worker for board in boards if has_passing_state(board)):
        if worker and time.monotonic() - _asked_at.get(worker, -math.inf) > INTERVAL:
            _asked_at[worker] = math.inf  # until it has answered
            questions.append(in_background(ask(worker)))
    if questions:
        await asyncio.wait(questions, timeout=LONGEST_WAIT)
    return bool(questions)


async def ask(worker: WorkerProcess) -> None:
    with contextlib.suppress(OSError):
        await upstream.fetch(worker, "/_hpc/refresh")  # it reports what it finds by itself
    _asked_at[worker] = time.monotonic()
