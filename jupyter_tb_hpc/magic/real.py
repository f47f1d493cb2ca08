"""What both stand-ins know of the real `tensorboard`, and of where they run."""

from __future__ import annotations

import os
import re
from typing import Any

CONTAINER_VARIABLES = (
    "APPTAINER_CONTAINER",
    "SINGULARITY_CONTAINER",
    "SHIFTER_IMAGE",
    "CH_RUNNING",
)
# Unlike `-m tensorboard.main`, this has the program call itself by its usual name.
RUN_TENSORBOARD = (
    "import sys; sys.argv[0] = 'tensorboard'; from tensorboard import main; main.run_main()"
)
PRINTS_AND_EXITS = re.compile(r"-h|--?(help\w*|inspect|version\w*|event_file)(=.*)?")


def container() -> str | None:
    """The container that we run in, if any. It tells the server whether we share its files."""
    return next(filter(None, map(os.environ.get, CONTAINER_VARIABLES)), None)


def mount_table() -> str:
    """This process's mounts as the kernel lists them. Empty where there is no /proc."""
    try:
        with open("/proc/self/mountinfo", "rb") as table:
            return os.fsdecode(table.read())
    except OSError:
        return ""


def prints_and_exits(arguments: list[str]) -> bool:
    """Whether the real program would only print. Abbreviated flags are left to the server."""
    return any(map(PRINTS_AND_EXITS.fullmatch, arguments))


def call_with(arguments: list[str]) -> dict[str, Any]:
    """What the server needs in order to read these arguments as the real program would."""
    named = re.findall(r"\$\{?(\w+)", " ".join(arguments))
    return {
        "arguments": arguments,
        "cwd": os.getcwd(),
        "variables": {name: os.environ[name] for name in named if name in os.environ},
        "container": container(),
        "mounts": mount_table(),
    }
