"""The folder where a board keeps its job's logs, as seen from Jupyter's node."""

import contextlib
import os

from ..blocking import in_thread
from ..errors import RefusedError, UnavailableError
from ..logdirs.resolve import VARIABLE, RootPolicy, resolve
from ..portable.keeping import marks
from ..portable.keeping.verdict import verdict_on
from ..portable.logtree.sources import is_within
from ..portable.wire import CopyState
from .spec import Spec

UNKNOWN = "unknown"  # in place of a state, while the folder cannot be read
USUAL_FOLDER = "tensorboard-logs"


def proposed_directory(spec: Spec, policy: RootPolicy) -> str | None:
    """Where to offer to keep a board's logs: in the home, or else in an allowed root."""
    roots = policy.roots()
    in_home = f"~/{USUAL_FOLDER}"
    if not roots or is_within(os.path.realpath(os.path.expanduser(in_home)), roots):
        return in_home
    for root in roots:
        # A root that names the job, or holds its logs, is wiped with them.
        is_scratch = VARIABLE.search(root) or any(is_within(path, [root]) for path in spec.logdirs)
        if os.path.isabs(root) and not is_scratch and os.access(root, os.W_OK):
            return os.path.join(root, USUAL_FOLDER)
    return None


def prepare_copy(spec: Spec, text: str, cwd: str, policy: RootPolicy) -> str:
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


async def await_start(copy: str, attempt: str) -> None:
    """Mark the copy as incomplete until a keeper has copied this start of the job."""
    with contextlib.suppress(OSError, UnavailableError):
        await in_thread(lambda: marks.await_keeper(copy, attempt), copy)


async def note_end(copy: str, attempt: str, has_run: bool) -> None:
    """Record the job's end in the copy. Without that mark, a copy never counts as complete."""
    with contextlib.suppress(OSError, UnavailableError):
        await in_thread(lambda: marks.note_end(copy, attempt, has_run), copy)


async def note_unwatched_end(copy: str, is_certain: bool) -> None:
    with contextlib.suppress(OSError, UnavailableError):
        await in_thread(lambda: marks.note_unwatched_end(copy, is_certain), copy)


async def holds_logs(copy: str) -> bool:
    """Whether a copy holds more than marks. An unreadable one counts, and its board says why."""
    try:
        return await in_thread(lambda: bool(set(os.listdir(copy)) - {marks.FOLDER}), copy)
    except (OSError, UnavailableError):
        return True


async def state_of(copy: str, job_is_over: bool) -> CopyState:
    """Judge a copy by its marks and its files. The state is `UNKNOWN` while they cannot be read."""
    try:
        return await in_thread(lambda: read_state(copy, job_is_over), copy, timeout=2)
    except (OSError, UnavailableError) as error:
        cause = f"{error.strerror}." if isinstance(error, OSError) else error
        return CopyState(UNKNOWN, f"Cannot tell whether the copy in {copy} is complete: {cause}")


def read_state(copy: str, job_is_over: bool) -> CopyState:
    os.stat(copy)
    by_keeper = marks.close_marks(copy) if job_is_over else marks.read_marks(copy)
    if by_keeper:
        return verdict_on(copy, by_keeper.values())
    return CopyState(
        "incomplete",
        f"The copy in {copy} does not record whether it is complete, and may lack the last points.",
    )
