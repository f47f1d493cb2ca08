"""Run a command, and copy its logs as they grow."""

import argparse
import os
import shlex
import zipfile
from pathlib import Path

from ..errors import RefusedError
from ..magic import programs
from ..portable.keeping import command
from .output import whole_file

KEEPING = Path(command.__file__).parent
NEEDED = ["keeping/*.py", "logtree/*.py", "__init__.py", "jobs.py", "wire.py"]


def script_line() -> str:
    """The line for a job's script. It has the full path, since a job may have any PATH."""
    program = shlex.quote(programs.full_path(programs.OUR_PROGRAM))
    return f"exec {program} keep {command.USAGE}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = f"%(prog)s {command.USAGE}"
    parser.formatter_class = argparse.RawDescriptionHelpFormatter  # a wrapped line would not paste
    parser.epilog = (
        "The command's signals, streams and exit status pass through. In a job's script, write:\n\n"
        f"  {script_line()}"
    )
    parser.add_argument("source", nargs="?", metavar="SOURCE", help="where the command logs")
    parser.add_argument("copy", nargs="?", metavar="DEST", help="where the logs are to stay")
    parser.add_argument("stray", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    parser.add_argument(
        "--standalone",
        metavar="FILE",
        help="instead, write `keep` as one file for a Python that lacks this package",
    )


def run(args: argparse.Namespace) -> int:
    if args.standalone and args.source is None and not args.after_dashes:
        write_standalone(args.standalone)
        path = os.path.abspath(args.standalone)
        print(f"In a job's script, write: exec python3 {shlex.quote(path)} {command.USAGE}")
        return 0
    if args.standalone or args.stray or args.copy is None or not args.after_dashes:
        raise RefusedError(
            f"Write `jupyter tb-hpc keep {command.USAGE}`, with `--` before the command; or give "
            "--standalone alone."
        )
    return command.keep(args.source, args.copy, args.after_dashes)


def write_standalone(path: str) -> None:
    with whole_file(path) as file, zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        archive.write(KEEPING / "standalone.py", "__main__.py")
        for pattern in NEEDED:
            for source in sorted(KEEPING.parent.glob(pattern)):
                archive.write(source, f"tb_hpc_portable/{source.relative_to(KEEPING.parent)}")
