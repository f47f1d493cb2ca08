"""Which of the logs in a place that jobs share are one job's own."""

import os
import re
from collections.abc import Collection, Mapping

from ..logdirs.listing import Found
from ..logdirs.tree import Findings, FolderTree, Row, newest_first
from ..portable.logtree.sources import is_within
from ..portable.logtree.trainings import Holds
from ..schedulers.base import Job

# Writers name a file after the time that it was made, and their host.
EVENT_FILE = re.compile(r"tfevents\.([0-9]{9,})\.([^.]*)")
NUMBER = re.compile(r"(?<![0-9A-Za-z.])[0-9]{4,}(?![0-9A-Za-z.])")  # shorter ones count trials
SHOWN = 4


class Ownership:
    """A file is a job's if it was begun since the job started, and nothing points to another."""

    def __init__(self, jobs: Collection[Job]) -> None:
        self._numbers = {number for job in jobs for number in numbers_of(job)}
        self._nodes = {node.partition(".")[0] for job in jobs for node in job.nodes}

    def owns(self, job: Job, path: str, modified: float) -> bool:
        started = job.start_time
        if started is None or modified < started:
            return False
        made = EVENT_FILE.search(os.path.basename(path))
        if made and int(made[1]) < started:
            return False
        if made and made[2] in self._nodes - {node.partition(".")[0] for node in job.nodes}:
            return False
        named = self._numbers.intersection(NUMBER.findall(os.path.dirname(path)))
        return not named or not named.isdisjoint(numbers_of(job))


def numbers_of(job: Job) -> set[str]:
    return set(filter(None, [job.number, re.split("[_+]", job.id)[0]]))


def experiments(own: Mapping[str, float], every: Collection[str], root: str) -> list[Row]:
    """From a job's files and their times. A folder that others share gives way to its members."""
    by_age = sorted(own, key=own.__getitem__)
    folders = {os.path.dirname(path): Found(own[path], Holds.VALUES) for path in by_age}
    others = {os.path.dirname(path) for path in every} - folders.keys()

    def parts_of(row: Row) -> list[Row]:
        is_shared = any(is_within(other, [row["path"]]) for other in others)
        if is_shared and row["members"] and row["path"] not in folders:
            return [part for member in row["members"][:SHOWN] for part in parts_of(member)]
        return [row]

    rows = FolderTree(Findings({root}, folders)).rows()[:SHOWN]
    return newest_first([part for row in rows for part in parts_of(row)])[:SHOWN]
