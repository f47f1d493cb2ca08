"""How we recognise a job from inside its node, and Slurm's last words in a job's output."""

from __future__ import annotations

import os
import re
import socket

from .. import jobs
from ..logtree.files import WRITERS_PID, origin_of
from ..wire import STEP_VARIABLE
from . import processes

JOB_VARIABLE = "SLURM_JOB_ID"
CAUSES = {
    "TIME LIMIT": jobs.TIME_LIMIT,
    "PREEMPTION": jobs.PREEMPTED,
    "NODE FAILURE": jobs.NODE_FAILURE,
    "REQUEUE": jobs.REQUEUED,
}
JOB_GROUP = re.compile(rb"^(.+?)/step_", re.MULTILINE)


def current_job() -> str | None:
    """The number of the job that this process runs in, under Slurm, PBS, LSF or Grid Engine."""
    variables = os.environ
    if number := variables.get(JOB_VARIABLE) or variables.get("PBS_JOBID"):
        return number
    if number := variables.get("LSB_JOBID"):
        index = variables.get("LSB_JOBINDEX", "0")
        return number if index in ("", "0") else f"{number}[{index}]"
    # Other programs set JOB_ID too.
    if (number := variables.get("JOB_ID")) and variables.keys() & {"SGE_TASK_ID", "SGE_ROOT"}:
        index = variables.get("SGE_TASK_ID", "")
        return f"{number}.{index}" if index.isdigit() else number
    return None


def current_job_id() -> str | None:
    """The same as users know it. That differs for a task of a Slurm array."""
    array, task = (os.environ.get(f"SLURM_ARRAY_{part}_ID") for part in ("JOB", "TASK"))
    return f"{array}_{task}" if array and task else current_job()


def current_output() -> str | None:
    """The file that gets our errors, which in a job's script is the job's own."""
    path = os.path.realpath("/proc/self/fd/2")
    return path if current_job() and os.path.isfile(path) else None


def cause_in(output: str, job: str) -> str | None:
    """Why Slurm says, in the end of a job's output, that it ended the job."""
    endings = re.findall(
        rf"\*\*\* JOB {re.escape(job)} ON \S+ CANCELLED AT \S+ (.*?) ?\*\*\*", output
    )
    if endings:
        return next(
            (cause for words, cause in CAUSES.items() if words in endings[-1]), jobs.CANCELLED
        )
    return jobs.OUT_OF_MEMORY if re.search(r"Detected \d+ oom[-_]kill", output) else None


def has_left(event_file: str) -> bool:
    """Whether the process that made an event file with this name ran on this node, and is gone."""
    pid = WRITERS_PID.search(event_file)
    if not pid or origin_of(event_file).short_host != socket.gethostname().partition(".")[0]:
        return False
    # In a container, a process knows itself by another number. Nor may a container see all.
    return not has_left_its_step(os.getpid()) and not any(
        pid[1] in processes.numbers_of(each) for each in processes.own_processes()
    )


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
