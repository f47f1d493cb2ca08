"""`jupyter tb-hpc`: picks the command. Each is a module with `add_arguments` and `run`."""

import argparse
import importlib
import signal
import sys

from .. import __version__
from ..errors import RefusedError
from ..magic.connection import ClientError
from .servers import say

COMMANDS = {
    "open": "open a board, show its tab, and print its link",
    "list": "list your boards",
    "stop": "stop a board",
    "logs": "print a board's recent output",
    "runs": "print the best setting, and which runs failed and why; needs no server",
    "export": "write every scalar of some logs as CSV or Parquet; needs no server",
    "snapshot": "write the Runs page of some logs as one HTML file; needs no server",
    "keep": "run a command, and copy its logs as they grow; needs no server",
    "doctor": "check the installation",
}


def make_parser(chosen: str | None) -> argparse.ArgumentParser:
    """Imports only the chosen command, so that `keep` needs only the standard library."""
    parser = argparse.ArgumentParser("jupyter tb-hpc", description="Private TensorBoards.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            module = importlib.import_module(f".{name}", __package__)
            command.set_defaults(run=module.run)
            module.add_arguments(command)
    return parser


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    split = words.index("--") if "--" in words else len(words)
    args = make_parser(next(iter(words), None)).parse_args(words[:split])
    args.after_dashes = words[split + 1 :]
    try:
        return int(args.run(args))
    except (ClientError, RefusedError) as error:
        say(f"Error: {error}")
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
