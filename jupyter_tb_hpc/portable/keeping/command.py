"""`keep`: run a command, and copy its logs. No fault in copying stops the command."""

from __future__ import annotations

import contextlib
import os
import shutil
import time

from ..logtree.sources import LogSources, is_url, is_within
from ..wire import CopyState
from . import notices
from .child import Child, end_like
from .keeper import Keeper

USAGE = "SOURCE DEST -- COMMAND..."
LAST_COPY_STALL = 60.0  # We give up on a last copy that makes no progress for this many seconds.


def say(text: str) -> None:
    with contextlib.suppress(OSError):
        os.write(2, os.fsencode(f"tb-hpc keep: {text}\n"))


def resolved_path(text: str) -> str:
    """The real path of an argument. It expands `~` and variables that quotes hid from the shell."""
    if not os.path.lexists(text):
        text = os.path.expandvars(os.path.expanduser(text.strip()))
    if not text or is_url(text):
        raise ValueError(f"{text!r} is no path. Is a variable unset?")
    return os.path.realpath(text)


def keeper_for(source: str, copy: str) -> Keeper:
    """Make a keeper that prints its warnings, and post a notice of it for boards in this job."""
    source = resolved_path(source)
    copy = resolved_path(copy)
    if is_within(copy, [source]) or is_within(source, [copy]):
        raise ValueError(f"{source} and {copy} overlap. Pick a destination outside the logs.")
    notices.post(notices.Notice(source, copy))
    last_warning: str | None = None

    def report(state: CopyState) -> None:
        nonlocal last_warning
        if state.warning != last_warning:
            say(state.warning or f"The copy in {copy} has caught up.")
        last_warning = state.warning

    return Keeper(LogSources([source], [], []), copy, report)


def keep(source: str, copy: str, command: list[str]) -> int:
    """Run the command while copying `source` into `copy`. Returns the status to exit with."""
    began = time.time()
    try:
        child = Child(command)
    except OSError as error:
        # A closed folder on PATH makes the search for any missing program end in EACCES.
        is_unknown = "/" not in command[0] and not shutil.which(command[0], os.F_OK)
        cause = "No such program on PATH" if is_unknown else error.strerror
        say(f"Cannot run {command[0]}: {cause}. Check the command after `--`.")
        return 127 if is_unknown or isinstance(error, FileNotFoundError) else 126
    try:
        keeper = keeper_for(source, copy)
    except (OSError, ValueError) as error:
        say(f"No logs will be kept: {error}")
        return end_like(child.wait(lambda: None))
    keeper.command_began = began
    keeper.start()
    status = child.wait(keeper.hurry)
    # A trainer that is told to stop may save its work and exit with 0, though it is not done.
    keeper.exit_status = status or -child.ending_signal
    if not keeper.finish(True, LAST_COPY_STALL, child.is_interrupted, child.outlast_family()):
        say(f"The copy in {copy} is incomplete: the last copy hung, or was interrupted.")
    elif not keeper.has_found_logs:
        say(f"No logs were found in {source}. Check that the command writes them there.")
    return end_like(status)
