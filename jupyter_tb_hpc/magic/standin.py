"""What `%tensorboard` runs in place of `tensorboard`.

The magic waits for an info file, and frames TENSORBOARD_PROXY_URL with that file's port. We ask
Jupyter for a board and give its id as the port. We then stay for as long as the board runs,
because the magic offers `!kill <our pid>` as the way to stop it.
"""

from __future__ import annotations

import base64
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from typing import Any, NoReturn

from .connection import BOARDS, SOCKET_VARIABLE, ClientError, Connection

BINARY_VARIABLE = "JUPYTER_TB_HPC_BINARY"  # the TENSORBOARD_BINARY that we displaced
CONTAINER_VARIABLES = (
    "APPTAINER_CONTAINER",
    "SINGULARITY_CONTAINER",
    "SHIFTER_IMAGE",
    "CH_RUNNING",
)


def kernel_python() -> str | None:
    """Our parent's program as it was started. Its target would lose the virtual environment."""
    parent = os.getppid()
    try:
        with open(f"/proc/{parent}/cmdline", "rb") as file:
            program = os.fsdecode(file.read().split(b"\0")[0])
    except OSError:
        asked = subprocess.run(["ps", "-o", "comm=", "-p", str(parent)], capture_output=True)
        program = os.fsdecode(asked.stdout).strip()
    found = shutil.which(program) if os.path.basename(program).startswith("python") else None
    return os.path.abspath(found) if found else None


def container() -> str | None:
    """Tells containers apart, so that the server can see whether we share its files."""
    return next(filter(None, map(os.environ.get, CONTAINER_VARIABLES)), None)


def run_real_tensorboard(arguments: list[str], fallback_python: str) -> NoReturn:
    """For --help, --inspect and the like, whose output the magic shows."""
    python = kernel_python() or fallback_python
    if subprocess.run([python, "-c", "import tensorboard"], capture_output=True).returncode:
        python = fallback_python
    binary = os.environ.get(BINARY_VARIABLE)
    module = (
        "import sys; sys.argv[0] = 'tensorboard'; from tensorboard import main; main.run_main()"
    )
    command = [binary] if binary else [python, "-c", module]
    os.execvp(command[0], [*command, *arguments])


def captures() -> list[str]:
    """The temporary files in which the magic captures our output, and which it never removes."""
    found = []
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            found.append(os.readlink(f"/proc/self/fd/{descriptor}"))
    return [path for path in found if os.path.basename(path).startswith(".tensorboard-std")]


def write_info(board: dict[str, Any], arguments: list[str]) -> str:
    # The kernel chose its temporary directory once, and TMPDIR may have changed since.
    temporary = os.path.dirname(captures()[0]) if captures() else tempfile.gettempdir()
    folder = os.path.join(temporary, ".tensorboard-info")
    with contextlib.suppress(FileExistsError):
        os.mkdir(folder)
        os.chmod(folder, 0o777)  # as TensorBoard does, or it would fail for the next user
    key = {"working_directory": os.getcwd(), "arguments": arguments, "configure_kwargs": {}}
    key_text = json.dumps(key, sort_keys=True, separators=(",", ":"))
    info = {
        "version": "jupyter-tb-hpc",
        "start_time": int(time.time()),
        "pid": os.getpid(),
        "port": board["id"],
        "path_prefix": "",
        "logdir": ",".join(board["logdirs"]),
        "db": "",
        "cache_key": base64.b64encode(key_text.encode()).decode(),
    }
    # Mode 0600, so another user's magic with the same arguments passes it over.
    descriptor, path = tempfile.mkstemp(".info", f"pid-{os.getpid()}-", folder)
    with open(descriptor, "w") as file:
        json.dump(info, file)
    return path


def stand_in(arguments: list[str]) -> None:
    socket_path = os.environ.get(SOCKET_VARIABLE, "")
    named = re.findall(r"\$\{?(\w+)", " ".join(arguments))
    answer = Connection(socket_path).call(
        "POST",
        "/magic",
        {
            "arguments": arguments,
            "cwd": os.getcwd(),
            "variables": {name: os.environ[name] for name in named if name in os.environ},
            "python": kernel_python(),
            "binary": os.environ.get(BINARY_VARIABLE),
            "container": container(),
        },
    )
    if "board" not in answer:
        run_real_tensorboard(arguments, answer["python"])
    board = answer["board"]
    if board["state"] == "failed":
        raise ClientError(board["error"])

    def stop_board(*_: object) -> None:
        Connection(socket_path).call("POST", f"{BOARDS}/{board['id']}/stop")

    signal.signal(signal.SIGTERM, stop_board)
    info = write_info(board, arguments)
    os.chdir("/")
    try:
        with contextlib.suppress(ClientError):
            Connection(socket_path, None).call("POST", f"/magic/{board['id']}/hold", {"info": info})
    finally:
        for path in [info, *captures()]:
            with contextlib.suppress(OSError):
                os.unlink(path)


def main() -> None:
    # Leave the kernel's process group, which an interrupt or a restart signals as a whole.
    with contextlib.suppress(OSError):
        os.setsid()
    try:
        stand_in(sys.argv[1:])
    except (ClientError, OSError) as error:
        sys.exit(str(error))
