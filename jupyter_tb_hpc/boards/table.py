"""The boards that this server knows, kept in step with their saved records."""

import contextlib
from dataclasses import replace

from ..errors import UnavailableError, UnknownError
from . import copies
from .board import Board
from .record import Record
from .refusals import needs_other_flags
from .slot import Slot
from .store import RecordStore


class BoardTable:
    """The manager's slots, by board id. It loads and saves them, and starts or stops nothing.

    Other servers on the same home may save, change or delete a record at any time.
    """

    def __init__(self, store: RecordStore) -> None:
        self.store = store
        self.slots: dict[int, Slot] = {}

    def active(self) -> list[Slot]:
        return [slot for slot in self.slots.values() if slot.board.is_active]

    async def newest_first(self) -> list[Slot]:
        """All slots, after taking in what other servers have saved or forgotten."""
        with contextlib.suppress(UnavailableError):
            await self.store.catch_up()
        records = self.store.records()
        for board_id in self.slots.keys() - records.keys():
            slot = self.slots[board_id]
            is_refused = slot.board.state == "failed" and bool(slot.record.refusal)
            is_idle = slot.board.state in ("asleep", "stopped") or is_refused
            if slot.is_saved and is_idle and not slot.is_forgotten:
                del self.slots[board_id]  # it was forgotten on another server
        for board_id in records.keys() - self.slots.keys():
            self.adopt(records[board_id])
        return sorted(self.slots.values(), key=lambda slot: -slot.record.opened)

    def adopt(self, record: Record) -> Slot:
        """Give a saved board a slot, unless it has one."""
        board = Board(record, "stopped" if record.stopped else "asleep")
        if not record.stopped and needs_other_flags(record, record.refusal):
            board = Board(record, "failed", record.refusal)
        return self.slots.setdefault(board.id, Slot(board, record, is_saved=True))

    async def find(self, board_id: int) -> Slot:
        """The board's slot, loaded from its record if need be. Raises `UnknownError`."""
        if board_id not in self.slots and (record := await self.store.load(board_id)):
            self.adopt(record)
        if board_id not in self.slots:
            raise UnknownError(
                self.store.problems.get(board_id)
                or f"There is no board {board_id}. Open its logs again, or run its cell again."
            )
        return self.slots[board_id]

    async def find_afresh(self, board_id: int) -> Slot:
        """Like `find`, but a job's board takes on the copy that another server may have begun."""
        slot = await self.find(board_id)
        if slot.board.spec.job and slot.baseline and not slot.board.is_active:
            with contextlib.suppress(UnavailableError):
                saved = await self.store.load(board_id)
                if saved and saved.copy != slot.baseline.copy and not slot.board.is_active:
                    slot.update_record(copy=saved.copy)
                    slot.update(copy_report=None)
                    slot.baseline = replace(slot.baseline, copy=saved.copy)
        return slot

    async def save(self, slot: Slot) -> None:
        """Save a board's record. If that fails, the board goes on with a warning."""
        if slot.is_forgotten:
            return
        record = slot.record
        problem = await self.store.save(record, slot.baseline or Record(record.spec))
        slot.is_saved = problem is None
        if slot.is_saved:
            slot.baseline = record
        warning = problem and f"This board's link lasts only until Jupyter stops: {problem}"
        slot.update(store_warning=warning)

    async def read_copy(self, slot: Slot) -> None:
        """Read from a copy's marks how it stands, unless the board's own worker reports that."""
        record = slot.record
        if record.copy and not slot.board.has_worker_in_job:
            report = await copies.state_of(record.copy, bool(record.job_ending))
            if slot.record.copy == record.copy and not slot.board.has_worker_in_job:
                slot.update(copy_report=report)

    async def end_job(self, slot: Slot, ending: str, is_certain: bool = True) -> None:
        """Note how a board's job ended, and judge its copy. Only a certain ending is saved."""
        if slot.baseline:  # another server may have kept the logs
            with contextlib.suppress(UnavailableError):
                if saved := await self.store.load(slot.board.id):
                    slot.update(record=slot.record.rebased(slot.baseline, saved))
                    slot.baseline = saved
        copy = slot.record.copy
        report = await copies.state_of(copy, job_is_over=is_certain) if copy else None
        slot.update_record(job_ending=ending)
        slot.update(copy_report=report)
        if is_certain:
            await self.save(slot)
        elif slot.baseline:
            # In the baseline it does not count as a change of ours, so no later save writes it.
            slot.baseline = replace(slot.baseline, job_ending=ending)
