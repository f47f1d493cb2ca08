"""The variables and process names by which we recognise a Slurm job from inside its node."""

from __future__ import annotations

import os
import re

from ..wire import STEP_VARIABLE
from . import processes

JOB_VARIABLE = "SLURM_JOB_ID"
JOB_GROUP = re.compile(rb"^(.+?)/step_", re.MULTILINE)


def current_job() -> str | None:
    """The number of the job that this process runs in, if any."""
    return os.environ.get(JOB_VARIABLE)


def belongs_to_job(pid: int, job: str) -> bool:
    """Whether a process is the job's own. What we ourselves run inside the job is not."""
    if processes.has_variable(pid, f"{STEP_VARIABLE}=1") or pid in our_lineage():
        return False
    if processes.has_variable(pid, f"{JOB_VARIABLE}={job}"):
        return True
    # A container may drop the job's variables, but it stays in the job's control group.
    return not job_groups(pid).isdisjoint(job_groups(os.getpid()))


def job_groups(pid: int) -> set[bytes]:
    """A process's control groups, down to its job. From Slurm 26.05 they hold no job's number."""
    return set(JOB_GROUP.findall(processes.proc_file(pid, "cgroup")))


def our_lineage() -> list[int]:
    return list(processes.lineage(os.getpid()))


def has_left_its_step(pid: int) -> bool:
    """Whether a process is seen to descend from the first one, and from no step's daemon.

    Under `hidepid` that daemon cannot be seen, and the lineage of its processes ends with it.
    """
    lineage = list(processes.lineage(pid))
    return lineage[-1] == 1 and not any(map(is_step_daemon, lineage))


def is_step_daemon(pid: int) -> bool:
    return processes.status(pid, "Name") == "slurmstepd"


def is_in_a_step(pid: int) -> bool:
    """Whether a process may still be in a step. In a PID namespace, even we seem to have left."""
    return not has_left_its_step(pid) or has_left_its_step(os.getpid())


def is_shut_off_from(job: str) -> bool:
    """Whether we are in a PID namespace that shows nothing of the job, though the job runs."""
    lineage = our_lineage()
    is_in_namespace = processes.is_alive(lineage[-1]) and not any(map(is_step_daemon, lineage))
    return is_in_namespace and not any(belongs_to_job(p, job) for p in processes.own_processes())
