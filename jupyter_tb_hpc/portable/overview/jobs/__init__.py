"""Which jobs ran each training, and what they left to read. The wrong job is worse than none."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping
from typing import Callable, NamedTuple

from ...events.logset import LogSet
from ...jobs import JobHistory, JobRecord
from ...keeping.marks import Mark
from ...logtree.trainings import LIVE_SECONDS
from ..model import Trainings
from .matching import Match, Matcher
from .output import Output, Outputs

# Whether the process that made an event file, which is given by its name, is known to be gone.
HasLeft = Callable[[str], bool]


class Ran(NamedTuple):
    """What ran a training."""

    jobs: tuple[JobRecord, ...] = ()  # all that are known, in order
    job: JobRecord | None = None  # the one that wrote its last point
    keeper: Mark | None = None  # the same for `keep`, if it ran no later training
    is_sure: bool = False  # that no job which is unknown to us wrote it instead
    is_last: bool = False  # Its job ran no other training after it.
    is_alone: bool = False  # Nor any other that went on as long.
    output: Output | None = None  # of an ended job
    is_writer_gone: bool = False


class Jobs:
    """Follows the trainings of some logs, and reads each ended job's output once."""

    def __init__(self, logs: LogSet, has_left: HasLeft | None) -> None:
        self._has_left = has_left
        self._logs = logs
        self.outputs = Outputs(logs)
        self._matcher: Matcher | None = None

    def of(
        self, trainings: Trainings, history: JobHistory, marks_by_copy: Mapping[str, list[Mark]]
    ) -> dict[str, Ran]:
        matcher = self._matcher
        if matcher is None or not matcher.goes_by(history, marks_by_copy):
            matcher = self._matcher = Matcher(history, marks_by_copy, self._logs.is_users_own)
        matches = matcher.matches(trainings)
        last = {name: each[-1] for name, each in matches.items() if each}
        by_job = sharing(trainings, {name: match.job for name, match in last.items()})
        by_keeper = sharing(trainings, {name: match.keeper_key for name, match in last.items()})
        ended = {match.job for match in last.values() if match.job and match.job.has_ended}
        outputs = self.outputs.of_ended(ended, history)
        ran = dict.fromkeys(trainings, Ran())
        for name, match in last.items():
            is_last, is_alone = by_job.get(name, (False, False))
            ran[name] = Ran(
                jobs=jobs_in(matches[name]),
                job=match.job,
                keeper=match.keeper if by_keeper.get(name, (False,))[0] else None,
                is_sure=match.is_sure,
                is_last=is_last,
                is_alone=is_alone,
                output=outputs.get(match.job) if match.job else None,
            )
        for name, training in trainings.items():
            if self._has_left and all(map(self._has_left, map(os.path.basename, training.files))):
                ran[name] = self._with_writer_gone(ran[name])
        return ran

    def _with_writer_gone(self, ran: Ran) -> Ran:
        """Its job may still run, but has printed all that it will of this training."""
        if ran.job and not ran.job.has_ended:
            ran = ran._replace(output=self.outputs.read([ran.job]).get(ran.job))
        return ran._replace(is_writer_gone=True)


def jobs_in(matches: list[Match]) -> tuple[JobRecord, ...]:
    return tuple(dict.fromkeys(match.job for match in matches if match.job))


def sharing(trainings: Trainings, runners: Mapping[str, object]) -> dict[str, tuple[bool, bool]]:
    """Whether each training is among the last of its job or command, and the only such one.

    One may run several trainings. How it ended says nothing of those that were over by then.
    """
    names_by_runner = defaultdict(list)
    for name, runner in runners.items():
        if runner is not None:
            names_by_runner[runner].append(name)
    places = {}
    for names in names_by_runner.values():
        own = [trainings[name] for name in names]
        last_start = max(training.start_time for training in own)
        last_write = max(training.last_write for training in own)
        latest = max(min(last_start, last_write), last_write - LIVE_SECONDS)
        last = {name for name in names if trainings[name].last_write >= latest}
        places.update({name: (name in last, len(last) == 1) for name in names})
    return places
