"""The `__main__` of `keep` as one file. A Python that is too old still runs the command."""

import importlib
import os
import sys

if __name__ == "__main__":
    if len(sys.argv) < 5 or sys.argv[3] != "--":
        sys.stderr.write("usage: python3 " + sys.argv[0] + " SOURCE DEST -- COMMAND...\n")
        sys.exit(2)
    if sys.version_info < (3, 9):  # noqa: UP036
        sys.stderr.write("tb-hpc keep: No logs will be kept: it needs Python 3.9 or newer.\n")
        sys.stderr.flush()
        os.execvp(sys.argv[4], sys.argv[4:])
    command = importlib.import_module("tb_hpc_portable.keeping.command")
    sys.exit(command.keep(sys.argv[1], sys.argv[2], sys.argv[4:]))
