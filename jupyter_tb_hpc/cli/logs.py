"""Print a board's recent output."""

import argparse
import sys

from ..magic.connection import BOARDS
from .servers import add_server_option, find_server


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_server_option(parser)
    parser.add_argument("id", type=int)


def run(args: argparse.Namespace) -> int:
    jupyter, _ = find_server(args.server)
    sys.stdout.write(jupyter.call("GET", f"{BOARDS}/{args.id}/log"))
    return 0
