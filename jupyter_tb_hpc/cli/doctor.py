"""Check the installation."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(args: argparse.Namespace) -> int:
    # Here, because Jupyter's own imports would add a second to every other command.
    import asyncio

    from .checks import report

    return asyncio.run(report())
