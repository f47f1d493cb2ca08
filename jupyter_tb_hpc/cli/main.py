"""`jupyter tb-hpc`: boards from a terminal."""

import argparse
import contextlib
import json
import os
import socket
import sys
from typing import Any

from .. import __version__
from ..magic.connection import (
    BOARDS,
    SOCKET_NAME,
    SOCKET_VARIABLE,
    ClientError,
    Connection,
    runtime_directories,
    runtime_parents,
)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("jupyter tb-hpc", description="Private TensorBoards.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--server", type=int, metavar="PID", help="which Jupyter, if several run")

    def add(name: str, summary: str, **more: Any) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=summary, description=summary, parents=[shared], **more
        )

    opener = add("open", "open a board and print its link", epilog="TensorBoard flags follow `--`.")
    opener.add_argument("logdirs", nargs="+", metavar="DIR")
    opener.add_argument("--environment", help="a listed name, or the path of a Python")
    opener.add_argument("--job", metavar="ID", help="run the board inside this Slurm job")
    opener.add_argument("--node", help="which of the job's nodes; by default the first")
    opener.add_argument("--mirror", metavar="DIR", help="keep a copy of the job's logs there")
    add("list", "list your boards").add_argument("--json", action="store_true")
    add("stop", "stop a board").add_argument("id", type=int)
    add("logs", "print a board's recent output").add_argument("id", type=int)
    commands.add_parser("doctor", help="check the installation")
    return parser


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
    fitting = [p for p, s in servers.items() if s["pid"] == pid or (not pid and s["home"] == home)]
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
    print(text, file=sys.stderr)


def open_board(jupyter: Connection, origin: str, args: Any, flags: list[str]) -> None:
    request = {key: vars(args)[key] for key in ("logdirs", "environment", "job", "node", "mirror")}
    board = jupyter.call("POST", BOARDS, {**request, "args": flags, "cwd": os.getcwd()})
    board = jupyter.call("GET", f"/settled/{board['id']}")
    if board["state"] == "failed":
        raise ClientError(board["error"])
    for note in filter(None, [board["waiting"], *board["warnings"]]):
        say(note)
    print(origin + board["url"])


def list_boards(jupyter: Connection, as_json: bool) -> None:
    listing = jupyter.call("GET", BOARDS)
    if as_json:
        print(json.dumps(listing, indent=2))
        return
    print(f"{'ID':16}  {'STATE':8}  {'MEMORY':>7}  LOGS")
    for board in listing["boards"]:
        memory = f"{board['memory_bytes'] / 2**20:.0f} MB" if board["memory_bytes"] else "-"
        paths = [path if path.isprintable() else ascii(path) for path in board["logdirs"]]
        job = f" (job {board['job']})" if board["job"] else ""
        print(f"{board['id']:<16}  {board['state']:8}  {memory:>7}  {', '.join(paths)}{job}")


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    split = words.index("--") if "--" in words else len(words)
    args = make_parser().parse_args(words[:split])
    if args.command == "doctor":
        import asyncio

        from .doctor import run_doctor

        return asyncio.run(run_doctor())
    try:
        jupyter, server = find_server(args.server)
        if args.command == "open":
            open_board(jupyter, server["origin"], args, words[split + 1 :])
        elif args.command == "list":
            list_boards(jupyter, args.json)
        elif args.command == "stop":
            jupyter.call("POST", f"{BOARDS}/{args.id}/stop")
            print(f"Board {args.id} is stopped.")
        else:
            sys.stdout.write(jupyter.call("GET", f"{BOARDS}/{args.id}/log"))
    except ClientError as error:
        say(f"Error: {error}")
        return 1
    return 0
