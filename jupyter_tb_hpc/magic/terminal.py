"""What a typed `tensorboard` runs in a terminal that Jupyter started."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
import signal
import sys
from typing import NoReturn

from .connection import BOARDS, SOCKET_VARIABLE, ClientError, Connection, directory_prefix
from .real import RUN_TENSORBOARD, call_with, prints_and_exits
from .standin import stop_board

# What a module sets so that its Python finds its packages.
PYTHON_VARIABLES = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE")


def made_absolute(paths: str) -> str:
    """Make a list of paths absolute, or Jupyter would read them from its own directory."""
    entries = paths.split(os.pathsep)
    return os.pathsep.join(p if not p or os.path.isabs(p) else os.path.abspath(p) for p in entries)


def real_program() -> str | None:
    folders = [folder for folder in os.get_exec_path() if directory_prefix() not in folder]
    return shutil.which("tensorboard", path=made_absolute(os.pathsep.join(folders)))


def real_command() -> list[str]:
    """The `tensorboard` on PATH, or else that of our own Python, which is Jupyter's."""
    program = real_program()
    return [program] if program else [sys.executable, "-m", "tensorboard.main"]


def run_real_program() -> NoReturn:
    if program := real_program():
        os.execv(program, [program, *sys.argv[1:]])
    os.execv(sys.executable, [sys.executable, "-c", RUN_TENSORBOARD, *sys.argv[1:]])


def program_behind(binary: str | None) -> dict[str, str | None]:
    """Name the program for the server, or its Python if only this shell's PATH can find that."""
    with contextlib.suppress(OSError), open(binary or "", errors="replace") as script:
        if shebang := re.match(r"#!\s*\S*/env\s+(python\S*)", script.readline(200)):
            return {"binary": None, "python": made_absolute(shutil.which(shebang[1]) or "")}
    return {"binary": binary}


def end_with(socket_path: str, board_id: int) -> NoReturn:
    stop_board(socket_path, f"/magic/{board_id}")
    sys.exit(128 + signal.SIGTERM)


def show_board(by_hand: str) -> None:
    if prints_and_exits(sys.argv[1:]):
        run_real_program()
    socket_path = os.environ.get(SOCKET_VARIABLE, "")
    call = {
        **call_with(sys.argv[1:]),
        **program_behind(real_program()),
        "python_variables": {
            name: made_absolute(os.environ.get(name, "")) for name in PYTHON_VARIABLES
        },
        "is_typed": True,
    }
    answer = Connection(socket_path).call("POST", "/magic", call)
    if "board" not in answer:
        run_real_program()
    board = answer["board"]
    if board["state"] == "failed":
        raise ClientError(board["error"])
    if not answer["was_active"]:  # `kill %1` is the Ctrl-C of a command in the background
        signal.signal(signal.SIGTERM, lambda *_: end_with(socket_path, board["id"]))
    try:
        Connection(socket_path).call("POST", f"/show/{board['id']}", {"session": os.getsid(0)})
        for warning in board["warnings"]:
            print(warning, file=sys.stderr)
        print(
            "Other users could read a TensorBoard's port, so this is a private board instead "
            f"(`{by_hand}` runs the real one).\n{answer['link']} (Press CTRL+C to quit)",
            flush=True,
        )
        ended = Connection(socket_path, None).call("POST", f"/terminal/{board['id']}/hold")
    except KeyboardInterrupt:
        if answer["was_active"]:
            print("\nThe board was open before, so it stays open.")
        else:
            Connection(socket_path).call("POST", f"{BOARDS}/{board['id']}/stop")
        return
    if ended["error"]:
        raise ClientError(ended["error"])
    print("The board was stopped.")


def main(has_command_builtin: bool = True) -> None:
    """Open a board for a typed command. `by_hand` is what to type for the real program."""
    by_hand = shlex.join(real_command())
    if has_command_builtin and real_program():
        by_hand = "command tensorboard"
    try:
        show_board(by_hand)
    except (ClientError, OSError) as error:
        sys.exit(
            f"tensorboard: {error} (`{by_hand}` runs the real one, but its port is open to other "
            "users, who can then read your logs.)"
        )
    except KeyboardInterrupt:
        sys.exit(130)


def main_on_path() -> None:
    """Run from a folder on PATH, where scripts find us too. They get the real program.

    Only an interactive shell gives a command a process group of its own.
    """
    is_typed = False
    with contextlib.suppress(OSError), open("/dev/tty"):
        is_typed = os.getpgrp() == os.getpid() and os.getsid(0) == os.getppid()
    if not is_typed:
        run_real_program()
    main(has_command_builtin=False)
