"""The end of a job's output file, where its traceback is. None of it may enter a snapshot."""

from __future__ import annotations

import functools
import os
import re
import stat
import threading
import time
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from ...events.logset import LogSet
from ...jobs import JobHistory, JobRecord
from ...keeping import on_node
from ...logtree.files import CLOCK_SLACK
from ...logtree.pool import Kind, Task

TAIL_BYTES = 32 * 1024
MOST_LINES = 20
LONGEST_LINE = 400
SETTLED_AFTER = 120.0  # seconds after a job's end, from which its output is read no more
COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
RANK = re.compile(r"^(\[rank\d+\]:|\d+:) ")
CRASH = re.compile(
    r"Traceback \(most recent call last\)|^ERROR: LoadError|^Execution halted"
    r"|^srun: error: \S+: tasks? [\d,-]+: |\*\*\* STEP \S+ ON \S+ CANCELLED AT"
    r"|(^|line \d+: +\d+ )(Killed|Aborted|Segmentation fault|Bus error)\b"
)
# After more such lines than this, the training has outlived a traceback and gone on.
PROGRESS = re.compile(r"loss|epoch|step|iter|\d%|it/s", re.I)
MOST_PROGRESS_AFTER = 15
# In a job, the `runs` command prints these around its report, which quotes other jobs' crashes.
REPORT_BEGINS = "The report of jupyter-tb-hpc runs begins."
REPORT_ENDS = "The report of jupyter-tb-hpc runs ends, with exit status"


class Output(NamedTuple):
    lines: tuple[str, ...]
    cause: str | None  # why the scheduler says there that it ended the job
    has_crash: bool
    report_status: int | None = None  # the exit status of our report, if that comes last


def output_in(tail: str, job: JobRecord) -> Output:
    status = re.search(rf"{REPORT_ENDS} (\d)\.\s*\Z", tail)
    tail = without_reports(tail)
    # A progress bar draws each of its states over the one before.
    lines = [line.rstrip().rpartition("\r")[2] for line in COLOUR.sub("", tail).split("\n")]
    lines = [line[:LONGEST_LINE] for line in lines if line.strip()]
    return Output(
        tuple(lines[-MOST_LINES:]),
        on_node.cause_in(tail, job.number),
        ends_in_crash(lines),
        int(status[1]) if status else None,
    )


def without_reports(tail: str) -> str:
    """The first report may have begun before the tail."""
    *reported, rest = re.split(rf"{REPORT_ENDS} \d\.", tail)
    return "".join([*(part.rpartition(REPORT_BEGINS)[0] for part in reported), rest])


def ends_in_crash(lines: list[str]) -> bool:
    lines = [RANK.sub("", line) for line in lines]
    for index in reversed(range(len(lines))):
        is_ignored = index and lines[index - 1].startswith("Exception ignored")
        if CRASH.search(lines[index]) and not is_ignored:
            later = (line for line in lines[index + 1 :] if not line[:1].isspace())
            return sum(bool(PROGRESS.search(line)) for line in later) <= MOST_PROGRESS_AFTER
    return False


class Outputs:
    def __init__(self, logs: LogSet) -> None:
        self._may_read = logs.may_read
        self._pool = logs.new_pool()
        self._lock = threading.Lock()
        self._settled: dict[JobRecord, Output | None] = {}

    def of_ended(
        self, jobs: Collection[JobRecord], history: JobHistory
    ) -> dict[JobRecord, Output | None]:
        """A file that another job has written to since a job began says nothing sure of it."""
        writers = defaultdict(list)
        for job in history.jobs if jobs else ():
            writers[job.output].append(job)

        def is_shared(job: JobRecord) -> bool:
            others = (other for other in writers[job.output] if other[:4] != job[:4])
            return any((other.ended or time.time()) > job.started for other in others)

        unread = [job for job in jobs if job not in self._settled and not is_shared(job)]
        outputs = {job: self._settled[job] for job in jobs if job in self._settled}
        outputs.update(self.read(unread))
        settled_by = time.time() - SETTLED_AFTER
        self._settled = {
            job: each for job, each in outputs.items() if (job.ended or 0) < settled_by
        }
        return outputs

    def read(self, jobs: Collection[JobRecord]) -> dict[JobRecord, Output | None]:
        """None for a job with no file. One whose file cannot be read just now is left out."""
        outputs: dict[JobRecord, Output | None] = {}

        def take(job: JobRecord, result: Output | Exception | None) -> None:
            if isinstance(result, (FileNotFoundError, PermissionError, NotADirectoryError)):
                outputs[job] = None
            elif not isinstance(result, Exception):
                outputs[job] = result

        with self._lock:
            for job in (job for job in jobs if job.output):
                work = functools.partial(self._read_one, job)
                then = functools.partial(take, job)
                self._pool.submit(
                    Task(Kind.READING, str(job.output), "outputs", work, then, detail=job)
                )
            self._pool.drain()
        return outputs

    def _read_one(self, job: JobRecord, _: object) -> Output | None:
        path = str(job.output)
        if not self._may_read(path):
            return None
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            # A job that we do not know may have used the same name.
            is_of_job = (
                job.started - CLOCK_SLACK
                <= status.st_mtime
                <= (job.ended or time.time()) + CLOCK_SLACK
            )
            if not (stat.S_ISREG(status.st_mode) and is_of_job):
                return None
            tail = os.pread(file.fileno(), TAIL_BYTES, max(0, status.st_size - TAIL_BYTES))
        return output_in(tail.decode("utf-8", "replace"), job)
