"""Asks Slurm about jobs, and builds the command for a step inside one."""

import asyncio
import itertools
import os
import re
import shutil
from collections.abc import Callable

from ..blocking import in_thread, run_command
from ..errors import RefusedError, UnavailableError
from .base import ENDINGS, Job, Scheduler

# Names and paths may hold any printable character, so fields are set apart by control codes.
FIELD, ROW = "\x1f", "\x1e"
FORMAT = FIELD.join(["%i", "%A", "%U", "%T", "%N", "%L", "%S", "%r", "%j", "%Z"]) + ROW
# Left in, the variables of a job that Jupyter itself runs in would steer our steps.
INHERITED = re.compile(r"(SLURM|SRUN|SBATCH|SALLOC|SQUEUE|PMI)(?!_CONF)")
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
    jobs = []
    for row in output.split(ROW):
        fields = row.lstrip("\n").split(FIELD)
        if len(fields) == 10 and fields[2].isdigit():
            job_id, number, uid, state, hosts, *rest = fields
            has_number = "_" not in job_id or state != "PENDING"
            nodes = tuple(expand_hosts(hosts))
            jobs.append(Job(job_id, number if has_number else None, state, int(uid), nodes, *rest))
    return jobs


def without_inherited(env: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if not INHERITED.match(name)}


class Slurm(Scheduler):
    """Asks `squeue` and `sacct`, each with a time limit, and starts steps with `srun`."""

    def __init__(self, enabled: bool, variables: Callable[[], dict[str, str]]) -> None:
        self._variables = variables
        self._present: bool | None = None if enabled else False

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
        for job in jobs:
            if job_id in (job.id, job.number):
                return job
        if jobs:
            raise RefusedError(f"Job {job_id} has several parts. Name one, such as {jobs[0].id}.")
        try:
            words = (await self._ask(["sacct", "-nXP", "-o", "State", "-j", job_id])).split()
        except UnavailableError:
            words = []  # many sites keep no accounts
        return Job(job_id, job_id, words[0] if words and words[0] in ENDINGS else "UNKNOWN")

    def step(
        self, job: Job, node: str, command: list[str], env: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        options = [
            f"--jobid={job.number}",
            f"--nodelist={node}",
            "--overlap",
            "--nodes=1",
            "--ntasks=1",
            "--gres=none",
            "--mpi=none",
            "--export=ALL",
            "--chdir=/",
            "--job-name=tensorboard",
            "--unbuffered",  # or output without a line end would stall
            "--quiet",
        ]
        return ["srun", *options, *command], without_inherited(env)
