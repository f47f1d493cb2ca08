"""What we ask of a batch scheduler, and Slurm's answers.

Only `slurm*.py` know Slurm's states, ids, variables and commands. The rest of the server works
with the `Job` and `Scheduler` of `base.py`, and takes the names below from here.
"""

from .slurm import JOB_PLACEHOLDER as JOB_PLACEHOLDER
from .slurm import JOB_VARIABLE as JOB_VARIABLE
from .slurm import LIST_COMMAND as LIST_COMMAND
from .slurm import NODE_VARIABLE as NODE_VARIABLE
from .slurm import SCHEDULER_NAME as SCHEDULER_NAME
from .slurm import SUBMIT_COMMANDS as SUBMIT_COMMANDS
from .slurm import main_number as main_number
from .slurm import path_variables as path_variables
from .slurm import uses_job_variables as uses_job_variables
