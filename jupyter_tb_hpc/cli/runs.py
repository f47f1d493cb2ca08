"""Print which setting or run is the best, and which runs are in trouble."""

import argparse
import json
import signal
import sys
from typing import TYPE_CHECKING

from .servers import say

if TYPE_CHECKING:
    from ..portable.overview.judging import Judgement

TROUBLE = 3  # the exit status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logdirs", nargs="+", metavar="DIR", help="a directory or glob")
    parser.add_argument("--rank", metavar="TAG", help="by default, the likeliest result")
    parser.add_argument("--goal", choices=["min", "max"], help="which way is better")
    parser.add_argument(
        "--by",
        choices=["best", "last", "final"],
        help="a run's score; final is the mean of its last tenth",
    )
    parser.add_argument(
        "--group-by",
        action="append",
        default=[],
        metavar="KEY",
        help="a hyperparameter that makes a setting; may be repeated",
    )
    parser.add_argument("--json", action="store_true", help="print what the API's runs route gives")
    parser.add_argument(
        "--check",
        action="store_true",
        help=f"exit with {TROUBLE} if a run is stalled, diverged or failed",
    )


def run(args: argparse.Namespace) -> int:
    # Here, because TensorBoard and NumPy would slow `--help`.
    from ..overview import load_overview
    from ..portable.keeping import on_node
    from ..portable.overview.document import document_of
    from ..portable.overview.jobs.output import REPORT_BEGINS, REPORT_ENDS
    from .progress import reading_bar
    from .report import report_of

    with reading_bar(quiet=not sys.stderr.isatty()) as show:
        logdirs = [*args.logdirs, *args.after_dashes]
        choices = args.rank, args.goal, args.by, args.group_by
        overview = load_overview(logdirs, *choices, show, needs_jobs=args.check)
    judgement, criterion, warnings = overview
    for warning in warnings:
        say(f"Warning: {warning}")
    if args.json:
        text = json.dumps(document_of(judgement, criterion, [], args.group_by))
    else:
        text = report_of(judgement, criterion, args.group_by)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # as other filters end, under `| head`
    enters_jobs_output = on_node.current_output() is not None
    if enters_jobs_output:
        say(REPORT_BEGINS)
    sys.stdout.buffer.write(f"{text}\n".encode(sys.stdout.encoding, "replace"))
    sys.stdout.flush()
    status = checked(judgement) if args.check else 0
    if enters_jobs_output:
        say(f"{REPORT_ENDS} {status}.")
    return status


def checked(judgement: "Judgement") -> int:
    """The exit status for `--check`. It gives no all-clear that a job's record might overturn."""
    if any(fate.is_trouble for fate in judgement.fates.values()):
        return TROUBLE
    if judgement.history.is_failing and any(map(judgement.lacks_job, judgement.fates)):
        say(f"Not all runs could be checked. {judgement.history.lack}")
        return 1
    return 0
