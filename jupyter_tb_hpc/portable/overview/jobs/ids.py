"""The ids of jobs that a training's path or configuration holds."""

from __future__ import annotations

import os
import re
from collections.abc import Container
from typing import NamedTuple

from ...jobs import JobRecord
from ...logtree.files import NUMBER_IN_PATH, TASK_IN_PATH
from ..model import Training
from ..settings import as_text

# A number of fewer than four digits mostly counts something else, unless it stands so.
SHORT_NUMBER = re.compile(r"(?:/|(?:job|slurm)[_=-]?(?:id[_=-]?)?)(\d{1,3})(?=/|$)", re.I)
TASK_INDEX = re.compile(r"(?<![a-z])task[_=-]?(\d+)(?![\d.])", re.I)
# Hydra's own `job.id` only counts its trials.
JOB_KEY = re.compile(r"(.*\.)?(slurm[._]?)?job_?id|.*slurm\.job\.id", re.I)
TASK_KEY = re.compile(r"(.*\.)?(slurm[._]?)?array[._]?(task[._]?)?(id|index)", re.I)


class Ids(NamedTuple):
    numbers: set[str]  # any that could be a job's
    tasks: set[tuple[str, str]]  # an array's number, and an index
    indices: set[str]  # of a task, in no named array
    recorded: set[str]  # what the configuration calls its job's id

    def name(self, job: JobRecord, names_tasks_by_number: bool) -> bool:
        """Whether one of them is the job's."""
        if not self.recorded.isdisjoint([job.id, job.number]) and not self._is_other_task(job):
            return True
        if job.array is None:
            return job.number in self.numbers
        if any(array == job.array for array, _ in self.tasks):
            return (job.array, job.task) in self.tasks
        # One task has the array's own number, which in a path mostly means the whole array.
        is_telling = job.number != job.array or names_tasks_by_number
        is_of_array = job.array in self.numbers
        return (is_telling and job.number in self.numbers) or (
            is_of_array and job.task in self.indices
        )

    def rule_out(self, job: JobRecord, known_numbers: Container[str]) -> bool:
        """Whether they name another job, and not this one."""
        own = {job.number, job.array}
        long_ones = {number for number in self.numbers if len(number) >= 4}
        others = {number for number in long_ones if number in known_numbers} | self.recorded
        return self._is_other_task(job) or (bool(others) and own.isdisjoint(others | self.numbers))

    def _is_other_task(self, job: JobRecord) -> bool:
        indices = {task for array, task in self.tasks if array == job.array} or self.indices
        return bool(job.array and indices and job.task not in indices)


def ids_of(training: Training) -> Ids:
    # Folders above the board's are not about one run, apart from the nearest.
    near = f"{training.folder}/{os.path.basename(training.directory)}"
    values = {key: as_text(value) for key, value in training.hparams.items() if "id" in key.lower()}
    recorded = {
        text for key, text in values.items() if JOB_KEY.fullmatch(key) and text[:1].isdigit()
    }
    texts = [training.directory, *recorded]
    return Ids(
        numbers={n for text in texts for n in NUMBER_IN_PATH.findall(text)}
        | set(SHORT_NUMBER.findall(near)),
        tasks={pair for text in texts for pair in TASK_IN_PATH.findall(text)},
        indices={
            *TASK_INDEX.findall(near),
            *(t for key, t in values.items() if TASK_KEY.fullmatch(key)),
        },
        recorded=recorded,
    )
