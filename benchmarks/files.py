"""Calls to the file system that holds the logs."""

import contextlib
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from tests.support.jupyter import stock_tensorboard
from tests.support.system import family, need_program, started, wait_until

from .measure import limit, ratio, server
from .reading import write_scalars

MINUTES = 2  # long enough to include the refresh that checks every quiet folder


def file_system_calls(folder: Path) -> Iterator[str]:
    logs = folder / "logs"
    runs = write_scalars(logs, 2000, 1, 200)
    time.sleep(5)  # a folder changed moments ago is rightly listed twice
    with (
        server(folder) as jupyter,
        stock_tensorboard(logs) as stock,
        contextlib.ExitStack() as stack,
    ):
        watched, unwatched = (
            jupyter.open(logs),
            jupyter.open(logs, args=["--window_title=unwatched"]),
        )
        for board in (watched, unwatched, stock):
            wait_until(lambda board=board: len(board.runs()) == len(runs), 120, interval=0.5)
        pids = [watched.model()["pid"], unwatched.model()["pid"], stock.process.pid]
        for pid in pids:
            targets = [f"--attach={process.pid}" for process in family(pid)]
            command = [need_program("strace"), "-fy", "-e", "%file,%desc", "-o", folder / f"{pid}"]
            stack.enter_context(started(*command, *targets, stderr=subprocess.DEVNULL))
        for _ in range(2 * MINUTES):
            time.sleep(30)
            watched.data("plugins_listing")
            watched.runs()
        stack.close()
    ours, idle, peer = (
        sum(str(logs) in line for line in (folder / f"{pid}").read_text().splitlines()) / MINUTES
        for pid in pids
    )
    yield limit("File-system calls a minute, 2,200 folders, unwatched", idle, "", 0)
    yield ratio("The same, refreshed every 30 s", ours, peer, "", 0.1)
