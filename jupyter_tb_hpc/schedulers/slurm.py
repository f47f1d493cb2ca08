"""Asks Slurm about jobs, and builds the command for a step inside one.

A job's id is its number, such as 12. A task of an array is 12_3, and a part of a heterogeneous
job is 12+1.
"""

import asyncio
import math
import os
import re
import shutil
import time
from collections.abc import Callable, Sequence
from typing import Any

from ..blocking import in_thread, last_line, run_command
from ..errors import NotAllowedError, RefusedError, UnavailableError
from ..portable.jobs import JobRecord
from . import slurm_records
from .base import Ending, Job, Phase, Scheduler
from .slurm_words import FIELD, ROW, STATES, STEP_NAME, Meaning, expand_hosts

SCHEDULER_NAME = "Slurm"
LIST_COMMAND = "squeue --me"
SUBMIT_COMMANDS = ("srun", "sbatch")
NODE_VARIABLE = "SLURMD_NODENAME"
JOB_VARIABLE = "SLURM_JOB_ID"
# This stays in a path until the job has a number. Board ids are hashed from it: never change it.
JOB_PLACEHOLDER = "$SLURM_JOB_ID"
JOB_ID = re.compile(r"[0-9]{1,10}([_+][0-9]{1,10})?")
FORMAT = FIELD.join(["%i", "%A", "%U", "%T", "%N", "%L", "%S", "%r", "%j", "%Z", "%B"]) + ROW
# Left in, the variables of a job that Jupyter itself runs in would steer our steps.
INHERITED = re.compile(r"_*(SLURM|SRUN|SBATCH|SALLOC|SQUEUE|SACCT|PMI|SPANK|PYXIS)")
NEEDED = re.compile(r"SLURM_(CONF.*|CLUSTERS|JWT|SACK_SOCKET)")  # these say how to reach Slurm
OLDEST_FOR_STEPS = (22, 5)
OLDEST_WITH_OUTPUTS = (24, 5)  # in its accounts
TIMEOUT = 8.0
# Slurm's commands say this where they are installed, but there is no cluster.
UNCONFIGURED = "Could not establish a configuration source"
ABSENT = "Slurm is not installed here, or is switched off. Leave out the job."


def make_job(job_id: str, state: str, number: str | None, reason: str = "", **facts: Any) -> Job:
    """Build a `Job`, with all that follows from Slurm's id and state."""
    phase, cause, ending = STATES.get(state, Meaning(Phase.PAUSED))
    if reason == "None":
        reason = ""
    if ending is Ending.UNKNOWN:
        sentence = f"Slurm does not know job {job_id}: it ended a while ago, or never existed."
    elif phase is Phase.ENDED:
        sentence = f"Job {job_id} ended: {cause} ({state})."
    elif phase is Phase.ENDING:
        sentence = f"Job {job_id} is ending. Slurm has yet to say how."
    else:
        because = f" ({reason})" if reason else ""
        sentence = f"Job {job_id} is {state.lower()}{because}. The board opens when it runs."
    if "_" in job_id:
        facts["array"], facts["task"] = job_id.split("_", 1)
    return Job(job_id, number, state, phase, sentence, ending, reason=reason, **facts)


def main_number(job_id: str) -> str:
    """The number that all tasks of an array share, or all parts of a job."""
    return re.split("[_+]", job_id)[0]


def path_variables(job: Job) -> dict[str, str]:
    """The values of the job's own variables, for a path that a user gives for it."""
    number = job.number or JOB_PLACEHOLDER
    variables = {}
    if job.array and job.task:
        # A task gets its number only when it starts, and must keep its board's id then.
        number = JOB_PLACEHOLDER
        variables = {"SLURM_ARRAY_JOB_ID": job.array, "SLURM_ARRAY_TASK_ID": job.task}
    return {JOB_VARIABLE: number, "SLURM_JOBID": number, **variables}


def uses_job_variables(path: str) -> bool:
    return "$SLURM" in path.replace("{", "")


def parse_jobs(output: str) -> list[Job]:
    """Read what `squeue` prints in `FORMAT`. With several clusters, each gets a heading."""
    jobs = []
    cluster = ""
    for row in output.split(ROW):
        first, *fields = row.split(FIELD)
        headings, _, job_id = first.rpartition("\n")
        if clusters := re.findall(r"^CLUSTER: (\S+)", headings, re.M):
            cluster = clusters[-1]
        if len(fields) != 10 or not fields[1].isdigit():
            continue
        number, uid, state, hosts, time_left, started, reason, name, workdir, first_node = fields
        is_waiting_task = "_" in job_id and state == "PENDING"
        job = make_job(
            job_id,
            state,
            number=None if is_waiting_task else number,
            reason=reason,
            uid=int(uid),
            nodes=tuple(sorted(expand_hosts(hosts), key=lambda node: node != first_node)),
            time_left=time_left,
            started=started,
            name=name,
            workdir=workdir,
            cluster=cluster,
        )
        jobs.append(job)
    return jobs


