"""What Slurm's states and lists of hosts mean."""

import itertools
import re
from typing import NamedTuple

from ..portable import jobs
from .base import Ending, Phase

# Names and paths may hold any printable character, so fields are set apart by control codes.
FIELD = "\x1f"
ROW = "\x1e"
STEP_NAME = "tensorboard"  # of our own steps


class Meaning(NamedTuple):
    """What one of Slurm's states means to us."""

    phase: Phase
    cause: str = ""  # continues "Job 12 ended:"
    ending: Ending | None = None


# Any other state counts as a pause.
STATES = {
    "PENDING": Meaning(Phase.WAITING),
    "RUNNING": Meaning(Phase.RUNNING),
    "COMPLETING": Meaning(Phase.ENDING),
    "STAGE_OUT": Meaning(Phase.ENDING),
    "BOOT_FAIL": Meaning(Phase.ENDED, "its node did not boot"),
    "CANCELLED": Meaning(Phase.ENDED, jobs.CANCELLED, Ending.CANCELLED),
    "COMPLETED": Meaning(Phase.ENDED, "it completed"),
    "DEADLINE": Meaning(Phase.ENDED, "it missed its deadline", Ending.EXPIRED),
    "FAILED": Meaning(Phase.ENDED, "it failed"),
    "NODE_FAIL": Meaning(Phase.ENDED, jobs.NODE_FAILURE, Ending.NODE_LOST),
    "OUT_OF_MEMORY": Meaning(Phase.ENDED, jobs.OUT_OF_MEMORY),
    "PREEMPTED": Meaning(Phase.ENDED, jobs.PREEMPTED),
    "REVOKED": Meaning(Phase.ENDED, "another cluster of the federation took it"),
    "TIMEOUT": Meaning(Phase.ENDED, jobs.TIME_LIMIT),
    "UNKNOWN": Meaning(Phase.ENDED, ending=Ending.UNKNOWN),  # our own word for no record
}


def expand_range(part: str) -> list[str]:
    """Expand `[01-02,7]` to 01, 02 and 7. Text without brackets stands for itself."""
    if not part.startswith("["):
        return [part]
    numbers = []
    for span in part[1:-1].split(","):
        low, _, high = span.partition("-")
        numbers += [str(n).zfill(len(low)) for n in range(int(low), int(high or low) + 1)]
    return numbers


def expand_hosts(hosts: str) -> list[str]:
    """Expand `cn[01-02,7],gpu1` to cn01, cn02, cn7 and gpu1."""
    names = []
    for pattern in re.findall(r"(?:[^,\[]|\[[^]]*\])+", hosts):
        choices = [expand_range(part) for part in re.split(r"(\[[^]]*\])", pattern)]
        names += ["".join(parts) for parts in itertools.product(*choices)]
    return names
