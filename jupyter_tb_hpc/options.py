"""The `c.TensorBoardHPC.*` options, and the check that keeps a bad one from stopping Jupyter."""

import difflib
import os
from typing import Any

from traitlets import Bool, Dict, Enum, Float, Int, List, TraitError, Unicode, validate
from traitlets.config import Configurable
from traitlets.config.loader import DeferredConfig, LazyConfigValue

from .environments.catalog import fault_in
from .errors import RefusedError
from .flags import clean_flags
from .portable.wire import USUAL_INDEX_SIZE
from .schedulers import JOB_PLACEHOLDER, SCHEDULER_NAME

USUAL_ROOTS = [".", "$SCRATCH", "$WORK"]


class Options(Configurable):
    """Every option, with its default and its checks."""

    max_boards = Int(
        8, min=1, config=True, help="Boards running at once. The least recently viewed one sleeps."
    )
    cull_inactive_timeout = Float(
        3600, min=0, config=True, help="Seconds unviewed before a board sleeps; 0 for never."
    )
    start_timeout = Float(
        120, min=0.1, config=True, help="Seconds before a start counts as failed."
    )
    memory_limit = Int(
        0, min=0, config=True, help="Bytes a worker may hold before it is ended; 0 for no limit."
    )
    default_args = List(Unicode(), config=True, help="TensorBoard flags for every board.")
    search_roots = List(
        Unicode(),
        USUAL_ROOTS,
        config=True,
        help="Where the panel looks for logs. Relative to Jupyter's root; variables are expanded.",
    )
    allowed_roots = List(
        Unicode(), config=True, help="Where boards may read, links resolved; empty for anywhere."
    )
    environments = Dict(
        config=True,
        help='Where boards can run: {name: {"python", "modules", "setup", "env"}}.',
    )
    default_environment = Unicode(
        None,
        allow_none=True,
        config=True,
        help="A name from `environments`, or the path of a Python. By default, Jupyter's own.",
    )
    route_magic = Bool(True, config=True, help="Send %tensorboard through the extension.")
    route_terminal = Bool(
        True,
        config=True,
        help="In Jupyter's terminals, have `tensorboard` open a board, and keep `jupyter` on PATH.",
    )
    prewarm = Bool(True, config=True, help="Keep one spare worker while the panel is open.")
    count_as_activity = Bool(
        False, config=True, help="Whether background polling counts in Jupyter's last_activity."
    )
    loader = Enum(
        ["fast", "tensorboard"],
        "fast",
        config=True,
        help="Read event files with our reader, or with TensorBoard's own Python loader.",
    )
    read_threads = Int(16, min=1, config=True, help="Threads of a board that may read at once.")
    index_size = Int(
        USUAL_INDEX_SIZE, min=0, config=True, help="Bytes of saved summaries of logs; 0 for none."
    )
    slurm = Bool(
        True,
        config=True,
        help=f"List {SCHEDULER_NAME} jobs and run boards in them, given {SCHEDULER_NAME}.",
    )
    job_scratch = Unicode(
        "", config=True, help=f"A job's node-local scratch, such as /lscratch/{JOB_PLACEHOLDER}."
    )
    job_memory_limit = Int(
        2**30, min=0, config=True, help="Bytes a worker inside a job may hold; 0 for no limit."
    )

    @property
    def expected_search_roots(self) -> list[str]:
        """The search roots whose variables ought to be set. JupyterHub drops most variables."""
        if self.search_roots != USUAL_ROOTS:
            return list(self.search_roots)
        is_dropped = "JUPYTERHUB_USER" in os.environ and not os.environ.keys() & {"SCRATCH", "WORK"}
        return ["$SCRATCH"] if is_dropped else []

    @validate("default_args")
    def _check_default_args(self, proposal: Any) -> Any:
        clean_flags(proposal["value"])
        return proposal["value"]

    @validate("environments")
    def _check_environments(self, proposal: Any) -> Any:
        faults = [fault_in(name, entry) for name, entry in proposal["value"].items()]
        if complaints := [fault for fault in faults if fault]:
            raise RefusedError(" ".join(complaints))
        return proposal["value"]


def plain_value(name: str, value: Any) -> Any:
    """Evaluate a configured value that traitlets has put off, such as an `append` to a list."""
    if isinstance(value, LazyConfigValue):
        return value.get_value(getattr(Options(), name))
    is_deferred = isinstance(value, DeferredConfig)
    return value.get_value(Options.class_own_traits()[name]) if is_deferred else value


def sound_environments(value: Any) -> dict[str, Any]:
    """The valid entries of `environments`: one bad entry must not cost a site all its others."""
    try:
        entries = plain_value("environments", value).items()
    except (TraitError, AttributeError, ValueError, TypeError):
        return {}
    return {name: entry for name, entry in entries if not fault_in(name, entry)}


def complaint_about(name: str, value: Any) -> str | None:
    """One line on what is wrong with a configured value, or None."""
    traits = Options.class_own_traits()
    if name not in traits:
        close = difflib.get_close_matches(name, traits, 1)
        return "there is no such option" + (f"; did you mean {close[0]}?" if close else "")
    try:
        setattr(Options(), name, plain_value(name, value))
    except (TraitError, RefusedError, ValueError, TypeError) as error:
        return " ".join(str(error).replace(" of an Options instance", "").split())
    return None