def without_inherited(env: dict[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in env.items()
        if NEEDED.fullmatch(name) or not INHERITED.match(name)
    }


class Slurm(Scheduler):
    """Asks `squeue` and `sacct`, each with a time limit, and starts steps with `srun`."""

    def __init__(self, enabled: bool, variables: Callable[[], dict[str, str]]) -> None:
        self._variables = variables
        self._present: bool | None = None if enabled else False
        self._version: str | None = None

    async def is_present(self) -> bool:
        if self._present is None:
            self._present = await in_thread(
                lambda: all(map(shutil.which, ["squeue", "srun"])), "PATH"
            )
        return self._present

    async def _ask(self, command: list[str], **variables: str) -> str:
        if not await self.is_present():
            raise RefusedError(ABSENT)
        try:
            result = await run_command(
                command, without_inherited(self._variables()) | variables, TIMEOUT
            )
        except asyncio.TimeoutError:
            cause = f"no reply in {TIMEOUT:g} seconds"
        else:
            if result.returncode == 0 or "Invalid job id" in result.stderr:
                return result.stdout
            if UNCONFIGURED in result.stderr:
                self._present = False
                raise RefusedError(ABSENT)
            cause = last_line(result.stderr, "no reason given")
        raise UnavailableError(f"Slurm does not answer ({cause}). Try again in a while.")

    async def _squeue(self, *selection: str) -> list[Job]:
        options = ["--noheader", "--array", "--all", f"--format={FORMAT}"]
        return parse_jobs(await self._ask(["squeue", *options, *selection]))

    async def _sacct(self, *selection: str) -> str:
        question = ["sacct", "-nP", f"--user={os.getuid()}", *selection]
        if clusters := self._variables().get("SLURM_CLUSTERS"):  # `sacct` does not heed this
            question += ["-M", clusters]
        return await self._ask(question, SLURM_TIME_FORMAT="%s")

    async def _release(self) -> tuple[int, int] | None:
        """Asking for this puts no load on the scheduler."""
        if self._version is None:
            self._version = await self._ask(["srun", "--version"])
        release = re.search(r"([0-9]+)\.([0-9]+)", self._version)
        return (int(release[1]), int(release[2])) if release else None

    async def recent_records(self) -> list[JobRecord]:
        options = ["--noheader", "--all", "--states=all", f"--user={os.getuid()}"]
        question = ["squeue", *options, f"--Format={slurm_records.QUEUE_FORMAT}"]
        return slurm_records.records_in_queue(await self._ask(question, SLURM_TIME_FORMAT="%s"))

    async def past_records(self, since: float) -> list[JobRecord]:
        fields = slurm_records.ACCOUNT_FIELDS
        if (await self._release() or (0, 0)) >= OLDEST_WITH_OUTPUTS:
            fields = fields + slurm_records.OUTPUT_FIELDS
        start = f"--starttime=now-{math.ceil((time.time() - since) / 60)}minutes"
        output = await self._sacct(
            "--duplicates", f"--delimiter={FIELD}", start, "-o", ",".join(fields)
        )
        return slurm_records.records_in_accounts(output, fields)

    def usual_output(self, job: JobRecord) -> str:
        return slurm_records.usual_output(job)

    async def my_jobs(self) -> list[Job]:
        return await self._squeue(f"--user={os.getuid()}")

    async def find(self, job_id: str) -> Job:
        jobs = await self._squeue("--states=all", f"--jobs={job_id}")
        tasks = [job for job in jobs if job.array == job_id]
        if tasks:  # its last task has the array's own number
            example = tasks[0].id if JOB_ID.fullmatch(tasks[0].id) else f"{job_id}_1"
            raise RefusedError(f"Job {job_id} is an array. Name one task, such as {example}.")
        # A federation lists a job as revoked on each cluster but the one that runs it.
        for job in sorted(jobs, key=lambda job: job.state == "REVOKED"):
            if job_id in (job.id, job.number):
                return job
        try:
            states = set(
                re.findall(r"^\w+", await self._sacct("-X", "-o", "State", "-j", job_id), re.M)
            )
        except UnavailableError:
            states = set()  # many sites keep no accounts
        # Several clusters may each have had a job with this number.
        if len(states) == 1 and (job := make_job(job_id, states.pop(), job_id)).has_ended:
            return job
        return self.unknown_job(job_id)

    async def own_job(self, job_id: str) -> Job:
        if not JOB_ID.fullmatch(job_id) or not re.search("[1-9]", job_id):
            raise RefusedError(f"{job_id!r} is not a job id. Use one from `{LIST_COMMAND}`.")
        job = await self.find(job_id)
        if job.is_foreign:
            raise NotAllowedError(f"Job {job_id} is another user's. Use one from `{LIST_COMMAND}`.")
        return job

    def unknown_job(self, job_id: str) -> Job:
        return make_job(job_id, "UNKNOWN", job_id)

    async def attempt_of(self, job: Job) -> str:
        options = ["--noheader", "--all", "--states=all", "--Format=RestartCnt"]
        question = ["squeue", *options, f"--jobs={job.id}"]
        try:
            counts = re.findall(r"^\s*([0-9]+)\s*$", await self._ask(question), re.M)
        except UnavailableError:
            return ""
        return str(counts[0]) if counts else ""

    async def why_no_steps(self) -> str | None:
        release = await self._release()
        if not release or release >= OLDEST_FOR_STEPS:
            return None
        return (
            f"With Slurm {release[0]}.{release[1]:02}, a board inside a job would hold the "
            "job's CPUs and block its training; that needs 22.05 or newer. Have the job's script "
            "keep a copy of its logs instead, and open that. `jupyter tb-hpc keep --help` "
            "gives the line to add."
        )

    def step(
        self, job: Job, nodes: Sequence[str], command: list[str], env: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        leader, _, part = job.id.partition("+")
        options = [
            *([f"--jobid={leader}", f"--het-group={part}"] if part else [f"--jobid={job.number}"]),
            f"--nodelist={','.join(nodes)}",
            "--overlap",
            f"--nodes={len(nodes)}",
            f"--ntasks={len(nodes)}",
            "--gres=none",
            "--mpi=none",
            "--export=ALL",
            "--chdir=/",
            f"--job-name={STEP_NAME}",
            "--quiet",
        ]
        if len(nodes) == 1:
            options.append("--unbuffered")  # or output without a line end would stall
        env = without_inherited(env)
        if job.cluster:
            env["SLURM_CLUSTERS"] = job.cluster
        return ["srun", *options, *command], env
