"""Finds a Jupyter server's private socket on this node, and calls the API through it."""

from __future__ import annotations

import contextlib
import glob
import http.client
import json
import os
import socket
import stat
from typing import Any

SOCKET_VARIABLE = "JUPYTER_TB_HPC_SOCKET"
SOCKET_NAME = "api"
BOARDS = "/api/tensorboard/boards"


class ClientError(Exception):
    """Has a message for the user."""


class UnreachableError(ClientError):
    """No Jupyter answers on the socket."""


def runtime_parents() -> list[str]:
    """Where servers keep their sockets, best first.

    /tmp leads because an SSH shell finds it too, and because XDG_RUNTIME_DIR is removed at
    logout, under a Jupyter that lives on in tmux or in a job.
    """
    variable = os.environ.get
    paths = [variable("JUPYTER_TB_HPC_RUNTIME_DIR"), "/tmp", variable("XDG_RUNTIME_DIR")]
    paths += [variable("TMPDIR"), "/dev/shm", "/var/tmp"]
    return list(dict.fromkeys(os.path.normpath(p) for p in paths if p and os.path.isabs(p)))


def directory_prefix() -> str:
    return f"jupyter-tb-hpc-{os.getuid()}-"


def is_private(path: str) -> bool:
    """Whether `path` is a directory of this user's, and no link."""
    try:
        info = os.lstat(path)
    except OSError:
        return False
    return stat.S_ISDIR(info.st_mode) and info.st_uid == os.getuid()


def runtime_directories(parents: list[str]) -> list[str]:
    """This user's private directories, newest first. Look-alikes by other users are passed over."""
    modified = {}
    for parent in parents:
        for path in glob.glob(os.path.join(glob.escape(parent), directory_prefix() + "*")):
            with contextlib.suppress(OSError):
                if is_private(path):
                    modified[path] = os.lstat(path).st_mtime
    return sorted(modified, key=lambda path: -modified[path])


class Connection(http.client.HTTPConnection):
    """HTTP to one server's private socket. It never talks to another user's."""

    def __init__(self, path: str, timeout: float | None = 150) -> None:
        super().__init__("localhost", timeout=timeout)
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        # Once our directory is gone, another user could make one of the same name.
        if os.stat(self._path).st_uid != os.getuid():
            raise PermissionError("the socket is another user's")
        self.sock.connect(self._path)

    def call(self, method: str, route: str, body: Any = None) -> Any:
        """Call a route, and return its JSON or text. A refusal raises `ClientError`."""
        try:
            self.request(method, route, json.dumps(body) if method == "POST" else None)
            response = self.getresponse()
            text = response.read().decode()
        except (OSError, http.client.HTTPException) as error:
            self.close()
            raise UnreachableError(
                f"Cannot reach Jupyter through {self._path} ({error}). It has stopped, or runs on "
                "another node: run this on the node of a running Jupyter."
            ) from error
        is_json = "json" in response.getheader("Content-Type", "")
        content: Any = json.loads(text) if is_json else text
        if response.status >= 400:
            raise ClientError(content["message"] if is_json else f"Jupyter says: {response.reason}")
        return content
