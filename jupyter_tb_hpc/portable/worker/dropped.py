"""Stands in for modules that older TensorBoards import, and newer Pythons and setuptools lack."""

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


# TensorBoard uses pkg_resources only to find plugins and its Rust loader, and we ask for neither.
STAND_INS: dict[str, dict[str, Any]] = {
    "pkg_resources": {},
    "imghdr": {"what": image_type, "tests": TESTS},
}


@contextlib.contextmanager
def dropped_modules() -> Iterator[None]:
    """Provide the missing modules while TensorBoard is imported. Later imports fail as usual."""
    missing = [name for name in STAND_INS if importlib.util.find_spec(name) is None]
    for name in missing:
        sys.modules[name] = types.ModuleType(name)
        vars(sys.modules[name]).update(STAND_INS[name])
    yield
    for name in missing:
        del sys.modules[name]
