"""Looks for logs on a job's own nodes. Each look is a step, and a job may have only so many."""

import asyncio
import math
import re
import time

from ..blocking import last_line, run_command
from ..errors import RefusedError
from ..schedulers import NODE_VARIABLE
from ..schedulers.base import Job, Scheduler
from ..schedulers.steps import harmless

FIRST_PAUSE = 30.0  # between looks that nobody asked for; it doubles each time
UNASKED_LOOKS = 10
MOST_LOOKS = 36
SHORTEST_PAUSE = 2.0
MAX_NODES = 32
# Each line names its node, since one step looks on all of them.
FIND = rf"""
timeout 5 find -H "$1" -maxdepth 6 -type f -name '*tfevents*' ! -path '*
*' -printf "tb-hpc ${{{NODE_VARIABLE}:-$2}} %T@ %p\n" 2>/dev/null | head -n 5000
"""
FILE_LINE = re.compile(r"^tb-hpc (\S+) ([0-9.]+) (/.*?)\r?$", re.M)


class ScratchLooks:
    """What was seen on the nodes during one start of one job, and how many steps that took."""

    def __init__(self) -> None:
        self.files: dict[str, dict[str, float]] = {}  # by node: paths, with their last writes
        self.seen_at: float | None = None
        self.error: str | None = None
        self._steps = 0
        self._began = -math.inf

    @property
    def may_look(self) -> bool:
        return self._steps < MOST_LOOKS

    def claim(self, is_asked: bool) -> bool:
        """Whether to look now. If so, the look is counted."""
        pause = SHORTEST_PAUSE if is_asked else FIRST_PAUSE * 2 ** (self._steps - 1)
        has_steps = self.may_look if is_asked else self._steps < UNASKED_LOOKS
        if not has_steps or time.monotonic() - self._began < pause:
            return False
        self._steps += 1
        self._began = time.monotonic()
        return True

    async def look(self, scheduler: Scheduler, job: Job, path: str, env: dict[str, str]) -> None:
        """List the event files below `path` on the job's nodes, in one step."""
        command = ["/bin/sh", "-c", FIND, "sh", path, job.nodes[0]]
        step = scheduler.step(job, job.nodes[:MAX_NODES], *harmless(command, env))
        try:
            result = await run_command(*step, timeout=15)
        except (asyncio.TimeoutError, RefusedError) as error:
            self.error = str(error) or "The job's nodes did not answer. Look again in a while."
            return
        if result.returncode:
            cause = last_line(result.stderr, "no reason given")
            self.error = f"Could not look on the job's nodes ({cause})."
            return
        self.files = {}
        for node, modified, file in FILE_LINE.findall(result.stdout):
            self.files.setdefault(node, {})[file] = float(modified)
        self.seen_at = time.monotonic()
        self.error = None
