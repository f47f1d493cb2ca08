"""Stands in for modules that TensorBoard imports, and that are missing or of no use to a worker."""

from __future__ import annotations

import contextlib
import importlib.util
import sys
import types
from collections.abc import Iterator
from typing import Any, Callable

IMAGE_STARTS = {b"\x89PNG": "png", b"\xff\xd8": "jpeg", b"GIF8": "gif", b"BM": "bmp"}
TESTS: list[Callable[[bytes, object], str | None]] = []  # TensorBoard adds one for SVG


def image_type(_: object, data: bytes) -> str | None:
    """Does what `imghdr.what` did, for the formats that TensorBoard shows."""
    kinds = [kind for start, kind in IMAGE_STARTS.items() if data.startswith(start)]
    return kinds[0] if kinds else next(filter(None, (test(data, None) for test in TESTS)), None)


class Credentials(str):
    """What TensorBoard needs to define --grpc_creds_type, which no worker is ever given."""

    LOCAL = "local"

    @staticmethod
    def choices() -> None:
        return None


# Older TensorBoards import these, which newer Pythons and setuptools lack. They use pkg_resources
# only to find plugins and the Rust loader, and we ask for neither.
IF_MISSING: dict[str, dict[str, Any]] = {
    "pkg_resources": {},
    "imghdr": {"what": image_type, "tests": TESTS},
}
# These talk to the Rust loader. They would import gRPC, a sixth of an idle worker's memory.
UNUSED: dict[str, dict[str, Any]] = {
    "tensorboard.data.server_ingester": {},
    "tensorboard.util.grpc_util": {"ChannelCredsType": Credentials},
}


@contextlib.contextmanager
def dropped_modules() -> Iterator[None]:
    """Provide the stand-ins while TensorBoard is imported. Later imports go as usual."""
    missing = {name: IF_MISSING[name] for name in IF_MISSING if not importlib.util.find_spec(name)}
    stand_ins = missing | UNUSED
    for name, contents in stand_ins.items():
        sys.modules[name] = types.ModuleType(name)
        vars(sys.modules[name]).update(contents)
    yield
    for name in stand_ins:
        del sys.modules[name]
