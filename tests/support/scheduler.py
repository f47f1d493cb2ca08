"""A scheduler whose jobs a test sets by hand. Its steps run on this machine."""

import os

from jupyter_tb_hpc.errors import UnavailableError
from jupyter_tb_hpc.schedulers.slurm import Slurm, make_job


class InProcessScheduler(Slurm):
    def __init__(self):
        self.jobs = {}
        self.steps = []
        self.questions = 0
        self.is_down = False
        self.attempt = "0"
        self.no_steps = None
        self._facts = {}

    def set(self, job_id, state, **facts):
        """Put a job into a state. Facts that were given earlier stay."""
        usual = {"number": job_id, "uid": os.getuid(), "nodes": ("cn1",)}
        self._facts[job_id] = self._facts.get(job_id, usual) | facts
        self.jobs[job_id] = make_job(job_id, state, **self._facts[job_id])

    def _answer(self):
        self.questions += 1
        if self.is_down:
            raise UnavailableError("The scheduler does not answer.")

    async def is_present(self):
        return True

    async def my_jobs(self):
        self._answer()
        return [job for job in self.jobs.values() if job.uid == os.getuid() and not job.has_ended]

    async def find(self, job_id):
        self._answer()
        return self.jobs.get(job_id) or self.unknown_job(job_id)

    async def attempt_of(self, job):
        return self.attempt

    async def why_no_steps(self):
        return self.no_steps

    def step(self, job, nodes, command, env):
        self.steps.append((job.number, *nodes))
        return command, env
