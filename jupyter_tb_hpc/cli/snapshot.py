"""Write the Runs page of some logs as one HTML file."""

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
    parser.add_argument(
        "--without",
        action="append",
        default=[],
        metavar="KEY",
        help="leave out this hyperparameter; can be repeated",
    )


def run(args: argparse.Namespace) -> int:
    # Here, because TensorBoard and NumPy would slow `--help`.
    from ..overview import load_overview
    from ..portable.overview.question import Question
    from ..portable.overview.snapshot import Snapshot
    from .progress import reading_bar

    with reading_bar(quiet=not sys.stderr.isatty()) as show:
        judgement, _, warnings = load_overview(
            [*args.logdirs, *args.after_dashes], on_progress=show
        )
    if not judgement.tags:
        raise RefusedError(
            " ".join([*(warnings or ["These runs hold no scalars."]), "Check the path."])
        )
    for warning in warnings:
        say(f"Warning: {warning}")
    for key in args.without:
        if key not in judgement.sweep.keys:
            known = ", ".join(judgement.sweep.columns) or "none"
            raise RefusedError(
                f"No run has the hyperparameter {key!r}. Those that differ: {known}."
            )
    question = Question(columns=dict.fromkeys(args.without, False))
    other_tags = [(tag,) for tag in judgement.tags if tag != judgement.usual_tag]
    snapshot = Snapshot(judgement, question, [(), *other_tags])
    data = snapshot.as_json(time.time(), len(warnings))
    before, after = dashboard.around_snapshot()
    with whole_file(None if args.output == "-" else os.path.expanduser(args.output)) as file:
        file.write((before + data + after).encode())
    if keys := snapshot.comparisons[0].keys:
        say(f"It holds the runs' names and {', '.join(keys)}. Drop a column with --without KEY.")
    return 0
