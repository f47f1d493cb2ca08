"""The `c.TensorBoardHPC.*` options, and the check that keeps a bad one from stopping Jupyter."""

import difflib
from typing import Any

from traitlets import Bool, Dict, Enum, Float, Int, List, TraitError, Unicode, validate
from traitlets.config import Configurable
from traitlets.config.loader import DeferredConfig, LazyConfigValue

from .environments.catalog import check_entry
from .errors import RefusedError
from .flags import clean_flags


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
        [".", "$SCRATCH", "$WORK"],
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
    read_threads = Int(
        16, min=1, config=True, help="Threads of a board that may wait on the file system at once."
    )
    index_size = Int(
        256 * 2**20, min=0, config=True, help="Bytes of saved summaries of logs; 0 for none."
    )
    slurm = Bool(True, config=True, help="List Slurm jobs and run boards in them, given Slurm.")
    job_scratch = Unicode(
        "", config=True, help="A job's node-local scratch, such as /lscratch/$SLURM_JOB_ID."
    )
    job_memory_limit = Int(
        2**30, min=0, config=True, help="Bytes a worker inside a job may hold; 0 for no limit."
    )

    @validate("default_args")
    def _check_default_args(self, proposal: Any) -> Any:
        clean_flags(proposal["value"])
        return proposal["value"]

    @validate("environments")
    def _check_environments(self, proposal: Any) -> Any:
        for name, entry in proposal["value"].items():
            check_entry(name, entry)
        return proposal["value"]


def complaint_about(name: str, value: Any) -> str | None:
    """One line on what is wrong with a configured value, or None."""
    traits = Options.class_own_traits()
    if name not in traits:
        close = difflib.get_close_matches(name, traits, 1)
        return "there is no such option" + (f"; did you mean {close[0]}?" if close else "")
    trial = Options()
    try:
        if isinstance(value, LazyConfigValue):
            value = value.get_value(getattr(trial, name))
        elif isinstance(value, DeferredConfig):
            value = value.get_value(traits[name])
        setattr(trial, name, value)
    except (TraitError, RefusedError, ValueError, TypeError) as error:
        return " ".join(str(error).replace(" of an Options instance", "").split())
    return None
