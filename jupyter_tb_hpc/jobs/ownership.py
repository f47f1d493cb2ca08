"""Which of the logs in a place that jobs share are one job's own."""

import os
import re
from collections.abc import Collection, Mapping
from typing import Any

from ..logdirs.grouping import group
from ..portable.logtree.sources import is_within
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


def experiments(
    own: Mapping[str, float], every: Collection[str], root: str
) -> list[dict[str, Any]]:
    """From a job's files and their times. An experiment that others share gives way to its runs."""
    folders: dict[str, tuple[int, float]] = {}
    for path, modified in own.items():
        folder = os.path.dirname(path)
        folders[folder] = max(folders.get(folder, (1, 0.0)), (1, modified))
    others = {os.path.dirname(path) for path in every} - folders.keys()
    found: list[dict[str, Any]] = []
    for entry in group(folders, {root})[:SHOWN]:
        is_shared = any(is_within(other, [entry["path"]]) for other in others)
        found += entry["members"] if is_shared and entry["members"] else [entry]
    return sorted(found, key=lambda entry: -entry["modified"])[:SHOWN]
