"""The manager's notes on one board."""

import asyncio
import math
from dataclasses import dataclass, field, replace
from typing import Any

from .board import Board
from .record import Record


@dataclass
class Slot:
    """Holds the latest snapshot of a board, and what only the manager needs to know of it.

    A run is the task that serves the board, from one start until it is halted.
    """

    board: Board
    baseline: Record | None = None  # the record without our unsaved changes; None if it is new
    is_saved: bool = False
    is_forgotten: bool = False
    is_untried: bool = False  # this server made it, and no worker has served it yet
    run: asyncio.Future[None] | None = None
    halted_runs: list[asyncio.Future[None]] = field(default_factory=list)  # may be cleaning up
    turn: int = 0  # rises at each start and halt; news from an earlier turn is dropped
    started_at: float = -math.inf
    ready_at: float = -math.inf
    viewed_at: float = -math.inf
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def record(self) -> Record:
        return self.board.record

    @property
    def used_at(self) -> float:
        return max(self.started_at, self.viewed_at)

    def update(self, **fields: Any) -> None:
        """Make the board's next snapshot, with these fields changed."""
        self.board = replace(self.board, **fields)

    def update_record(self, **fields: Any) -> None:
        """Change fields of the board's record. This does not save it."""
        self.update(record=replace(self.record, **fields))
