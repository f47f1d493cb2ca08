"""Stock TensorBoards on this node, whose ports every user of the node can read."""

import base64
import contextlib
import glob
import json
import os
import signal
import tempfile
from typing import Any

import psutil

from ..errors import RefusedError, UnknownError
from .arguments import request_from

PROGRAMS = {"tensorboard", "tensorboard.main"}


def find_stock() -> list[dict[str, Any]]:
    """This user's stock TensorBoards that listen on TCP, each with a request for the same logs."""
    boards = []
    for process in psutil.process_iter(["uids"]):
        with contextlib.suppress(psutil.Error):
            if not process.info["uids"] or process.info["uids"].real != os.getuid():
                continue
            arguments = tensorboard_arguments(process.cmdline())
            if arguments is None:
                continue
            ports = [c.laddr.port for c in process.net_connections("tcp") if c.status == "LISTEN"]
            if ports:
                request = request_or_none(arguments, process.cwd())
                boards.append({"pid": process.pid, "port": min(ports), "request": request})
    return boards


def tensorboard_arguments(command: list[str]) -> list[str] | None:
    """The arguments of a command that runs TensorBoard, or None if it runs something else."""
    for index, word in enumerate(command[:4]):
        if os.path.basename(word) in PROGRAMS or word.endswith("/tensorboard/main.py"):
            return command[index + 1 :]
    return None


def request_or_none(arguments: list[str], cwd: str) -> dict[str, Any] | None:
    try:
        return request_from(arguments, cwd)
    except RefusedError:
        return None


def end_stock(pid: int) -> None:
    if pid not in [board["pid"] for board in find_stock()]:
        raise UnknownError(f"Process {pid} is not a stock TensorBoard of yours, or has ended.")
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGTERM)


def request_behind_port(port: int) -> dict[str, Any] | None:
    """What the magic was asked for, when it took this port from a stock info file."""
    for path in glob.glob(os.path.join(tempfile.gettempdir(), ".tensorboard-info", "*.info")):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            with open(path) as file:
                info = json.loads(file.read(2**16))
            if info["port"] == port:
                key = json.loads(base64.b64decode(info["cache_key"]))
                return request_or_none(key["arguments"], key["working_directory"])
    return None
