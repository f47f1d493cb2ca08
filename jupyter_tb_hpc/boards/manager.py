"""Owns this server's boards: opening, waking, stopping, and the limits on how many run."""

import asyncio
import contextlib
import math
import time
from collections.abc import Awaitable, Callable

from ..blocking import in_background, within
from ..errors import RefusedError, TooManyError, UnavailableError, UnknownError
from ..options import Options
from ..portable.wire import CopyState, Failed, Ready, ScriptCopies, Status
from . import succession
from .board import Board, State
from .limit import why_no_room
from .news import JobEnded, JobNamed, News, Silence, Starting, WorkerStarted
from .record import Record
from .refusals import needs_other_flags
from .requests import Request
from .slot import Slot
from .store import RecordStore
from .supervisor import Supervisor
from .table import BoardTable

IN_USE_FOR = 60.0  # seconds after a view in which a board is not put to sleep to make room


class BoardManager:
    """The one owner of every board's state.

    State changes happen before any `await`, so simultaneous requests agree on one worker.
    """

    def __init__(
        self,
        options: Options,
        supervisor: Supervisor,
        store: RecordStore,
        on_change: Callable[[Board, str], None],
    ) -> None:
        self._options = options
        self._supervisor = supervisor
        self._table = BoardTable(store)
        self._on_change = on_change
        self._forgotten: dict[int, Record] = {}  # these can be restored until this server stops

    async def listing(self, recent: int | None = None) -> tuple[list[Board], int]:
        """List the boards, most recently opened first, and count those that are left out.

        Beyond the `recent` ones come only boards that this server has started or stopped.
        """
        slots = await self._table.newest_first()
        shown = slots
        if recent is not None:
            shown = slots[:recent] + [slot for slot in slots[recent:] if slot.turn]
        return [slot.board for slot in shown], len(slots) - len(shown)

    def serving_script(self, script_id: str) -> int:
        """The id of a running board whose TensorBoard has this script, best one that answers."""
        running = [slot for slot in self._table.active() if slot.board.state == "running"]
        fitting = [slot for slot in running if slot.board.script_id == script_id]
        if not fitting:
            raise UnknownError("No running board has this script. Reload the board.")
        best = max(fitting, key=lambda slot: (not slot.board.is_silent, slot.viewed_at))
        return best.board.id

    async def get(self, board_id: int) -> Board:
        return (await self._table.find(board_id)).board

    async def until(
        self, board_id: int, condition: Callable[[Board], bool], timeout: float | None = None
    ) -> Board:
        """Wait until a change of state makes `condition` true, or the time has run out."""
        slot = await self._table.find(board_id)
        deadline = None if timeout is None else time.monotonic() + timeout
        with contextlib.suppress(asyncio.TimeoutError):
            while not condition(slot.board):
                left = None if deadline is None else deadline - time.monotonic()
                await within(slot.changed.wait(), left)
        return slot.board

    async def settled(self, board_id: int, timeout: float | None = None) -> Board:
        """Wait until the board runs, or can say why it does not."""
        return await self.until(board_id, lambda board: board.is_settled, timeout)

    async def open(self, request: Request, copy: str | None = None) -> tuple[Board, bool]:
        """Find or make the board for a request, and start it. Also returns whether it is new."""
        predecessor = None
        if request.like and request.like != request.spec.id:
            with contextlib.suppress(UnknownError, UnavailableError):
                predecessor = await self._table.find(request.like)
        slot, is_new = await self._slot_for(request)
        if predecessor and not is_new and not succession.may_succeed(slot, predecessor):
            predecessor = None
        if predecessor:
            predecessor.viewed_at = -math.inf  # so that it can make room for its successor
        if not slot.board.is_active:
            self._make_room()
        if predecessor:
            succession.inherit(slot, predecessor)
        self._take_request(slot, request, copy)
        record = slot.record
        await self._table.save(slot)
        if predecessor:
            await self._retire(predecessor)
        async for board_id in succession.refused_tries(self._table, record, request.like):
            with contextlib.suppress(UnknownError, UnavailableError):
                await self.forget(board_id)
        return slot.board, is_new

    async def _slot_for(self, request: Request) -> tuple[Slot, bool]:
        """Return the board's slot and False, or a slot that is not yet in the table and True."""
        has_no_record = False
        try:
            await self._table.find_afresh(request.spec.id)
        except UnknownError:
            has_no_record = True
        except UnavailableError:
            pass  # the board opens all the same, and saving it gives a warning
        slot = self._table.slots.get(request.spec.id)
        if request.refusal_if_new and not (slot and slot.record.copy):
            raise RefusedError(request.refusal_if_new)
        if slot:
            return slot, False
        board = Board(Record(request.spec, name=request.window_title), "asleep")
        return Slot(board, is_untried=has_no_record), True

    def _take_request(self, slot: Slot, request: Request, copy: str | None) -> None:
        """Enter a request into a slot, and start the board unless it already runs as asked."""
        before = slot.record
        self._table.slots[slot.board.id] = slot
        slot.started_at = time.monotonic()
        slot.update(request_warnings=tuple(request.warnings))
        slot.update_record(
            opened=time.time(),
            copy=copy or before.copy,
            job_name=request.job_name or before.job_name,
        )
        if not request.refusal_if_new:
            slot.update_record(job_ending=None)  # a number can be reused, and a job revived
        if not slot.board.is_active:
            slot.update(log_warnings=tuple(request.first_look))
            self._start(slot)
        elif slot.record.copy != before.copy or slot.record.job_ending != before.job_ending:
            self._start(slot)

    async def touch(self, board_id: int) -> Board:
        """Make the board the most recently opened one. It is not started."""
        slot = await self._table.find(board_id)
        slot.update_record(opened=time.time())
        await self._table.save(slot)
        return slot.board

    async def view(self, board_id: int) -> None:
        """Note a request to the board's URL, which wakes a sleeping board."""
        slot = await self._table.find(board_id)
        if slot.board.state == "asleep":
            self._make_room()
            self._start(slot)
        slot.viewed_at = time.monotonic()

    async def restart(self, board_id: int, copy: str | None = None) -> Board:
        """Give the board a new worker, which keeps the logs in `copy` if that is given."""
        slot = await self._table.find_afresh(board_id)
        if not slot.board.is_active:
            self._make_room()
        if copy:
            slot.update_record(copy=copy)
        self._start(slot)
        await self._table.save(slot)
        return slot.board

    async def stop(self, board_id: int) -> Board:
        slot = await self._table.find_afresh(board_id)
        slot.update_record(stopped=True)
        await asyncio.gather(self._halt(slot, "stopped"), self._table.save(slot))
        await self._table.read_copy(slot)
        return slot.board

    async def amend(self, board_id: int, **fields: str | None) -> Board:
        """Change the record's `name`, `view` or `runs_view`."""
        slot = await self._table.find(board_id)
        slot.update_record(**fields)
        await self._table.save(slot)
        return slot.board

    async def hide_runs(self, board_id: int, ids: list[str], is_hidden: bool) -> None:
        """Hide some trainings in Runs, or show them again."""
        slot = await self._table.find_afresh(board_id)
        others = set(slot.record.hidden_runs or ()).difference(ids)
        slot.update_record(hidden_runs=sorted(others.union(ids) if is_hidden else others) or None)
        await self._table.save(slot)

    async def resume(self, board_id: int) -> None:
        """Wake a sleeping board to keep its job's logs. Nobody has viewed it."""
        slot = await self._table.find(board_id)
        if slot.board.state == "asleep" and slot.board.keeps_copy:
            self._make_room()
            self._start(slot)

    async def note_ending(self, board_id: int, ending: str, is_certain: bool) -> None:
        """Note that the job of a board with no worker has ended. See `BoardTable.end_job`."""
        slot = await self._table.find_afresh(board_id)
        if not slot.board.is_active and not slot.record.job_ending:
            await self._table.end_job(slot, ending, is_certain)

    async def review_copy(self, board_id: int) -> Board:
        """Learn what other servers have done about a job's board, and how its copy stands."""
        slot = await self._table.find_afresh(board_id)
        await self._table.read_copy(slot)
        return slot.board

    async def forget(self, board_id: int) -> None:
        """Stop a board and delete its record."""
        slot = await self._table.find(board_id)
        slot.is_forgotten = True
        await asyncio.gather(self._halt(slot, "stopped"), self._table.store.delete(board_id))
        # It may have been opened again meanwhile.
        if slot.is_forgotten and self._table.slots.get(board_id) is slot:
            del self._table.slots[board_id]
            self._forgotten[board_id] = slot.record
            self._on_change(slot.board, "forgotten")

    async def restore(self, board_id: int) -> Board:
        """Undo `forget`. The board is not started."""
        record = self._forgotten.pop(board_id, None)
        if record and board_id not in self._table.slots:
            slot = self._table.adopt(record)
            slot.baseline = None
            slot.is_saved = False
            await self._table.save(slot)
            self._on_change(slot.board, slot.board.state)
        return await self.get(board_id)

    async def close(self) -> None:
        """Put all boards to sleep, and wait until their workers are gone."""
        for slot in self._table.active():
            self._halt(slot, "asleep")
        # The worker of a board that was halted a moment earlier may still be ending too.
        ending = [run for slot in self._table.slots.values() for run in slot.halted_runs]
        await asyncio.shield(asyncio.gather(*ending, return_exceptions=True))

    async def _retire(self, slot: Slot) -> None:
        """Take the name from a board that has handed it on, and let it sleep. Its link stays."""
        succession.sleep_once_left(slot, lambda: self._halt(slot, "asleep"))
        slot.update_record(name=None)
        await self._table.save(slot)

    def _become(
        self, slot: Slot, state: State, error: str | None = None, waiting: str | None = None
    ) -> None:
        """Change a board's state, and wake those who wait in `until`."""
        is_new = state != slot.board.state
        slot.update(state=state, error=error, waiting=waiting)
        slot.changed.set()
        slot.changed = asyncio.Event()
        if is_new:
            self._on_change(slot.board, state)

    def _start(self, slot: Slot) -> None:
        slot.update_record(stopped=False)
        slot.started_at = time.monotonic()
        slot.is_forgotten = False
        previous = self._halt(slot, "starting")
        slot.run = in_background(self._run(slot, slot.turn, previous))

    def _halt(self, slot: Slot, state: State) -> Awaitable[object]:
        """End the board's run at once. Await the result to know that its worker is gone."""
        slot.turn += 1
        if slot.board.keeps_copy:
            slot.update(copy_report=None)  # what its worker reported holds no longer
        self._become(slot, state)
        if slot.run:
            slot.run.cancel()  # once only: a second time would cut its worker's clean-up short
            slot.halted_runs = [slot.run, *(run for run in slot.halted_runs if not run.done())]
            slot.run = None
        return asyncio.shield(asyncio.gather(*slot.halted_runs, return_exceptions=True))

    async def _run(self, slot: Slot, turn: int, previous: Awaitable[object]) -> None:
        """Serve the board, once the workers of its `previous` runs are gone."""

        def hear(news: News) -> None:
            if slot.turn == turn:
                self._apply(slot, news)

        await previous
        culler = in_background(self._sleep_when_idle(slot))
        try:
            await self._table.read_copy(slot)
            end = await self._supervisor.run(slot.record, hear)
            while isinstance(end, JobEnded):
                await self._table.end_job(slot, end.ending)
                end = await self._supervisor.run(slot.record, hear)
            await self._table.read_copy(slot)
            hear(end)
        except Exception as error:  # a bug of ours must not leave requests waiting for ever
            hear(Failed(f"Unexpected {error!r}. Restart the board, and please report it."))
            raise
        finally:
            culler.cancel()

    def _apply(self, slot: Slot, news: News) -> None:
        match news:
            case Starting(waiting):
                self._become(slot, "starting", waiting=waiting)
            case JobNamed(name):
                slot.update_record(job_name=name)
            case WorkerStarted(worker):
                slot.update(worker=worker, status=None, is_silent=False)
                if slot.board.keeps_copy:
                    slot.update(copy_report=None)
            case Silence(is_silent):
                slot.update(is_silent=is_silent)
            case Ready(script_id):
                slot.update(script_id=script_id)
                slot.ready_at = time.monotonic()
                slot.is_untried = False
                self._note_refusal(slot, None)
                self._become(slot, "running")
            case Status():
                slot.update(status=news, log_warnings=tuple(news.warnings))
            case CopyState():
                slot.update(copy_report=news)
            case ScriptCopies(folders, gap):
                slot.update_record(script_copies=folders, script_copies_gap=gap)
                in_background(self._table.save(slot))
            case Failed(cause):
                if slot.is_untried and needs_other_flags(slot.record, cause):
                    self._note_refusal(slot, cause)
                self._become(slot, "failed", cause)

    def _note_refusal(self, slot: Slot, refusal: str | None) -> None:
        if refusal != slot.record.refusal:
            slot.update_record(refusal=refusal)
            in_background(self._table.save(slot))

    async def _sleep_when_idle(self, slot: Slot) -> None:
        while timeout := self._options.cull_inactive_timeout:
            # A slow start is no idleness: requests may have waited for it.
            idle_since = max(slot.used_at, slot.ready_at)
            left = idle_since + timeout - time.monotonic()
            if left <= 0 and not slot.board.keeps_copy and slot.board.is_settled:
                self._halt(slot, "asleep")
                return
            await asyncio.sleep(left if left > 0 else timeout)

    def _make_room(self) -> None:
        """At the limit of running boards, put the least recently used one to sleep, or refuse."""
        active = self._table.active()
        if len(active) < self._options.max_boards:
            return
        now = time.monotonic()
        unviewed = [slot for slot in active if now - slot.viewed_at > IN_USE_FOR]
        idle = [slot for slot in unviewed if not slot.board.keeps_copy]
        if not idle:
            raise TooManyError(why_no_room([slot.board for slot in active]))
        self._halt(min(idle, key=lambda slot: slot.used_at), "asleep")
