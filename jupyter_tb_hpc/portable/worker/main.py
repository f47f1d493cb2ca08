"""A worker's life: import, wait for a launch, serve, and leave with the server.

A worker greets the server on stdout, imports TensorBoard, and only then learns on stdin what to
serve. So a spare is simply a worker that has not been told yet. It exits when stdin closes.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import shutil
import signal
import sys
import tempfile
import types
from typing import Callable, NoReturn

from .. import wire
from ..logtree.sources import is_within
from . import server
from .channel import Channel
from .dropped import dropped_modules
from .errors import LaunchError

NICENESS = 10
exit_actions: list[Callable[[], object]] = []


def leave(status: int = 0) -> NoReturn:
    """Exit at once: threads may be stuck on a hung mount. The server ends our children."""
    for action in exit_actions:
        with contextlib.suppress(OSError):
            action()
    os._exit(status)


def begin_step(channel: Channel) -> wire.Launch:
    """Start the work inside a job. It precedes the slow imports, to keep a short job's logs too."""
    from .in_job import JobStep

    step = JobStep(channel.send, leave)
    launch = channel.wait_for_launch()
    assert isinstance(launch.place, wire.InJob)
    exit_actions.append(step.pause_copy)
    step.begin(launch, launch.place)
    return launch


def scratch_for(launch: wire.Launch) -> str:
    """A private folder that goes with the board. It avoids a job's TMPDIR if the logs are there."""
    if isinstance(launch.place, wire.Here):
        return launch.place.directory
    parents = [tempfile.gettempdir(), "/tmp", "/dev/shm"]
    parent = next((path for path in parents if not is_within(path, launch.logdirs)), None)
    directory = tempfile.mkdtemp(prefix="tb-hpc-step-", dir=parent)
    exit_actions.append(lambda: shutil.rmtree(directory))
    return directory


def main() -> None:
    channel = Channel(on_hangup=leave)
    signal.signal(signal.SIGTERM, lambda number, _: leave(128 + number))
    # The server has set these too, but modules and the scheduler may have changed them since.
    os.environ.update(wire.FRUGAL_ENVIRONMENT)
    with contextlib.suppress(OSError):
        os.nice(NICENESS)
        # Where Linux groups processes by session, only the group's niceness counts against others.
        with open("/proc/self/autogroup", "w") as group:
            group.write(str(NICENESS))
    launch = begin_step(channel) if "--in-job" in sys.argv else None
    if "--with-tensorflow" not in sys.argv:
        # TensorBoard's own switch for leaving TensorFlow unimported.
        sys.modules["tensorboard.compat.notf"] = types.ModuleType("tensorboard.compat.notf")

    gc.disable()  # imports make little garbage, and looking for it costs a tenth of the start
    with dropped_modules():
        from . import application

        builder = application.AppBuilder()
    gc.freeze()
    gc.set_threshold(20_000)  # summaries are many small objects, and none is garbage
    gc.enable()

    launch = launch or channel.wait_for_launch()
    place = launch.place
    listener = None
    if isinstance(place, wire.Here):
        directory = place.directory
        exit_actions.append(lambda: shutil.rmtree(directory))
        tempfile.tempdir = directory  # Plugins' caches must go when the board does.
        os.environ["TMPDIR"] = directory
        listener = server.listen(place.socket)
    try:
        http = builder.build(launch, functools.cache(lambda: scratch_for(launch)), channel.send)
    except LaunchError as error:
        channel.send(wire.Failed(str(error)))
        leave(1)
    channel.send(wire.Ready(builder.assets.script_id))
    if listener is None:
        http.serve(functools.partial(server.from_channel, channel))
    http.serve(functools.partial(server.from_socket, listener))
