"""Waits for things that can hang, without hanging Jupyter's event loop or its shutdown."""

import asyncio
import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Awaitable, Callable, Hashable, Iterator, Mapping
from concurrent.futures import Future
from typing import Any, TypeVar

from .errors import UnavailableError

T = TypeVar("T")

_overdue: dict[Hashable, Future[Any]] = {}
_background: set[asyncio.Future[Any]] = set()


async def within(work: Awaitable[T], timeout: float | None) -> T:
    """Like `asyncio.wait_for`, which before Python 3.12 can swallow a cancellation (a Stop)."""
    task = asyncio.ensure_future(work)
    try:
        done, _ = await asyncio.wait([task], timeout=timeout)
    finally:
        task.cancel()
    if not done:
        raise asyncio.TimeoutError
    return task.result()


@contextlib.contextmanager
def naming_process_limit() -> Iterator[None]:
    """Explain a failure to start a thread or a process. Before 3.12, a process needs a thread."""
    try:
        yield
    except (RuntimeError, BlockingIOError) as error:
        raise UnavailableError(
            "You are at your limit of processes and threads (`ulimit -u`). End some, such as idle "
            "kernels, and try again."
        ) from error


async def in_thread(
    work: Callable[[], T], subject: str, timeout: float | None = 5, place: Hashable = None
) -> T:
    """Run file-system work on `subject` in a daemon thread.

    An executor would not do: Python joins its threads at exit, and a hung mount would fill it.
    While earlier work on the same subject still hangs, no further thread is spent on it. If
    the same words can mean several places, as a relative path can, `place` tells them apart.
    """
    hung = UnavailableError(
        f"The file system does not answer for {subject}. Check that mount, then try again."
    )
    key = subject, place
    if key in _overdue:
        raise hung
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    with naming_process_limit():
        threading.Thread(target=run, name="tb-hpc", daemon=True).start()
    try:
        return await within(asyncio.wrap_future(result), timeout)
    except asyncio.TimeoutError:
        _overdue[key] = result
        result.add_done_callback(lambda _: _overdue.pop(key, None))
        raise hung from None


async def run_command(
    command: list[str], env: Mapping[str, str], timeout: float
) -> subprocess.CompletedProcess[str]:
    """Run a command to its end. If it takes too long, kill it and raise `asyncio.TimeoutError`."""
    with naming_process_limit():
        process = await asyncio.create_subprocess_exec(
            # Starting a process blocks until its program is loaded, so a local shell loads it.
            *["/bin/sh", "-c", 'exec "$@"', "sh", *command],
            env=env,
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    try:
        out, err = await within(process.communicate(), timeout)
    except BaseException:
        kill_group(process.pid)
        raise
    return subprocess.CompletedProcess(
        command, await process.wait(), os.fsdecode(out), os.fsdecode(err).strip()
    )


def last_line(output: str, if_empty: str) -> str:
    """The last line of a command's error output, which usually names the cause."""
    return output.splitlines()[-1] if output else if_empty


def kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def in_background(work: Any) -> asyncio.Future[Any]:
    """Start a task that nobody has to await. The event loop alone would not keep it alive."""
    task: asyncio.Future[Any] = asyncio.ensure_future(work)
    _background.add(task)
    task.add_done_callback(_background.discard)
    return task
