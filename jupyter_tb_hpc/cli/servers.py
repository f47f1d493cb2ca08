"""Finds the Jupyter server that a command is meant for."""

import argparse
import contextlib
import os
import socket
import sys
from typing import Any

from ..magic.connection import (
    SOCKET_NAME,
    SOCKET_VARIABLE,
    ClientError,
    Connection,
    runtime_directories,
    runtime_parents,
)


def add_server_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--server", type=int, metavar="PID", help="which Jupyter, if several run")


def find_server(pid: int | None) -> tuple[Connection, dict[str, Any]]:
    """The server of this terminal, or else this user's newest one on this node."""
    own = os.environ.get(SOCKET_VARIABLE)
    others = [os.path.join(d, SOCKET_NAME) for d in runtime_directories(runtime_parents())]
    servers = {}
    for path in dict.fromkeys(filter(None, [own, *others])):
        with contextlib.suppress(ClientError):
            servers[path] = Connection(path, 5).call("GET", "/server")
        if path == own and path in servers and pid is None:
            return Connection(path), servers[path]
    home = os.path.expanduser("~")
    if pid:
        fitting = [path for path, server in servers.items() if server["pid"] == pid]
    else:
        fitting = [path for path, server in servers.items() if server["home"] == home]
    if not fitting:
        choices = "".join(f" Or use --server {s['pid']} ({s['origin']})." for s in servers.values())
        raise ClientError(
            f"No Jupyter server of yours with jupyter-tb-hpc runs on {socket.gethostname()}. "
            f"Start `jupyter lab` here, or run this in a terminal inside Jupyter.{choices}"
        )
    newest = max(fitting, key=lambda path: servers[path]["started"])
    if len(fitting) > 1:
        pids = ", ".join(str(servers[path]["pid"]) for path in fitting)
        say(f"Several servers run here ({pids}). Using the newest; choose with --server PID.")
    return Connection(newest), servers[newest]


def say(text: str) -> None:
    print("\n".join(map(harmless, text.split("\n"))), file=sys.stderr)


def harmless(text: str) -> str:
    """Text with its control characters spelled out, so that a terminal does not obey them."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
