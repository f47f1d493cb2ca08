"""Owns this server's boards: opening, waking, stopping, and the limits on how many run."""

import asyncio
import contextlib
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from ..blocking import in_background, within
from ..errors import RefusedError, TooManyError, UnavailableError, UnknownError
from ..options import Options
from ..portable.wire import CopyState, Failed, Ready, ScriptCopies, Status
from . import mirror as copies
from .board import Board, State
from .limit import why_no_room
from .news import JobEnded, JobNamed, News, Silence, Starting, WorkerStarted
from .record import Record
from .refusals import is_corrected_by, needs_other_flags
from .requests import Request
from .store import RecordStore
from .supervisor import Supervisor

RECENTLY = 60.0
LAST_REQUESTS = 3.0  # seconds in which the page of a replaced board may still ask for data


@dataclass
class Slot:
    """The manager's own notes on one board."""

    board: Board
    known: Record | None = None  # the record but for our unsaved changes; None if it is new
    is_saved: bool = False
    is_forgotten: bool = False
    is_untried: bool = False  # made by this server, and no worker has served it yet
    task: asyncio.Future[None] | None = None  # the latest run, until it is halted
    ending: list[asyncio.Future[None]] = field(default_factory=list)  # halted runs
    turn: int = 0  # rises at each start and halt; news from an earlier turn is dropped
    started_at: float = -math.inf
    viewed_at: float = -math.inf
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def used_at(self) -> float:
        return max(self.started_at, self.viewed_at)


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
        self._options, self._supervisor, self._store = options, supervisor, store
        self._on_change = on_change
        self._slots: dict[int, Slot] = {}
        self._forgotten: dict[int, Record] = {}  # until this server stops

    async def listing(self, recent: int | None = None) -> tuple[list[Board], int]:
        """Most recently opened first, with those that other servers on this home have saved.

        Beyond the `recent` ones come only boards that this server has started or stopped. The
        number says how many others there are.
        """
        with contextlib.suppress(UnavailableError):
            await self._store.catch_up()
        records = self._store.records()
        for board_id in self._slots.keys() - records.keys():
            slot = self._slots[board_id]
            is_refused = slot.board.state == "failed" and bool(slot.board.record.refusal)
            is_idle = slot.board.state in ("asleep", "stopped") or is_refused
            if slot.is_saved and is_idle and not slot.is_forgotten:
                del self._slots[board_id]  # forgotten on another server
        for board_id in records.keys() - self._slots.keys():
            self._adopt(records[board_id])
        slots = sorted(self._slots.values(), key=lambda slot: -slot.board.record.opened)
        shown = slots if recent is None else slots[:recent] + [s for s in slots[recent:] if s.turn]
        return [slot.board for slot in shown], len(slots) - len(shown)

    def serving_script(self, script_id: str) -> int:
        """A running board whose TensorBoard has this script; if possible, one that answers."""
        running = [s for s in self._active() if s.board.state == "running"]
        fitting = [slot for slot in running if slot.board.script_id == script_id]
        if not fitting:
            raise UnknownError("No running board has this script. Reload the board.")
        return max(fitting, key=lambda slot: (not slot.board.is_silent, slot.viewed_at)).board.id

    async def get(self, board_id: int) -> Board:
        return (await self._find(board_id)).board

    async def until(
        self, board_id: int, condition: Callable[[Board], bool], timeout: float | None = None
    ) -> Board:
        """The board once a change of state makes `condition` true, or the time has run out."""
        slot = await self._find(board_id)
        deadline = None if timeout is None else time.monotonic() + timeout
        with contextlib.suppress(asyncio.TimeoutError):
            while not condition(slot.board):
                left = None if deadline is None else deadline - time.monotonic()
                await within(slot.changed.wait(), left)
        return slot.board

    async def settled(self, board_id: int, timeout: float | None = None) -> Board:
        return await self.until(board_id, lambda board: board.is_settled, timeout)

    async def open(self, request: Request, mirror: str | None = None) -> tuple[Board, bool]:
        """The board for a request, started if need be, and whether it is new."""
        replaced = None
        if request.like and request.like != request.spec.id:
            with contextlib.suppress(UnknownError, UnavailableError):
                replaced = await self._find(request.like)
        has_no_record = False
        try:
            await self._find_afresh(request.spec.id)
        except UnknownError:
            has_no_record = True
        except UnavailableError:
            pass  # the board opens all the same, and saving it gives a warning
        known = self._slots.get(request.spec.id)
        if request.refusal_if_new and not (known and known.board.record.mirror):
            raise RefusedError(request.refusal_if_new)
        fresh = Board(Record(request.spec, name=request.window_title), "asleep")
        slot = known or Slot(fresh, is_untried=has_no_record)
        before = slot.board
        # A board that has a name of its own is one that somebody keeps, with its view.
        if replaced and known and before.record.name not in (None, replaced.board.record.name):
            replaced = None
        if replaced:
            replaced.viewed_at = -math.inf  # so that it can make room for its successor
        if not before.is_active:
            self._make_room()
            slot.board = replace(slot.board, log_warnings=tuple(request.first_look))
        record = replace(before.record, opened=time.time(), mirror=mirror or before.record.mirror)
        record = replace(record, job_name=request.job_name or record.job_name)
        if replaced:
            model = replaced.board.record
            record = replace(record, name=model.name or record.name, view=model.view or record.view)
        if not request.refusal_if_new:
            record = replace(record, job_ending=None)  # numbers are reused, and jobs revived
        slot.board = replace(slot.board, record=record, request_warnings=tuple(request.warnings))
        self._slots[before.id], slot.started_at = slot, time.monotonic()
        is_same = (record.mirror, record.job_ending) == (
            before.record.mirror,
            before.record.job_ending,
        )
        if not before.is_active or not is_same:
            self._start(slot)
        await self._save(slot)
        if replaced:
            await self._retire(replaced)
        await self._forget_corrected(record, request.like)
        return slot.board, known is None

    async def touch(self, board_id: int) -> Board:
        """Make the board the most recently opened one. It is not started."""
        slot = await self._find(board_id)
        slot.board = replace(slot.board, record=replace(slot.board.record, opened=time.time()))
        await self._save(slot)
        return slot.board

    async def view(self, board_id: int) -> None:
        """Note a request to the board's URL, which wakes a sleeping board."""
        slot = await self._find(board_id)
        if slot.board.state == "asleep":
            self._make_room()
            self._start(slot)
        slot.viewed_at = time.monotonic()

    async def restart(self, board_id: int, mirror: str | None = None) -> Board:
        """Give the board a new worker, which keeps the logs in `mirror` if that is given."""
        slot = await self._find_afresh(board_id)
        if not slot.board.is_active:
            self._make_room()
        if mirror:
            slot.board = replace(slot.board, record=replace(slot.board.record, mirror=mirror))
        self._start(slot)
        await self._save(slot)
        return slot.board

    async def stop(self, board_id: int) -> Board:
        slot = await self._find_afresh(board_id)
        slot.board = replace(slot.board, record=replace(slot.board.record, stopped=True))
        await asyncio.gather(self._halt(slot, "stopped"), self._save(slot))
        await self._read_copy(slot)
        return slot.board

    async def amend(self, board_id: int, **fields: str | None) -> Board:
        """Change the record's `name` or `view`."""
        slot = await self._find(board_id)
        record = slot.board.record
        name, view = fields.get("name", record.name), fields.get("view", record.view)
        slot.board = replace(slot.board, record=replace(record, name=name, view=view))
        await self._save(slot)
        return slot.board

    async def resume(self, board_id: int) -> None:
        """Wake a sleeping board to keep its job's logs. Nobody has viewed it."""
        slot = await self._find(board_id)
        if slot.board.state == "asleep" and slot.board.is_mirroring:
            self._make_room()
            self._start(slot)

    async def note_ending(self, board_id: int, ending: str, is_certain: bool) -> None:
        """For a board with no worker. What is not certain is not saved."""
        slot = await self._find_afresh(board_id)
        if not slot.board.is_active and not slot.board.record.job_ending:
            await self._end_job(slot, ending, is_certain)

    async def review_copy(self, board_id: int) -> Board:
        """Learn what other servers have done about a job's board, and how its copy stands."""
        slot = await self._find_afresh(board_id)
        await self._read_copy(slot)
        return slot.board

    async def forget(self, board_id: int) -> None:
        slot = await self._find(board_id)
        slot.is_forgotten = True
        await asyncio.gather(self._halt(slot, "stopped"), self._store.delete(board_id))
        if slot.is_forgotten and self._slots.get(board_id) is slot:
            self._forgotten[board_id] = self._slots.pop(board_id).board.record
            self._on_change(slot.board, "forgotten")

    async def restore(self, board_id: int) -> Board:
        """Undo `forget`. The board is not started."""
        if (record := self._forgotten.pop(board_id, None)) and board_id not in self._slots:
            self._adopt(record)
            slot = self._slots[board_id]
            slot.known, slot.is_saved = None, False
            await self._save(slot)
            self._on_change(slot.board, slot.board.state)
        return await self.get(board_id)

    async def close(self) -> None:
        await asyncio.gather(*(self._halt(slot, "asleep") for slot in self._active()))

    async def _retire(self, slot: Slot) -> None:
        """Take the name from a board that has handed it on, and let it sleep. Its link stays."""
        self._sleep_once_left(slot, slot.started_at)
        slot.board = replace(slot.board, record=replace(slot.board.record, name=None))
        await self._save(slot)

    def _sleep_once_left(self, slot: Slot, started_at: float) -> None:
        """Not at once: its tab is still open, and one more request would wake it for an hour."""

        def sleep_unless_viewed() -> None:
            is_opened_again = slot.started_at != started_at
            if is_opened_again or not slot.board.is_active or slot.board.is_mirroring:
                return
            if time.monotonic() - slot.viewed_at < LAST_REQUESTS:
                self._sleep_once_left(slot, started_at)
            else:
                self._halt(slot, "asleep")

        asyncio.get_running_loop().call_later(LAST_REQUESTS, sleep_unless_viewed)

    async def _forget_corrected(self, successor: Record, like: int | None) -> None:
        """Forget the earlier tries at a board, whose flags TensorBoard refused."""
        with contextlib.suppress(UnavailableError):
            await self._store.catch_up()  # they may be from before Jupyter restarted
        records = self._store.records()
        records.update({board_id: slot.board.record for board_id, slot in self._slots.items()})
        for board_id, record in records.items():
            if not is_corrected_by(record, successor, like):
                continue
            with contextlib.suppress(UnknownError, UnavailableError):
                # Another server may have named it, or got it to work. Our own news may be unsaved.
                saved = await self._store.load(board_id)
                slot = await self._find(board_id)
                latest = slot.board.record
                if saved and slot.known:
                    latest = latest.rebased(slot.known, saved)
                if is_corrected_by(latest, successor, like) and not slot.board.is_active:
                    await self.forget(board_id)

    async def _find(self, board_id: int) -> Slot:
        if board_id not in self._slots and (record := await self._store.load(board_id)):
            self._adopt(record)
        if board_id not in self._slots:
            raise UnknownError(
                self._store.problems.get(board_id)
                or f"There is no board {board_id}. Open its logs again, or run its cell again."
            )
        return self._slots[board_id]

    async def _find_afresh(self, board_id: int) -> Slot:
        """With a job's board, takes on the copy that another server may have begun."""
        slot = await self._find(board_id)
        if slot.board.spec.job and slot.known and not slot.board.is_active:
            with contextlib.suppress(UnavailableError):
                saved = await self._store.load(board_id)
                if saved and saved.mirror != slot.known.mirror and not slot.board.is_active:
                    record = replace(slot.board.record, mirror=saved.mirror)
                    slot.board = replace(slot.board, record=record, copy=None)
                    slot.known = replace(slot.known, mirror=saved.mirror)
        return slot

    async def _read_copy(self, slot: Slot) -> None:
        record = slot.board.record
        if record.mirror and not slot.board.has_worker_in_job:
            copy = await copies.state_of(record.mirror, bool(record.job_ending))
            if slot.board.record.mirror == record.mirror and not slot.board.has_worker_in_job:
                slot.board = replace(slot.board, copy=copy)

    async def _end_job(self, slot: Slot, ending: str, is_certain: bool = True) -> None:
        if slot.known:  # another server may have kept the logs
            with contextlib.suppress(UnavailableError):
                if saved := await self._store.load(slot.board.id):
                    record = slot.board.record.rebased(slot.known, saved)
                    slot.board, slot.known = replace(slot.board, record=record), saved
        mirror = slot.board.record.mirror
        copy = await copies.state_of(mirror, job_is_over=is_certain) if mirror else None
        record = replace(slot.board.record, job_ending=ending)
        slot.board = replace(slot.board, record=record, copy=copy)
        if is_certain:
            await self._save(slot)
        elif slot.known:
            slot.known = replace(slot.known, job_ending=ending)

    def _adopt(self, record: Record) -> None:
        if record.spec.id not in self._slots:
            board = Board(record, "stopped" if record.stopped else "asleep")
            if not record.stopped and needs_other_flags(record, record.refusal):
                board = Board(record, "failed", record.refusal)
            self._slots[board.id] = Slot(board, record, is_saved=True)

    def _active(self) -> list[Slot]:
        return [slot for slot in self._slots.values() if slot.board.is_active]

    async def _save(self, slot: Slot) -> None:
        if slot.is_forgotten:
            return
        record = slot.board.record
        problem = await self._store.save(record, slot.known or Record(record.spec))
        slot.known = slot.known if problem else record
        warning = problem and f"This board's link lasts only until Jupyter stops: {problem}"
        slot.board, slot.is_saved = replace(slot.board, store_warning=warning), problem is None

    def _become(
        self, slot: Slot, state: State, error: str | None = None, waiting: str | None = None
    ) -> None:
        is_new = state != slot.board.state
        slot.board = replace(slot.board, state=state, error=error, waiting=waiting)
        slot.changed.set()
        slot.changed = asyncio.Event()
        if is_new:
            self._on_change(slot.board, state)

    def _start(self, slot: Slot) -> None:
        slot.board = replace(slot.board, record=replace(slot.board.record, stopped=False))
        slot.started_at, slot.is_forgotten = time.monotonic(), False
        previous = self._halt(slot, "starting")
        slot.task = in_background(self._run(slot, slot.turn, previous))

    def _halt(self, slot: Slot, state: State) -> Awaitable[object]:
        """Ends the run at once. Await the result to know that its worker is gone."""
        slot.turn += 1
        if slot.board.is_mirroring:
            slot.board = replace(slot.board, copy=None)  # what its worker said holds no longer
        self._become(slot, state)
        if slot.task:
            slot.task.cancel()  # once only: a second time would cut its worker's clean-up short
            slot.ending, slot.task = [slot.task, *(t for t in slot.ending if not t.done())], None
        return asyncio.shield(asyncio.gather(*slot.ending, return_exceptions=True))

    async def _run(self, slot: Slot, turn: int, previous: Awaitable[object]) -> None:
        def hear(news: News) -> None:
            if slot.turn == turn:
                self._apply(slot, news)

        await previous
        culler = in_background(self._sleep_when_idle(slot))
        try:
            await self._read_copy(slot)
            while isinstance(end := await self._supervisor.run(slot.board.record, hear), JobEnded):
                await self._end_job(slot, end.ending)
            await self._read_copy(slot)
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
                slot.board = replace(slot.board, record=replace(slot.board.record, job_name=name))
            case WorkerStarted(worker):
                copy = None if slot.board.is_mirroring else slot.board.copy
                slot.board = replace(
                    slot.board, worker=worker, status=None, is_silent=False, copy=copy
                )
            case Silence(is_silent):
                slot.board = replace(slot.board, is_silent=is_silent)
            case Ready(script_id):
                slot.board = replace(slot.board, script_id=script_id)
                slot.is_untried = False
                self._note_refusal(slot, None)
                self._become(slot, "running")
            case Status():
                slot.board = replace(slot.board, status=news, log_warnings=tuple(news.warnings))
            case CopyState():
                slot.board = replace(slot.board, copy=news)
            case ScriptCopies(folders, gap):
                record = replace(slot.board.record, script_copies=folders, script_copies_gap=gap)
                slot.board = replace(slot.board, record=record)
                in_background(self._save(slot))
            case Failed(cause):
                if slot.is_untried and needs_other_flags(slot.board.record, cause):
                    self._note_refusal(slot, cause)
                self._become(slot, "failed", cause)

    def _note_refusal(self, slot: Slot, refusal: str | None) -> None:
        if refusal != slot.board.record.refusal:
            slot.board = replace(slot.board, record=replace(slot.board.record, refusal=refusal))
            in_background(self._save(slot))

    async def _sleep_when_idle(self, slot: Slot) -> None:
        while timeout := self._options.cull_inactive_timeout:
            left, board = slot.used_at + timeout - time.monotonic(), slot.board
            if left <= 0 and not board.is_mirroring and board.is_settled:
                self._halt(slot, "asleep")
                return
            await asyncio.sleep(left if left > 0 else timeout)

    def _make_room(self) -> None:
        active = self._active()
        if len(active) < self._options.max_boards:
            return
        now = time.monotonic()
        idle = [s for s in active if now - s.viewed_at > RECENTLY and not s.board.is_mirroring]
        if not idle:
            raise TooManyError(why_no_room([slot.board for slot in active]))
        self._halt(min(idle, key=lambda slot: slot.used_at), "asleep")
