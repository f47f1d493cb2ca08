"""What a copy says of itself: one small file for each keeper that has written to it.

A keeper writes its mark, `.tb-hpc/<name>.json`, at least every ten seconds. The file holds the
fields of `Mark` and a `version`. verdict.py judges a copy by them. A keeper removes the mark of
one that stopped early once it has copied the same files.

The server writes marks too, with no host. It writes one for each start of a job that it waits for,
which that start's keeper removes, so a start that nobody copied leaves the copy incomplete. So does
a job whose end the server has not recorded, in the mark `ended`.
"""

from __future__ import annotations

import contextlib
import errno
import json
import os
import secrets
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields, replace
from typing import BinaryIO

from ..logtree.sources import is_absence

FOLDER = ".tb-hpc"
VERSION = 1
HEARTBEAT = 10.0
SILENT_AFTER = 60.0  # This is long enough for clocks that differ, and for cached listings.
STALE_TRIES = 5
LONGEST_NAME = 4096
ENDED_UNWATCHED = "Jupyter was stopped when the job ended, or the board that kept its logs was."
NOT_BEGUN = "The job went on or started again, and copying has not."


@dataclass(frozen=True)
class Mark:
    state: str  # copying, paused or finished
    written: float
    up_to: float | None = None  # all that was logged before this time is in the copy
    problem: str | None = None
    has_lost: bool = False  # something was deleted too soon, so no later keeper can make up for it
    host: str = ""  # empty in the server's own marks
    pid: int = 0
    attempt: str | None = None  # which start of a job, if a board keeps it
    files: dict[str, int] = field(default_factory=dict)  # the newest: name in the copy, and inode
    job: str | None = None  # the number of the job that the keeper ran in
    job_id: str | None = None  # that job as users know it
    output: str | None = None  # the path of that job's output
    began: float | None = None  # when `keep` started its command
    exit_status: int | None = None  # of that command, or minus the signal that ended it
    lengths: dict[str, int] = field(default_factory=dict)  # by name, the bytes that are safe
    moved: list[str] = field(default_factory=list)  # the old names of files that it renamed
    source: str | None = None
    # By name, the inode and size of each event file whose copy it has begun and not made safe.
    owed: dict[str, list[int]] = field(default_factory=dict)
    # The `lengths` of the marks before it, by their names. A purge takes a mark with its files.
    earlier: dict[str, dict[str, int]] = field(default_factory=dict)
    stray: int | None = None  # the pid of a process that may log more
    had_no_source: bool = False  # its only problem is that the logs' folder never existed

    @property
    def is_live(self) -> bool:
        """Whether its keeper seems to be copying right now."""
        return self.state == "copying" and time.time() - self.written < SILENT_AFTER


# The marks of earlier releases lack all other fields.
FIRST_FIELDS = ["state", "written", "up_to", "problem", "has_lost"]
FIRST_FIELDS += ["host", "pid", "attempt", "files"]
UNREADABLE = Mark("paused", 0, None, "Its record is damaged, or a newer release's.", has_lost=True)
EMPTY = replace(UNREADABLE, problem="Its disk was full, or its record is damaged.")


@contextlib.contextmanager
def replacing(path: str, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Write to a draft, which takes the place of `path` once it is whole."""
    draft = os.path.join(os.path.dirname(path), f".draft-{secrets.token_hex(8)}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise


def path_of(copy: str, name: str) -> str:
    return os.path.join(copy, FOLDER, f"{name}.json")


def awaited(attempt: str) -> str:
    """The name of the mark that stands for a start of the job until its keeper begins."""
    return f"awaited-{attempt}"


def write_mark(copy: str, name: str, mark: Mark) -> None:
    with contextlib.suppress(FileExistsError):
        os.mkdir(os.path.join(copy, FOLDER))
    try:
        with replacing(path_of(copy, name)) as file:
            file.write(json.dumps({"version": VERSION, **asdict(mark)}, indent=1).encode())
    except OSError:
        with contextlib.suppress(OSError):
            leave_empty_mark(copy, name)
        raise


def leave_empty_mark(copy: str, name: str) -> None:
    """Leave an empty mark on a full disk, so that earlier marks cannot make the copy look whole."""
    try:
        os.close(os.open(path_of(copy, name), os.O_WRONLY | os.O_CREAT, 0o666))
    except OSError:
        # There is no room even for an empty file, so we take over a finished keeper's.
        finished = [other for other, mark in read_marks(copy).items() if mark.state == "finished"]
        if finished:
            os.truncate(path_of(copy, finished[0]), 0)
            os.rename(path_of(copy, finished[0]), path_of(copy, name))


def remove_mark(copy: str, name: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path_of(copy, name))


def read_marks(copy: str) -> dict[str, Mark]:
    """A copy's marks by name. A folder that is not a copy has none."""
    folder = os.path.join(copy, FOLDER)
    marks = {}
    try:
        names = [name for name in os.listdir(folder) if name.endswith(".json") and name[0] != "."]
    except OSError as error:
        if is_absence(error):
            return {}
        raise
    for name in sorted(names):
        with contextlib.suppress(FileNotFoundError):
            marks[name.removesuffix(".json")] = read_mark(os.path.join(folder, name))
    return marks


def read_mark(path: str, tries: int = STALE_TRIES) -> Mark:
    """On NFS, a mark that its keeper replaces while we read it is stale, and is read again."""
    try:
        with open(path, "rb") as file:
            return parse_mark(file.read())
    except OSError as error:
        if error.errno != errno.ESTALE or tries == 1:
            raise
    return read_mark(path, tries - 1)


def parse_mark(data: bytes) -> Mark:
    """The mark in a file's bytes. A damaged one gives a mark that leaves the copy incomplete."""
    try:
        saved = json.loads(data)
        names = [*FIRST_FIELDS, *(each.name for each in fields(Mark) if each.name in saved)]
        mark = Mark(**{name: saved[name] for name in names})
        return mark if saved["version"] == VERSION and is_sound(mark) else UNREADABLE
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        OSError,
        RecursionError,
    ):
        return UNREADABLE if data else EMPTY


