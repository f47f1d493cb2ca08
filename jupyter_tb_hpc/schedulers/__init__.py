"""What we ask of a batch scheduler, and Slurm's answers.

Only `slurm.py` knows Slurm's states, ids, variables and commands. The rest of the server works
with the `Job` and `Scheduler` of `base.py`, and takes the names below from here.
"""

from .slurm import (
    JOB_PLACEHOLDER,
    JOB_VARIABLE,
    LIST_COMMAND,
    NODE_VARIABLE,
    SCHEDULER_NAME,
    SUBMIT_COMMANDS,
    main_number,
    path_variables,
    uses_job_variables,
)

__all__ = [
    "JOB_PLACEHOLDER",
    "JOB_VARIABLE",
    "LIST_COMMAND",
    "NODE_VARIABLE",
    "SCHEDULER_NAME",
    "SUBMIT_COMMANDS",
    "main_number",
    "path_variables",
    "uses_job_variables",
]
