"""Writes the stand-ins out, and gives the variables that lead kernels to them.

There are two sets. The one in Jupyter's data directory serves notebooks that take our variables to
other nodes. The one in the runtime directory serves terminals, and containers, which get its path
through APPTAINERENV_*.
"""

import hashlib
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from jupyter_core.paths import jupyter_data_dir

from . import shells
from .connection import SOCKET_VARIABLE
from .standin import BINARY_VARIABLE

MODULES = ("__init__.py", "connection.py", "real.py", "standin.py", "terminal.py")
OURS = "jupyter-tb-hpc-"  # is in the path of every stand-in
# Where a container cannot see it, the magic prints this path, and nothing else of ours.
MAGIC = "if_not_found_run_jupyter_tb-hpc_doctor/tensorboard"
ENTRIES = {
    MAGIC: "standin.main",
    "terminal/typed": "terminal.main",
    "bin/tensorboard": "terminal.main_on_path",
}
# Jupyter's Python may not run inside a kernel's container; then the kernel's own will.
SCRIPT = """#!/bin/sh
for python in {python} "/proc/$PPID/exe" python3; do
  case $(readlink "$python" 2>/dev/null) in *sh) continue;; esac
  if "$python" -I -S -c '' </dev/null >/dev/null 2>&1; then
    exec "$python" -I -S -B -c {program} "${{0%/*}}/.." "$@"
  fi
done
echo "No Python was found to ask Jupyter for a board. Open it from the launcher." >&2
exit 1
"""
PROGRAM = (
    "import sys; sys.path.insert(0, sys.argv.pop(1)); "
    "from tb_hpc_client import standin, terminal; {entry}()"
)


def client_files() -> dict[str, str]:
    files = {f"tb_hpc_client/{n}": Path(__file__).with_name(n).read_text("utf-8") for n in MODULES}
    for name, entry in ENTRIES.items():
        program = shlex.quote(PROGRAM.format(entry=entry))
        files[name] = SCRIPT.format(python=shlex.quote(sys.executable), program=program)
    return files


def write_files(folder: str, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        path.write_text(text, "utf-8", "surrogateescape")
        path.chmod(0o700)


def write_client(runtime: str) -> None:
    """Write the stand-ins into the runtime directory, which containers usually see."""
    write_files(runtime, {**client_files(), **shells.startup_files(runtime)})


def lasting_client() -> str | None:
    """Write the stand-ins into the data directory, and return their folder if they can run."""
    files = client_files()
    parent = os.path.join(jupyter_data_dir(), "tb-hpc")
    folder = os.path.join(parent, OURS + hashlib.sha256(ascii(files).encode()).hexdigest()[:12])
    if not os.path.isdir(folder):
        draft = ""
        try:
            os.makedirs(parent, mode=0o700, exist_ok=True)
            draft = tempfile.mkdtemp(prefix=".draft-", dir=parent)
            write_files(draft, files)
            os.rename(draft, folder)
        except OSError:
            shutil.rmtree(draft, ignore_errors=True)
    return folder if os.access(os.path.join(folder, MAGIC), os.X_OK) else None


def magic_variables(
    runtime: str, lasting: str | None, socket_path: str, base_url: str
) -> dict[str, str]:
    needed = {
        "TENSORBOARD_BINARY": os.path.join(runtime, MAGIC),
        "TENSORBOARD_PROXY_URL": f"{base_url}tensorboard/%PORT%/",
        SOCKET_VARIABLE: socket_path,
    }
    # These get through --cleanenv. Apptainer reads both, and complains unless they are equal.
    prefixes = ("APPTAINERENV_", "SINGULARITYENV_")
    variables = {prefix + name: value for prefix in prefixes for name, value in needed.items()}
    variables |= {**needed, "TENSORBOARD_BINARY": os.path.join(lasting or runtime, MAGIC)}
    displaced = os.environ.get("TENSORBOARD_BINARY")
    # A Jupyter started from another one's terminal inherits that one's stand-in.
    if displaced and OURS not in displaced:
        variables[BINARY_VARIABLE] = displaced
    return variables
