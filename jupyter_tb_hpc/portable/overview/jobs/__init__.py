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
from .matching import Matcher
from .output import Output, Outputs


class OwnJob(NamedTuple):
    """The job that we ourselves run in, as its script's last line does."""

    number: str
    # Whether the process that made an event file, which is given by its name, is known to be gone.
    has_left: Callable[[str], bool]


class Turn(NamedTuple):
    """Where a training stands among those of one job or command."""

    is_first: bool = False  # No other was over before it began.
    is_last: bool = False  # No other ran after it.
    is_alone: bool = False  # Nor did any other go on as long.


class Ran(NamedTuple):
    """What ran a training."""

    jobs: tuple[JobRecord, ...] = ()  # all that are known, in order
    job: JobRecord | None = None  # the one that wrote its last point
    keeper: Mark | None = None  # the same for `keep`, if it ran no later training
    is_sure: bool = False  # that no job which is unknown to us wrote it instead
    turn: Turn = Turn()  # in `job`
    output: Output | None = None  # of an ended job, or of our own
    is_writer_gone: bool = False

    @property
    def has_crash(self) -> bool:
        return bool(self.output and self.output.has_crash)

    @property
    def ends_with_report(self) -> bool:
        """Whether the job's exit status is that of our `runs` command, and so not the trainer's."""
        status = self.output.report_status if self.output else None
        return bool(self.job and status is not None and status == self.job.exit_code)


class Jobs:
    """Follows the trainings of some logs, and reads each ended job's output once."""

    def __init__(self, logs: LogSet, own_job: OwnJob | None) -> None:
        self._own_job = own_job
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
        own_job = self._own_job
        if own_job:
            running = [job for job in history.jobs if not job.has_ended]
            outputs.update(self.outputs.read([j for j in running if j.number == own_job.number]))
        ran = dict.fromkeys(trainings, Ran())
        for name, match in last.items():
            ran[name] = Ran(
                jobs=tuple(dict.fromkeys(each.job for each in matches[name] if each.job)),
                job=match.job,
                keeper=match.keeper if by_keeper.get(name, Turn()).is_last else None,
                is_sure=match.is_sure,
                turn=by_job.get(name, Turn()),
                output=outputs.get(match.job) if match.job else None,
            )
        for name, training in trainings.items():
            if own_job and all(map(own_job.has_left, map(os.path.basename, training.files))):
                ran[name] = ran[name]._replace(is_writer_gone=True)
        return ran


def sharing(trainings: Trainings, runners: Mapping[str, object]) -> dict[str, Turn]:
    """Each training's turn in its job or command.

    One may run several trainings. How it ended says nothing of those that were over by then.
    """
    names_by_runner = defaultdict(list)
    for name, runner in runners.items():
        if runner is not None:
            names_by_runner[runner].append(name)
    turns = {}
    for names in names_by_runner.values():
        own = [trainings[name] for name in names]
        last_start = max(training.start_time for training in own)
        last_write = max(training.last_write for training in own)
        latest = max(min(last_start, last_write), last_write - LIVE_SECONDS)
        last = {name for name in names if trainings[name].last_write >= latest}
        first_end = min(training.last_write for training in own)
        for name in names:
            is_first = len(names) == 1 or trainings[name].start_time <= first_end
            turns[name] = Turn(is_first, name in last, len(last) == 1)
    return turns
