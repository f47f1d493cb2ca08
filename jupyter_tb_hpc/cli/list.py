"""List your boards."""

import argparse
import json
from typing import Any

from ..magic.connection import BOARDS
from .servers import add_server_option, find_server

FRESH = 40  # seconds for which the state of a copy is given without its age


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_server_option(parser)
    parser.add_argument("--json", action="store_true")


def run(args: argparse.Namespace) -> int:
    jupyter, _ = find_server(args.server)
    listing = jupyter.call("GET", BOARDS)
    if args.json:
        print(json.dumps(listing, indent=2))
        return 0
    print(f"{'ID':16}  {'STATE':8}  {'MEMORY':>7}  LOGS")
    for board in listing["boards"]:
        memory = f"{board['memory_bytes'] / 2**20:.0f} MB" if board["memory_bytes"] else "-"
        paths = [path if path.isprintable() else ascii(path) for path in board["logdirs"]]
        job = f" (job {board['job']})" if board["job"] else ""
        job += copy_text(board)
        print(f"{board['id']:<16}  {board['state']:8}  {memory:>7}  {', '.join(paths)}{job}")
    return 0


def copy_text(board: dict[str, Any]) -> str:
    """How a board's copy stands, which the API calls its mirror."""
    if not board["mirror_state"]:
        return ""
    age = board.get("mirror_age") or 0  # an older server does not give it
    when = f", {age:,.0f} s ago" if age > FRESH else ""
    return f" (copy: {board['mirror_state']}{when})"
