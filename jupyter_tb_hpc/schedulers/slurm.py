"""Asks Slurm about jobs, and builds the command for a step inside one."""

import asyncio
import itertools
import os
import re
import shutil
from collections.abc import Callable, Sequence

from ..blocking import in_thread, run_command
from ..errors import RefusedError, UnavailableError
from .base import ENDINGS, JOB_ID, Job, Scheduler

# Names and paths may hold any printable character, so fields are set apart by control codes.
FIELD, ROW = "\x1f", "\x1e"
FORMAT = FIELD.join(["%i", "%A", "%U", "%T", "%N", "%L", "%S", "%r", "%j", "%Z"]) + ROW
# Left in, the variables of a job that Jupyter itself runs in would steer our steps.
INHERITED = re.compile(r"(SLURM|SRUN|SBATCH|SALLOC|SQUEUE|PMI)")
NEEDED = re.compile(r"SLURM_(CONF.*|CLUSTERS|JWT|SACK_SOCKET)")  # these say how to reach Slurm
OLDEST_FOR_STEPS = (22, 5)
TIMEOUT = 8.0
UNCONFIGURED = "Could not establish a configuration source"  # the commands, but no cluster
ABSENT = "Slurm is not installed here, or is switched off. Leave out the job."


def expand_hosts(hosts: str) -> list[str]:
    """`cn[01-02,7],gpu1` as cn01, cn02, cn7, gpu1."""

    def choices(part: str) -> list[str]:
        if not part.startswith("["):
            return [part]
        spans = [(span.split("-") * 2)[:2] for span in part[1:-1].split(",")]
        return [
            str(n).zfill(len(low)) for low, high in spans for n in range(int(low), int(high) + 1)
        ]

    return [
        "".join(parts)
        for host in re.findall(r"(?:[^,\[]|\[[^]]*\])+", hosts)
        for parts in itertools.product(*map(choices, re.split(r"(\[[^]]*\])", host)))
    ]


def parse_jobs(output: str) -> list[Job]:
    jobs, cluster = [], ""
    for row in output.split(ROW):
        fields = row.split(FIELD)
        *headings, fields[0] = fields[0].split("\n")
        cluster = (re.findall(r"^CLUSTER: (\S+)", "\n".join(headings), re.M) or [cluster])[-1]
        if len(fields) == 10 and fields[2].isdigit():
            job_id, number, uid, state, hosts, *rest = fields
            has_number = "_" not in job_id or state != "PENDING"
            nodes = tuple(expand_hosts(hosts))
            left, started, reason, name, workdir = rest
            facts = state, int(uid), nodes, left, started, reason, name, workdir, cluster
            jobs.append(Job(job_id, number if has_number else None, *facts))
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

    async def _ask(self, command: list[str]) -> str:
        if not await self.is_present():
            raise RefusedError(ABSENT)
        try:
            result = await run_command(command, without_inherited(self._variables()), TIMEOUT)
        except asyncio.TimeoutError:
            cause = f"no reply in {TIMEOUT:g} seconds"
        else:
            if result.returncode == 0 or "Invalid job id" in result.stderr:
                return result.stdout
            if UNCONFIGURED in result.stderr:
                self._present = False
                raise RefusedError(ABSENT)
            cause = (result.stderr.splitlines() or ["no reason given"])[-1]
        raise UnavailableError(f"Slurm does not answer ({cause}). Try again in a while.")

    async def _squeue(self, *selection: str) -> list[Job]:
        options = ["--noheader", "--array", "--all", f"--format={FORMAT}"]
        return parse_jobs(await self._ask(["squeue", *options, *selection]))

    async def my_jobs(self) -> list[Job]:
        return await self._squeue(f"--user={os.getuid()}")

    async def find(self, job_id: str) -> Job:
        jobs = await self._squeue("--states=all", f"--jobs={job_id}")
        tasks = [job for job in jobs if job.array == job_id]
        if tasks:  # its last task has the array's own number
            example = tasks[0].id if JOB_ID.fullmatch(tasks[0].id) else f"{job_id}_1"
            raise RefusedError(f"Job {job_id} is an array. Name one task, such as {example}.")
        for job in jobs:
            if job_id in (job.id, job.number):
                return job
        own = ["sacct", "-nXP", "-o", "State", f"--user={os.getuid()}", "-j", job_id]
        try:
            words = (await self._ask(own)).split()
        except UnavailableError:
            words = []  # many sites keep no accounts
        return Job(job_id, job_id, words[0] if words and words[0] in ENDINGS else "UNKNOWN")

    async def attempt_of(self, job: Job) -> str:
        options = ["--noheader", "--all", "--states=all", "--Format=RestartCnt"]
        question = ["squeue", *options, f"--jobs={job.id}"]
        try:
            counts = re.findall(r"^\s*([0-9]+)\s*$", await self._ask(question), re.M)
        except UnavailableError:
            return ""
        return str(counts[0]) if counts else ""

    async def why_no_steps(self) -> str | None:
        if self._version is None:
            self._version = await self._ask(["srun", "--version"])
        found = re.search(r"([0-9]+)\.([0-9]+)", self._version)
        if not found or (int(found[1]), int(found[2])) >= OLDEST_FOR_STEPS:
            return None
        return (
            f"With Slurm {found[0]}, a board inside a job would hold the job's CPUs and block its "
            "training; that needs 22.05 or newer. Have the job's script keep a copy of its logs "
            "instead, and open that. `jupyter tb-hpc keep --help` gives the line to add."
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
            "--job-name=tensorboard",
            "--quiet",
        ]
        options += ["--unbuffered"] * (len(nodes) == 1)  # or output without a line end would stall
        env = without_inherited(env)
        if job.cluster:
            env["SLURM_CLUSTERS"] = job.cluster
        return ["srun", *options, *command], env
