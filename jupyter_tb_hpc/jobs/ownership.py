"""Which of the logs in a place that jobs share are one job's own."""

import contextlib
import os
from collections.abc import Collection, Iterable, Mapping

from ..logdirs.listing import Found
from ..logdirs.tree import Findings, FolderTree, Row, ancestors, newest_first
from ..portable.keeping.marks import read_marks
from ..portable.logtree.files import CLOCK_SLACK, NUMBER_IN_PATH, TASK_IN_PATH, origin_of
from ..portable.logtree.sources import is_within
from ..portable.logtree.trainings import Contents, Holds
from ..schedulers import main_number
from ..schedulers.base import Job

SHOWN = 4


def keepers_of(paths: Iterable[str]) -> dict[str, set[str]]:
    """For each event file in a copy, the numbers of the jobs that may have put it there.

    It reads the copies' marks, so use a thread.
    """
    folders_above = {path: ancestors(path) for path in paths}
    marks_in = {}
    for folder in set().union(*folders_above.values()):
        with contextlib.suppress(OSError):
            marks_in[folder] = list(read_marks(folder).values())
    keepers = {}
    for path, folders in folders_above.items():
        copy = next((folder for folder in folders if marks_in.get(folder)), None)
        if copy is None:
            continue
        marks = [mark for mark in marks_in[copy] if mark.host]
        # Several jobs may keep into one place, and a mark lists only its newest files.
        marks = [mark for mark in marks if os.path.relpath(path, copy) in mark.files] or marks
        if marks and all(mark.job for mark in marks):
            keepers[path] = {str(mark.job) for mark in marks}
    return keepers


class Ownership:
    """A file is a job's if it was begun since the job started, and nothing points to another."""

    def __init__(self, jobs: Collection[Job]) -> None:
        self._tasks = {(job.array, job.task) for job in jobs}
        self._numbers = {number for job in jobs for number in numbers_of(job)}
        self._nodes = {node.partition(".")[0] for job in jobs for node in job.nodes}

    def own_files(
        self, job: Job, files: Mapping[str, float], keepers: Mapping[str, set[str]]
    ) -> dict[str, float]:
        """Those of `files`, with their last writes, that are the job's. See `keepers_of`."""
        fitting = [path for path in files if self._fits_time_and_node(job, path, files[path])]
        numbers = numbers_of(job)
        if job.number and any(job.number in numbers_in(path) for path in fitting):
            # Folders are named by job, so the array's number means the task that has that number.
            numbers = {job.number}

        def is_own(path: str) -> bool:
            if path in keepers:
                return job.number in keepers[path]
            tasks = set(TASK_IN_PATH.findall(os.path.dirname(path)))
            if tasks & self._tasks:
                return (job.array, job.task) in tasks
            named = numbers_in(path) & self._numbers
            return not named or not named.isdisjoint(numbers)

        return {path: files[path] for path in fitting if is_own(path)}

    def _fits_time_and_node(self, job: Job, path: str, modified: float) -> bool:
        started = job.start_time
        origin = origin_of(os.path.basename(path))
        if started is None or min(modified, origin.seconds or modified) < started - CLOCK_SLACK:
            return False
        others_nodes = self._nodes - {node.partition(".")[0] for node in job.nodes}
        return origin.short_host not in others_nodes


def numbers_of(job: Job) -> set[str]:
    return set(filter(None, [job.number, main_number(job.id)]))


def numbers_in(path: str) -> set[str]:
    return set(NUMBER_IN_PATH.findall(os.path.dirname(path)))


def experiments(own: Mapping[str, float], every: Collection[str], root: str) -> list[Row]:
    """Make rows of a job's `own` files. A folder that others share gives way to its members."""
    by_age = sorted(own, key=own.__getitem__)
    folders = {os.path.dirname(path): Found(own[path], Contents(Holds.VALUES)) for path in by_age}
    others = {os.path.dirname(path) for path in every} - folders.keys()

    def parts_of(row: Row) -> list[Row]:
        is_shared = any(is_within(other, [row["path"]]) for other in others)
        if is_shared and row["members"] and row["path"] not in folders:
            return [part for member in row["members"][:SHOWN] for part in parts_of(member)]
        return [row]

    rows = FolderTree(Findings({root}, folders)).rows()[:SHOWN]
    return newest_first([part for row in rows for part in parts_of(row)])[:SHOWN]
