"""Write every scalar of some logs as CSV or Parquet."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator

from ..errors import RefusedError
from .output import whole_file
from .servers import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logdirs", nargs="+", metavar="DIR", help="a directory or glob")
    for name in ("runs", "tags"):
        about = f"only the {name} that match; may be repeated"
        parser.add_argument(f"--{name}", action="append", metavar="GLOB", help=about)
    parser.add_argument(
        "--superseded", action="store_true", help="add the points that resumed jobs replaced"
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="CSV, or Parquet by its ending; by default, print CSV",
    )


def run(args: argparse.Namespace) -> int:
    # Here, because TensorBoard and NumPy would slow every other command.
    from tqdm import tqdm

    from ..portable.events.export import Batch
    from ..scalars import load_scalars
    from .formats import writer_for
    from .progress import reading_bar

    output = None if args.output in (None, "-") else os.path.expanduser(args.output)
    write = writer_for(output or "")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # as other filters end, under `| head`
    quiet = not sys.stderr.isatty() or (output is None and sys.stdout.isatty())
    with reading_bar(quiet) as show:
        logdirs = [*args.logdirs, *args.after_dashes]
        scalars = load_scalars(logdirs, args.runs, args.tags, args.superseded, show)
    total = scalars.selection.total
    if not total:
        raise RefusedError(" ".join(["There is nothing to export.", *scalars.notes]))
    for note in scalars.notes:
        say(f"Warning: {note}")
    with (
        whole_file(output) as file,
        tqdm(
            desc="Writing", total=total, unit=" points", unit_scale=True, disable=quiet
        ) as writing,
    ):

        def counted() -> Iterator[Batch]:
            for batch in scalars.batches():
                yield batch
                writing.update(len(batch.step))

        write(counted(), file)
    return 0