def is_sound(mark: Mark) -> bool:
    """Whether each field is of its kind. For one that is not, this may also raise."""

    def are(kind: type, *values: object) -> bool:
        return all(isinstance(value, kind) for value in values)

    for seconds in (mark.written, *(t for t in (mark.up_to, mark.began) if t is not None)):
        clock_time(float(seconds + 0))
    texts = [mark.problem, mark.attempt, mark.job, mark.job_id, mark.output, mark.source]
    lengths = [pair for each in (mark.lengths, *mark.earlier.values()) for pair in each.items()]
    names = [*(name for name, _ in lengths), *mark.moved]
    numbers = [mark.pid, mark.exit_status or 0, mark.stray or 0, *mark.files.values()]
    numbers += [length for _, length in lengths]
    numbers += [number for inode, size in mark.owed.values() for number in (inode, size)]
    return (
        are(str, mark.state, mark.host, *(text for text in texts if text is not None), *names)
        and are(int, *numbers)
        and all(map(is_name_below, names))
    )


def is_name_below(name: str) -> bool:
    """Whether a name can be opened, and leads nowhere but into the copy."""
    parts = os.fsencode(name).split(b"/")
    return len(name) < LONGEST_NAME and all(
        part not in (b"", b"..") and b"\0" not in part and len(part) < 256 for part in parts
    )


def await_keeper(copy: str, attempt: str) -> None:
    """Record that a start of the job is yet to be copied. Its keeper removes this."""
    up_to = max(filter(None, (mark.up_to for mark in read_marks(copy).values())), default=None)
    mark = Mark("paused", time.time(), up_to, NOT_BEGUN if up_to else None, attempt=attempt)
    write_mark(copy, awaited(attempt), mark)


def note_end(copy: str, attempt: str, has_run: bool) -> None:
    """Record that the job will not start again. `attempt` is its last start, if that is known."""
    marks = read_marks(copy)
    attempts = {mark.attempt for mark in marks.values() if mark.host}
    if attempt and attempt not in attempts:
        if not has_run:
            remove_mark(copy, awaited(attempt))
        elif attempts:
            await_keeper(copy, attempt)
    if attempts:
        write_mark(copy, "ended", Mark("finished", time.time()))


def note_unwatched_end(copy: str, is_certain: bool) -> None:
    """Record why a board's keeper stopped early, for a job whose end no board saw.

    Unless the end `is_certain`, the job may run on another cluster, and a live keeper be right.
    """
    marks = read_marks(copy)
    if "ended" in marks:
        return  # another server saw it
    for name, mark in marks.items():
        is_unexplained = mark.host and mark.state != "finished" and not mark.problem
        if is_unexplained and (is_certain or not mark.is_live):
            write_mark(copy, name, replace(mark, state="paused", problem=ENDED_UNWATCHED))


def close_marks(copy: str) -> dict[str, Mark]:
    """Pause and return the marks of a job that is over: a keeper still copying was killed."""
    marks = read_marks(copy)
    for name, mark in marks.items():
        if mark.state == "copying":
            marks[name] = replace(mark, state="paused")
            with contextlib.suppress(OSError):
                write_mark(copy, name, marks[name])
    return marks


def clock_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(seconds))
