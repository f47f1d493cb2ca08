"""Turns the arguments of `%tensorboard` into a request for a board."""

import re
from typing import Any

from ..errors import RefusedError
from ..flags import ONE_OFF, parse_flags, spelled
from ..portable.logtree.sources import is_url

DEFAULT_PORT = 6006


def without_serve(arguments: list[str]) -> list[str]:
    """Drop `serve`, which is TensorBoard's default command."""
    return arguments[1:] if arguments[:1] == ["serve"] else arguments


def request_from(arguments: list[str], cwd: str) -> dict[str, Any] | None:
    """The API request, or None if this call is for the real `tensorboard` to print and exit."""
    arguments = without_serve(arguments)
    if arguments and not arguments[0].startswith("-"):
        raise RefusedError(f"{arguments[0]!r} is not a flag. Did you mean --logdir {arguments[0]}?")
    flags = parse_flags(arguments)
    if flags.keys() & ONE_OFF:
        return None
    logdir = flags.pop("logdir", None)
    spec = flags.pop("logdir_spec", None)
    if logdir and spec:
        raise RefusedError("Give either --logdir or --logdir_spec, not both.")
    if not logdir and not spec:
        raise RefusedError("No log directory was given. Add, say, --logdir logs.")
    sources = [named(part) for part in spec.split(",") if part] if spec else [("", str(logdir))]
    return {
        "logdirs": [path for _, path in sources],
        "names": [name for name, _ in sources],
        "args": spelled(flags),
        "cwd": cwd,
    }


def port_in(arguments: list[str]) -> int:
    """The port that stock TensorBoard would try first."""
    port = parse_flags(without_serve(arguments)).get("port") or ""
    return int(port) if re.fullmatch("[1-9][0-9]{0,4}", port) else DEFAULT_PORT


def named(part: str) -> tuple[str, str]:
    """One entry of --logdir_spec: `name:path`, or a path alone."""
    name, colon, path = part.partition(":")
    return (name, path) if colon and not is_url(part) and not part.startswith("/") else ("", part)
