"""How a copy stands. It is complete only if every mark says so, and all its files are whole."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..wire import CopyState
from .checking import shortfalls
from .marks import Mark, clock_time

CUT_OFF = "Copying stopped early: it was ended or killed, or its node was lost or does not answer."
END_UNSEEN = "Jupyter has not seen the job end for good, so it may have started again."
MOST_NAMED = 10


def verdict_on(copy: str, marks: Collection[Mark]) -> CopyState:
    """Judge a copy by its marks and its files. This opens every file."""
    return judge(copy, marks, shortfalls(copy, marks))


def judge(copy: str, marks: Collection[Mark], lacks: Sequence[str]) -> CopyState:
    """`lacks` is what `shortfalls` found."""
    by_marks = judge_marks(copy, marks)
    if not lacks:
        return by_marks
    named = "; ".join(lacks[:MOST_NAMED])
    if len(lacks) > MOST_NAMED:
        named += f"; and {len(lacks) - MOST_NAMED:,} more files are missing or short"
    start = by_marks.warning or f"The copy in {copy} is incomplete."
    warning = (
        f"{start} It has lost some of what was copied: {named}. "
        "If the logs are still there, keep them again."
    )
    return CopyState("incomplete" if by_marks.state == "complete" else by_marks.state, warning)


def judge_marks(copy: str, marks: Collection[Mark]) -> CopyState:
    live = [mark for mark in marks if mark.is_live]
    gaps = gaps_among(marks)
    if not gaps:
        return CopyState("copying" if live else "complete")
    first = min(gaps, key=lambda mark: mark.up_to or 0)
    if first.up_to:
        extent = f"it may lack what was logged after {clock_time(first.up_to)}"
        cause = first.problem or CUT_OFF
    else:
        extent = "it may lack logs from the start"
        cause = first.problem or (CUT_OFF if first.host else "Copying had not begun.")
    if any(mark.has_lost or not mark.problem for mark in live):
        state = "copying"
    else:
        state = "paused" if live else "incomplete"
    return CopyState(state, f"The copy in {copy} is incomplete: {extent}. {cause}")


def gaps_among(marks: Collection[Mark]) -> list[Mark]:
    """The marks that stand for something that the copy may lack."""
    live = [mark for mark in marks if mark.is_live]
    under_way = {mark.attempt for mark in live}
    # The server's mark for an awaited start is no gap once that start's keeper is live.
    gaps = [
        mark
        for mark in marks
        if (mark.problem or not (mark.is_live or mark.state == "finished"))
        and (mark.host or mark.has_lost or mark.attempt not in under_way)
        and not is_idle_rank(mark, marks)
    ]
    by_boards = [mark for mark in marks if mark.host and mark.attempt is not None]
    has_ended = any(mark.state == "finished" and not mark.host for mark in marks)
    if by_boards and not (gaps or live or has_ended):
        return [replace(max(by_boards, key=lambda mark: mark.written), problem=END_UNSEEN)]
    return gaps


def is_idle_rank(mark: Mark, marks: Collection[Mark]) -> bool:
    """Whether a keeper found no source only because another node of its job did the logging."""

    def is_of_same_job(other: Mark) -> bool:
        if mark.job or other.job:
            return mark.job == other.job
        began = max(mark.began or mark.written, other.began or other.written)
        return began <= min(mark.written, other.written)

    return mark.had_no_source and any(
        (other.host != mark.host or other.source == mark.source) and is_of_same_job(other)
        for other in marks
        if other.lengths
    )
