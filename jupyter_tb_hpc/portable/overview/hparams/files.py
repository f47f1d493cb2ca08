"""Hyperparameters from the config files that libraries write beside and above their logs."""

from __future__ import annotations

import json
import os
import re
import stat
from collections.abc import Mapping
from typing import Any, NamedTuple

from ...logtree.libraries import LARGEST_FILE, Library, SideFile
from ...logtree.sources import printable
from ..model import Hparams, Source
from .values import BadConfigError, flattened, plain, typed
from .yaml_data import YamlData

REFERENCE = re.compile(r"\$\{([\w.]+)\}")  # Hydra saves these as they were written
LAST_LINE_BYTES = 4096


class Located(NamedTuple):
    """A side file, and which library's it is."""

    path: str
    library: Library
    kind: SideFile


def read(file: Located) -> Source:
    """Never raises for what is in the file: a bad one gives a note. Raises `OSError`."""
    origin = printable(file.path)
    # A pipe would block a plain `open`.
    with open(os.open(file.path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as opened:
        status = os.fstat(opened.fileno())
        if not stat.S_ISREG(status.st_mode):
            return unread(file, "it is not an ordinary file")
        if file.kind is file.library.failure_file:
            tail = os.pread(
                opened.fileno(), LAST_LINE_BYTES, max(0, status.st_size - LAST_LINE_BYTES)
            )
            lines = tail.decode("utf-8", "replace").strip().splitlines()
            return Source(origin, {}, failure=lines[-1].strip()[:200] if lines else "")
        if status.st_size > LARGEST_FILE:
            return unread(file, f"it is over {LARGEST_FILE // 2**20} MB")
        text = opened.read(LARGEST_FILE)
    try:
        data, calls = parsed(file.path, text)
        stem = os.path.splitext(os.path.basename(file.path))[0]
        values = with_references(flattened(data, file.kind.prefix.format(stem)))
    except BadConfigError as error:
        return unread(file, str(error))
    note = (
        f"{origin} names the Python call {plain(calls[0])}, which was not run." if calls else None
    )
    return Source(origin, values, file.library, note)


def unread(file: Located, cause: str) -> Source:
    origin = printable(file.path)
    return Source(origin, {}, note=f"{origin} was not read: {cause}.")


def parsed(path: str, text: bytes) -> tuple[Any, list[str]]:
    """The data, and the Python calls that it names."""
    if path.endswith(".json"):
        try:
            return json.loads(text), []
        except (ValueError, RecursionError) as error:
            raise BadConfigError("it is damaged or half written") from error
    document = YamlData(text)
    data = document.data
    if isinstance(data, list):
        data = overrides_in(data) if path.endswith("overrides.yaml") or document.calls else data
    return data, document.calls


def overrides_in(items: list[Any]) -> dict[str, Any]:
    """Hydra's list of `key=value`. It alone names the choice from a group, as in `model=vit`."""
    pairs = (item.lstrip("+").partition("=") for item in items if isinstance(item, str))
    return {key: typed(value) for key, equals, value in pairs if equals and key[:1] != "~"}


def with_references(values: Hparams) -> Mapping[str, Any]:
    """Put in the values that `${key}` stands for, where that is a whole value."""

    def resolved(value: Any) -> Any:
        reference = REFERENCE.fullmatch(value) if isinstance(value, str) else None
        return values.get(reference[1], value) if reference else value

    return {key: resolved(resolved(value)) for key, value in values.items()}
