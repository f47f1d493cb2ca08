"""Open a board, show its tab, and print its link."""

import argparse
import os

from ..magic.connection import BOARDS, ClientError
from ..schedulers import SCHEDULER_NAME
from .servers import add_server_option, find_server, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_server_option(parser)
    parser.epilog = "TensorBoard flags follow `--`."
    parser.add_argument("logdirs", nargs="+", metavar="DIR")
    parser.add_argument("--environment", help="a listed name, or the path of a Python")
    parser.add_argument(
        "--job", metavar="ID", help=f"run the board inside this {SCHEDULER_NAME} job"
    )
    parser.add_argument("--node", help="which of the job's nodes; by default the first")
    parser.add_argument("--mirror", metavar="DIR", help="keep a copy of the job's logs there")
    parser.add_argument("--no-tab", action="store_true", help="open no tab in JupyterLab")


def run(args: argparse.Namespace) -> int:
    jupyter, server = find_server(args.server)
    request = {key: vars(args)[key] for key in ("logdirs", "environment", "job", "node", "mirror")}
    board = jupyter.call("POST", BOARDS, {**request, "args": args.after_dashes, "cwd": os.getcwd()})
    board = jupyter.call("GET", f"/settled/{board['id']}")
    if board["state"] == "failed":
        raise ClientError(board["error"])
    for note in filter(None, [board["waiting"], *board["warnings"]]):
        say(note)
    if not args.no_tab:
        jupyter.call("POST", f"/show/{board['id']}", {"session": os.getsid(0)})
    print(server["origin"] + board["url"])
    return 0
