"""Stop a board."""

import argparse
import sys

from ..magic.connection import BOARDS
from .servers import add_server_option, find_server, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_server_option(parser)
    parser.add_argument("id", type=int)


def run(args: argparse.Namespace) -> int:
    jupyter, _ = find_server(args.server)
    board = jupyter.call("GET", f"{BOARDS}/{args.id}")
    is_keeping = board["mirror"] and not board["job_ending"] and board["state"] != "stopped"
    if is_keeping and sys.stdin.isatty():
        say(f"This board keeps the logs of job {board['job']}. Stop it, and the copying? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            return 1
    jupyter.call("POST", f"{BOARDS}/{args.id}/stop")
    print(f"Board {args.id} is stopped.")
    if is_keeping:
        say("It no longer keeps the job's logs. Restart it before the job ends.")
    return 0
