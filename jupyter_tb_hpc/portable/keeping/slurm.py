"""The variables and process names by which we recognise a Slurm job from inside its node."""

from __future__ import annotations

import os
import re

from ..wire import STEP_VARIABLE
from . import processes

JOB_VARIABLE = "SLURM_JOB_ID"


def current_job() -> str | None:
    """The number of the job that this process runs in, if any."""
    return os.environ.get(JOB_VARIABLE)


def belongs_to_job(pid: int, job: str) -> bool:
    """Whether a process is the job's own. What we ourselves run inside the job is not."""
    if processes.has_variable(pid, f"{STEP_VARIABLE}=1"):
        return False
    # A container may drop the job's variables, but it stays in the job's control group.
    in_group = re.search(rf"/job_{job}\b".encode(), processes.proc_file(pid, "cgroup"))
    return bool(in_group) or processes.has_variable(pid, f"{JOB_VARIABLE}={job}")


def is_in_a_step(pid: int) -> bool:
    """Whether a process still descends from the daemon that runs a step of a job."""
    return any(processes.status(each, "Name") == "slurmstepd" for each in processes.lineage(pid))
