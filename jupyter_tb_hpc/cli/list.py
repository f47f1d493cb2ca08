"""List your boards."""

import argparse
import json

from ..magic.connection import BOARDS
from .servers import add_server_option, find_server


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
        job += f" (copy: {board['mirror_state']})" if board["mirror_state"] else ""
        print(f"{board['id']:<16}  {board['state']:8}  {memory:>7}  {', '.join(paths)}{job}")
    return 0
