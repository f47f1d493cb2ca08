"""A worker's life: import, wait for a launch, serve, and leave with the server."""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import resource
import shutil
import signal
import sys
import tempfile
import threading
import time
import types
from typing import Callable, NoReturn

from .. import wire
from . import server
from .channel import Channel
from .errors import LaunchError

NICENESS = 10
last_words: list[Callable[[], object]] = []


def leave(status: int = 0) -> NoReturn:
    """Exit at once: threads may be stuck on a hung mount. The server ends our children."""
    for action in last_words:
        with contextlib.suppress(OSError):
            action()
    os._exit(status)


def peak_memory() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def guard_job_memory(channel: Channel, limit: int) -> None:
    """Measure and limit ourselves: the server cannot see processes on a job's node."""
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")  # if the job runs out of memory, the kernel ends us, not the training
    while True:
        channel.send(wire.Usage(peak_memory(), time.process_time()))
        for _ in range(20):
            if limit and peak_memory() > limit:
                channel.send(wire.OverMemory(peak_memory()))
                leave(1)
            time.sleep(0.1)


def main() -> None:
    channel = Channel(on_hangup=leave)
    signal.signal(signal.SIGTERM, lambda number, _: leave(128 + number))
    os.environ.update(wire.FRUGAL_ENVIRONMENT)  # again, since modules and Slurm set these too
    with contextlib.suppress(OSError):
        os.nice(NICENESS)
        # Where Linux groups processes by session, only the group's niceness counts against others.
        with open("/proc/self/autogroup", "w") as group:
            group.write(str(NICENESS))
    if "--with-tensorflow" not in sys.argv:
        # TensorBoard's own switch for leaving TensorFlow unimported.
        sys.modules["tensorboard.compat.notf"] = types.ModuleType("tensorboard.compat.notf")

    gc.disable()  # imports make little garbage, and looking for it costs a tenth of the start
    from . import application

    builder = application.AppBuilder()
    gc.freeze()
    gc.set_threshold(20_000)  # summaries are many small objects, and none is garbage
    gc.enable()

    launch = channel.wait_for_launch()
    place, listener = launch.place, None
    if isinstance(place, wire.InJob):
        guard = (channel, launch.memory_limit)
        threading.Thread(target=guard_job_memory, args=guard, daemon=True).start()
    else:
        directory = place.directory
        last_words.append(lambda: shutil.rmtree(directory))
        tempfile.tempdir = os.environ["TMPDIR"] = directory  # plugins' caches go with the board
        listener = server.listen(place.socket)
    try:
        http = builder.build(launch, channel.send)
        if isinstance(place, wire.InJob) and place.mirror:
            from .mirror import Mirror

            mirror = Mirror(launch, place.mirror, channel.send)
            last_words.append(mirror.copy)
            mirror.start()
    except LaunchError as error:
        channel.send(wire.Failed(str(error)))
        leave(1)
    channel.send(wire.Ready(builder.assets.script_id))
    if listener is None:
        http.serve(functools.partial(server.from_channel, channel))
    http.serve(functools.partial(server.from_socket, listener))
