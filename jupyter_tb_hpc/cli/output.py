"""Where a command's output goes."""

import contextlib
import os
import secrets
import shutil
import signal
import sys
from collections.abc import Iterator
from typing import BinaryIO

from ..errors import RefusedError
from ..portable.logtree.files import is_event_file


@contextlib.contextmanager
def whole_file(path: str | None) -> Iterator[BinaryIO]:
    """A file that gets its name only once it is whole; with None, standard output."""
    try:
        if path is None:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device
            with open(path, "wb") as file:
                yield file
        else:
            yield from drafted(os.path.realpath(path))
    except OSError as error:
        raise RefusedError(
            f"Cannot write {path or 'the output'}: {error.strerror or error}. Check its folder and "
            "your quota, or choose another file."
        ) from error


def drafted(path: str) -> Iterator[BinaryIO]:
    """Yield a hidden file beside `path`, and rename it to that once it is written."""
    folder, name = os.path.split(path)
    if is_event_file(name):
        raise RefusedError(f"{path} is named like an event file. Choose another name.")
    draft = os.path.join(folder, f".{name[:100]}.{secrets.token_hex(4)}.part")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # so that the draft goes then too
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        with open(draft, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(draft)
