"""Owns this server's boards: opening, waking, stopping, and the limits on how many run."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable

from ..blocking import in_background
from ..errors import RefusedError, TooManyError, UnavailableError, UnknownError
from ..options import Options
from .board import Board, Record, State
from .requests import Request
from .store import RecordStore
from .supervisor import Supervisor

RECENTLY = 60.0


class BoardManager:
    """State changes happen before any `await`, so simultaneous requests agree on one worker."""

    def __init__(
        self,
        options: Options,
        life: Supervisor,
        store: RecordStore,
        on_change: Callable[[Board, str], None],
    ) -> None:
        self._options, self._life, self._store, self._on_change = options, life, store, on_change
        self._boards: dict[int, Board] = {}

    async def all(self) -> list[Board]:
        """Most recently opened first, with those that other servers on this home have saved."""
        dormant = [b for b in self._boards.values() if b.is_saved and not b.is_active]
        with contextlib.suppress(UnavailableError):
            records = await self._store.load_all()
            for board in dormant:
                if board.id not in records and board.state in ("asleep", "stopped"):
                    self._boards.pop(board.id, None)  # forgotten on another server
            for record in records.values():
                self._adopt(record)
        return sorted(self._boards.values(), key=lambda board: -board.record.opened)

    async def get(self, board_id: int) -> Board:
        if board_id not in self._boards and (record := await self._store.load(board_id)):
            self._adopt(record)
        if board_id not in self._boards:
            raise UnknownError(
                self._store.problems.get(board_id)
                or f"There is no board {board_id}. Open its logs again, or run its cell again."
            )
        return self._boards[board_id]

    def _adopt(self, record: Record) -> None:
        if record.spec.id not in self._boards:
            board = self._boards[record.spec.id] = Board(record, self._on_change)
            board.is_saved = True

    async def open(self, request: Request, mirror: str | None = None) -> tuple[Board, bool]:
        """The board for a request, started if need be, and whether it is new."""
        with contextlib.suppress(UnknownError, UnavailableError):
            await self.get(request.spec.id)
        known = self._boards.get(request.spec.id)
        if request.refusal_if_new and not (known and known.record.mirror):
            raise RefusedError(request.refusal_if_new)
        board = known or Board(Record(request.spec), self._on_change)
        if not board.is_active:
            self._make_room()
            board.warnings["logs"] = request.first_look
        if not request.refusal_if_new:
            board.record.job_ending = None  # Slurm reuses numbers, and can revive a job
        if not board.is_active or (mirror and mirror != board.record.mirror):
            board.record.mirror = mirror or board.record.mirror
            self._start(board)
        self._boards[board.id] = board
        board.warnings["request"] = request.warnings
        board.record.opened, board.started_at = time.time(), time.monotonic()
        await self._store.save(board)
        return board, known is None

    def view(self, board: Board) -> None:
        """Note a request to the board's URL, which wakes a sleeping board."""
        if board.state == "asleep":
            self._make_room()
            self._start(board)
        board.viewed_at = time.monotonic()

    async def restart(self, board: Board) -> None:
        if not board.is_active:
            self._make_room()
        self._start(board)
        await self._store.save(board)

    async def stop(self, board: Board) -> None:
        board.record.stopped = True
        await asyncio.gather(self._halt(board, "stopped"), self._store.save(board))

    async def forget(self, board: Board) -> None:
        await asyncio.gather(self._halt(board, "stopped"), self._store.delete(board))
        if not board.is_active:
            self._boards.pop(board.id, None)
            self._on_change(board, "forgotten")

    async def close(self) -> None:
        await asyncio.gather(
            *(self._halt(b, "asleep") for b in self._boards.values() if b.is_active)
        )

    def _start(self, board: Board) -> None:
        previous = board.task
        if previous:
            previous.cancel()
        board.record.stopped, board.started_at = False, time.monotonic()
        if board.worker:
            board.worker.on_message = lambda _: None
        board.become("starting")
        board.task = in_background(self._run(board, previous))

    async def _run(self, board: Board, previous: asyncio.Future[None] | None) -> None:
        if previous:
            await asyncio.wait([previous])
        culler = in_background(self._sleep_when_idle(board))
        try:
            await self._life.run(board)
        except Exception as error:  # a bug of ours must not leave requests waiting for ever
            board.become(
                "failed", f"Unexpected {error!r}. Restart the board, and please report it."
            )
            raise
        finally:
            culler.cancel()

    def _halt(self, board: Board, state: State) -> Awaitable[object]:
        """Takes effect at once. Await the result to know that the worker is gone."""
        board.become(state)
        tasks = [board.task] if board.task else []
        for task in tasks:
            task.cancel()
        return asyncio.gather(*tasks, return_exceptions=True)

    async def _sleep_when_idle(self, board: Board) -> None:
        while timeout := self._options.cull_inactive_timeout:
            left = board.used_at + timeout - time.monotonic()
            if left <= 0 and not board.is_mirroring and (board.state == "running" or board.waiting):
                self._halt(board, "asleep")
                return
            await asyncio.sleep(left if left > 0 else timeout)

    def _make_room(self) -> None:
        active = [board for board in self._boards.values() if board.is_active]
        if len(active) < self._options.max_boards:
            return
        now = time.monotonic()
        idle = [b for b in active if now - b.viewed_at > RECENTLY and not b.is_mirroring]
        if not idle:
            raise TooManyError(
                f"{len(active)} boards are running, which is the limit (max_boards), and all are "
                "in use. Stop one, or close its tab and wait a minute."
            )
        self._halt(min(idle, key=lambda board: board.used_at), "asleep")
