"""Write the Runs dashboard of some logs as one HTML file."""

import argparse
import os
import sys
import time

from .. import dashboard
from ..errors import RefusedError
from .output import whole_file
from .servers import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logdirs", nargs="+", metavar="DIR", help="a directory or glob")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the HTML file")


def run(args: argparse.Namespace) -> int:
    # Here, because TensorBoard and NumPy would slow `--help`.
    from ..portable.overview.judging import Evidence
    from ..portable.overview.snapshot import snapshot_of
    from ..scalars import load_logs
    from .progress import reading_bar

    with reading_bar(quiet=not sys.stderr.isatty()) as show:
        logs = load_logs([*args.logdirs, *args.after_dashes], show)
    evidence = Evidence(logs)
    trainings = evidence.trainings()
    if not any(training.scalars for training in trainings.values()):
        cause = "These runs hold no scalars." if trainings else logs.why_empty()
        raise RefusedError(" ".join([*(logs.warnings or [cause]), "Check the path."]))
    for warning in logs.warnings:
        say(f"Warning: {warning}")
    data = snapshot_of(
        evidence.judged(trainings, time.time()), list(trainings), len(logs.warnings), {}
    )
    before, after = dashboard.around_snapshot()
    with whole_file(None if args.output == "-" else os.path.expanduser(args.output)) as file:
        file.write(before.encode() + data + after.encode())
    return 0
