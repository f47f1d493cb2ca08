"""Keeps the boards of jobs true while no worker of ours follows them, and resumes their copies."""

import asyncio
import contextlib
import math
import time

from ..blocking import in_background
from ..errors import RefusedError
from ..schedulers.base import Ending
from .board import Board
from .copies import UNKNOWN
from .following import JobFollower, ending_of
from .manager import BoardManager
from .store import RecordStore

INTERVAL = 2.0
REVIEW_WAIT = 0.5  # then a request is answered with what is known
LOOKUPS_EACH_TIME = 10


def needs_review(board: Board) -> bool:
    """Whether a board's job or copy may have changed with no worker there to report it."""
    if not board.spec.job or board.has_worker_in_job:
        return False
    if not board.record.job_ending:
        return True
    return bool(board.record.copy) and (
        board.copy_report is None or board.copy_report.state == UNKNOWN
    )


class JobUpkeep:
    """Works once when Jupyter starts, and later only while somebody asks about boards."""

    def __init__(self, boards: BoardManager, store: RecordStore, follower: JobFollower) -> None:
        self._boards = boards
        self._store = store
        self._follower = follower
        self._work: asyncio.Future[None] | None = None
        self._starting: asyncio.Future[None] | None = None
        self._began = -math.inf

    def start(self) -> None:
        self._starting = in_background(self._resume_copies())

    async def _resume_copies(self) -> None:
        with contextlib.suppress(RefusedError):
            if not await self._follower.has_scheduler():
                return
            await self._store.catch_up(patiently=True)
        boards, _ = await self._boards.listing()
        for board in boards:
            if board.keeps_copy and board.state == "asleep":
                with contextlib.suppress(RefusedError):
                    # If the scheduler does not answer, the board itself will wait for it.
                    if not await self._has_ended(board):
                        await self._boards.resume(board.id)

    async def review(self, boards: list[Board]) -> bool:
        """Update these boards' jobs and copies. Returns whether any may have changed."""
        boards = list(filter(needs_review, boards))
        is_due = time.monotonic() - self._began > INTERVAL or any(
            board.record.copy and board.copy_report is None for board in boards
        )
        if boards and is_due and (self._work is None or self._work.done()):
            self._began = time.monotonic()
            self._work = in_background(self._review(boards))
        if boards and self._work:
            await asyncio.wait([self._work], timeout=REVIEW_WAIT)
        return bool(boards)

    async def _review(self, boards: list[Board]) -> None:
        for board in boards:
            with contextlib.suppress(RefusedError):
                await self._boards.review_copy(board.id)
        idle = [board for board in boards if not board.is_active and not board.record.job_ending]
        endings = 0
        for board in idle:
            with contextlib.suppress(RefusedError):
                if endings < LOOKUPS_EACH_TIME and await self._has_ended(board):
                    endings += 1
                elif self._follower.is_queued(board.spec.job):
                    now = await self._boards.get(board.id)
                    if now.copy_state == "paused":  # no other server is copying
                        await self._boards.resume(board.id)

    async def _has_ended(self, board: Board) -> bool:
        job = await self._follower.look_up(str(board.spec.job))
        if job is None or not job.has_ended:
            return False
        await self._follower.close_copy(job, board.record.copy, was_followed=False)
        # Another cluster that shares this home may know a job that ours does not.
        is_certain = job.ending is not Ending.UNKNOWN
        await self._boards.note_ending(board.id, ending_of(job), is_certain)
        return True

    def close(self) -> None:
        for work in filter(None, [self._starting, self._work]):
            work.cancel()
