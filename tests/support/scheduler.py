"""A scheduler whose jobs a test sets by hand. Its steps run on this machine."""

import os
from dataclasses import replace

from jupyter_tb_hpc.errors import UnavailableError
from jupyter_tb_hpc.schedulers.base import Job, Scheduler


class InProcessScheduler(Scheduler):
    def __init__(self):
        self.jobs, self.steps, self.questions, self.is_down = {}, [], 0, False
        self.attempt, self.no_steps = "0", None

    def set(self, job_id, state, **more):
        known = self.jobs.get(job_id) or Job(job_id, job_id, state, os.getuid(), ("cn1",))
        self.jobs[job_id] = replace(known, state=state, **more)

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
        return self.jobs.get(job_id) or Job(job_id, job_id, "UNKNOWN")

    async def attempt_of(self, job):
        return self.attempt

    async def why_no_steps(self):
        return self.no_steps

    def step(self, job, nodes, command, env):
        self.steps.append((job.number, *nodes))
        return command, env
