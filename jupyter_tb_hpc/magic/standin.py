"""What `%tensorboard` runs in place of `tensorboard`.

The magic waits for an info file, and frames TENSORBOARD_PROXY_URL with that file's port. We ask
Jupyter for a board and give its id as the port. We then stay for as long as the board runs,
because the magic offers `!kill <our pid>` as the way to stop it.

The magic trusts stale info files, so we and the server each remove the file when the other goes.
It also reuses a file without asking us, so once our port has gone to another board, we make the
file unfit for that.
"""

from __future__ import annotations

import base64
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any, NoReturn

from .connection import SOCKET_VARIABLE, ClientError, Connection, UnreachableError
from .real import RUN_TENSORBOARD, call_with, prints_and_exits

BINARY_VARIABLE = "JUPYTER_TB_HPC_BINARY"  # the TENSORBOARD_BINARY that we displaced
SOCKET_WAIT = 3.0  # a server whose socket was deleted has a new one by then


def kernel_python() -> str | None:
    """Our parent's program as it was started. Its target would lose the virtual environment."""
    parent = os.getppid()
    try:
        with open(f"/proc/{parent}/cmdline", "rb") as file:
            program = os.fsdecode(file.read().split(b"\0")[0])
    except OSError:
        asked = subprocess.run(["ps", "-o", "comm=", "-p", str(parent)], capture_output=True)
        program = os.fsdecode(asked.stdout).strip()
    path = shutil.which(program) if os.path.basename(program).startswith("python") else None
    return os.path.abspath(path) if path else None


def run_real_tensorboard(arguments: list[str], fallback_python: str) -> NoReturn:
    """Become the real program, for --help, --inspect and the like, whose output the magic shows."""
    python = kernel_python() or fallback_python
    if subprocess.run([python, "-c", "import tensorboard"], capture_output=True).returncode:
        python = fallback_python
    binary = os.environ.get(BINARY_VARIABLE)
    command = [binary] if binary else [python, "-c", RUN_TENSORBOARD]
    os.execvp(command[0], [*command, *arguments])


def captures() -> list[str]:
    """The temporary files in which the magic captures our output, and which it never removes."""
    targets = []
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            targets.append(os.readlink(f"/proc/self/fd/{descriptor}"))
    return [path for path in targets if os.path.basename(path).startswith(".tensorboard-std")]


@contextlib.contextmanager
def info_file(port: int, logdir: str, arguments: list[str] | None) -> Iterator[str]:
    """Hold an info file, which the magic reuses for the same `arguments`; with None, never."""
    # The kernel chose its temporary directory once, and TMPDIR may have changed since.
    temporary = os.path.dirname(captures()[0]) if captures() else tempfile.gettempdir()
    folder = os.path.join(temporary, ".tensorboard-info")
    with contextlib.suppress(FileExistsError):
        os.mkdir(folder)
        os.chmod(folder, 0o777)  # as TensorBoard does, or it would fail for the next user
    key: dict[str, Any] = {
        "working_directory": os.getcwd(),
        "arguments": arguments,
        "configure_kwargs": {},
    }
    key_text = json.dumps(key, sort_keys=True, separators=(",", ":"))
    info = {
        "version": "jupyter-tb-hpc",
        "start_time": int(time.time()),
        "pid": os.getpid(),
        "port": port,
        "path_prefix": "",
        "logdir": logdir,
        "db": "",
        "cache_key": base64.b64encode(key_text.encode()).decode(),
    }
    # Mode 0600, so another user's magic with the same arguments passes it over.
    descriptor, path = tempfile.mkstemp(".info", f"pid-{os.getpid()}-", folder)
    with open(descriptor, "w") as file:
        json.dump(info, file)
    try:
        yield path
    finally:
        with contextlib.suppress(OSError):
            os.unlink(path)


def ask(socket_path: str, arguments: list[str]) -> Any:
    call = {**call_with(arguments), "python": kernel_python()}
    deadline = time.monotonic() + SOCKET_WAIT
    while not os.path.exists(socket_path) and time.monotonic() < deadline:
        time.sleep(0.1)
    call["binary"] = os.environ.get(BINARY_VARIABLE)
    return Connection(socket_path).call("POST", "/magic", call)


def stand_in(socket_path: str, arguments: list[str]) -> None:
    """Get a board, show it to the magic, and stay until it stops."""
    answer = ask(socket_path, arguments)
    if "board" not in answer:
        run_real_tensorboard(arguments, answer["python"])
    board = answer["board"]
    if board["state"] == "failed":
        raise ClientError(board["error"])
    route = f"/magic/{board['id']}"
    logdir = ",".join(board["logdirs"])
    signal.signal(signal.SIGTERM, lambda *_: stop_board(socket_path, route))
    # Once the port leads to another board, the cell must ask again, and so win the port back.
    for port in (answer["port"], None):
        try:
            with info_file(board["id"], logdir, arguments if port else None) as info:
                os.chdir("/")
                body = {"info": info, "port": port}
                if not Connection(socket_path, None).call("POST", f"{route}/hold", body)["goes_on"]:
                    break
        except ClientError:
            break
        except OSError as error:
            raise ClientError(
                f"The board is at {answer['link']} . The magic cannot show it here, since it "
                f"cannot write {error.filename}: {error.strerror}. Have that folder's owner remove "
                "it, or start Jupyter with another TMPDIR."
            ) from error
    for path in captures():
        with contextlib.suppress(OSError):
            os.unlink(path)


def stop_board(socket_path: str, route: str) -> None:
    with contextlib.suppress(ClientError):
        Connection(socket_path).call("POST", f"{route}/kill")


def logdir_in(arguments: list[str]) -> str:
    """The log directory for a message, or "them" if the arguments name none."""
    words = [part for argument in arguments for part in argument.split("=", 1)]
    given = words[words.index("--logdir") + 1 :] if "--logdir" in words else []
    if not given:
        return "them"
    return given[0] if "://" in given[0] else os.path.abspath(os.path.expanduser(given[0]))


def do_without_jupyter(arguments: list[str]) -> NoReturn:
    """Say that there is no board, as in a batch job.

    `notebook.display()` would raise if no TensorBoard were listed, so a child keeps an info file
    for as long as the kernel lives.
    """
    if prints_and_exits(arguments):
        run_real_tensorboard(arguments, sys.executable)
    kernel = os.getppid()
    logdir = logdir_in(arguments)
    with contextlib.suppress(OSError):
        if not os.fork():
            signal.signal(signal.SIGTERM, lambda *_: sys.exit())
            with contextlib.suppress(OSError), info_file(6006, logdir, None):
                os.chdir("/")
                while True:
                    os.kill(kernel, 0)
                    time.sleep(1)
            sys.exit()
    sys.exit(
        "Jupyter cannot be reached from here, so no TensorBoard was started. To see the logs, "
        f"open {logdir} with the TensorBoard tile in JupyterLab."
    )


def main() -> None:
    # Leave the kernel's process group, which an interrupt or a restart signals as a whole.
    with contextlib.suppress(OSError):
        os.setsid()
    try:
        stand_in(os.environ.get(SOCKET_VARIABLE, ""), sys.argv[1:])
    except UnreachableError:
        do_without_jupyter(sys.argv[1:])
    except (ClientError, OSError) as error:
        sys.exit(str(error))
