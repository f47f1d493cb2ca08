"""Chooses where a job's logs are kept."""

import os

from ..errors import RefusedError
from ..logdirs.resolve import RootPolicy, resolve
from ..portable.logtree.sources import is_within
from .spec import Spec


def prepare_mirror(spec: Spec, text: str, cwd: str, policy: RootPolicy) -> str:
    """Make a folder of the board's own inside the chosen one, so nothing there is overwritten."""
    if spec.job is None:
        raise RefusedError(
            "Only a board inside a job can keep a copy: these logs will stay anyway."
        )
    parent = resolve(text, cwd, os.environ, policy)
    if not os.path.isabs(parent) or is_within(parent, list(spec.logdirs)):
        raise RefusedError(f"Cannot keep logs in {parent}. Pick a directory outside the logs.")
    path = os.path.join(parent, f"job-{spec.job}-{spec.id}")
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise RefusedError(
            f"Cannot keep logs in {parent}: {error.strerror}. Pick another directory."
        ) from error
    return path
