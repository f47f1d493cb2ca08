"""Points the magic, in every kernel that this server starts, at the stand-in."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from .connection import SOCKET_VARIABLE
from .standin import BINARY_VARIABLE

# Jupyter's Python may not run inside a kernel's container; then the kernel's own will.
SCRIPT = """#!/bin/sh
for python in {python} "/proc/$PPID/exe" python3; do
  if "$python" -I -S -c '' </dev/null >/dev/null 2>&1; then
    export {socket_variable}={socket}
    exec "$python" -I -S -c {program} "$@"
  fi
done
echo "No Python was found to ask Jupyter for a board. Open it from the launcher." >&2
exit 1
"""


def route_magic(runtime: str, socket_path: str, base_url: str) -> None:
    """The stand-in is copied to the runtime directory, which containers usually see."""
    package = Path(runtime, "tb_hpc_client")
    package.mkdir()
    for name in ("__init__.py", "connection.py", "standin.py"):
        shutil.copyfile(Path(__file__).with_name(name), package / name)
    program = (
        f"import sys; sys.path.insert(0, {runtime!a}); import tb_hpc_client.standin as s; s.main()"
    )
    binary = Path(runtime, "tensorboard")
    binary.write_text(
        SCRIPT.format(
            python=shlex.quote(sys.executable),
            program=shlex.quote(program),
            socket_variable=SOCKET_VARIABLE,
            socket=shlex.quote(socket_path),
        )
    )
    binary.chmod(0o700)
    displaced = os.environ.get("TENSORBOARD_BINARY")
    # A Jupyter started from another one's terminal inherits that one's stand-in.
    if displaced and not Path(displaced).parent.name.startswith("jupyter-tb-hpc-"):
        os.environ[BINARY_VARIABLE] = displaced
    os.environ["TENSORBOARD_BINARY"] = str(binary)
    os.environ["TENSORBOARD_PROXY_URL"] = f"{base_url}tensorboard/%PORT%/"
