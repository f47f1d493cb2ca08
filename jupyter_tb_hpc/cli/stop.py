"""Stop a board."""

import argparse

from ..magic.connection import BOARDS
from .servers import add_server_option, find_server


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_server_option(parser)
    parser.add_argument("id", type=int)


def run(args: argparse.Namespace) -> int:
    jupyter, _ = find_server(args.server)
    jupyter.call("POST", f"{BOARDS}/{args.id}/stop")
    print(f"Board {args.id} is stopped.")
    return 0
