"""What a file's name says about it."""

from __future__ import annotations

import enum
import re

# Files that sit beside event files, and are named after them.
COMPANION = re.compile(
    r".*(\.(meta|py|pyc|ipynb|sh|csv|json|txt|md|dvc|md5|sha256|lock|crc)|:Zone\.Identifier)",
    re.DOTALL | re.IGNORECASE,
)
PROJECTOR_CONFIG = "projector_config.pbtxt"
PROFILE_ENDINGS = (".xplane.pb", ".xplane.riegeli", ".trace.json.gz")


class Feature(enum.Enum):
    """Files that a plugin reads by itself."""

    CHECKPOINT = enum.auto()
    DEBUGGER = enum.auto()
    EMBEDDINGS = enum.auto()
    PROFILE = enum.auto()
    TORCH_TRACE = enum.auto()


def may_hold_events(name: str) -> bool:
    """Whether a file is worth a look inside. Its name ends in a host's, so any ending may do."""
    return "tfevents" in name and not name.startswith(".")  # rsync's partial copies are hidden


def is_event_file(name: str) -> bool:
    """Whether a file is an event file, as far as its name tells."""
    return may_hold_events(name) and not COMPANION.fullmatch(name)


def feature_of(name: str) -> Feature | None:
    if name == "checkpoint":
        return Feature.CHECKPOINT
    if name == PROJECTOR_CONFIG:
        return Feature.EMBEDDINGS
    if name.startswith("tfdbg_events"):
        return Feature.DEBUGGER
    if name.endswith((".pt.trace.json", ".pt.trace.json.gz")):
        return Feature.TORCH_TRACE
    return Feature.PROFILE if name.endswith(PROFILE_ENDINGS) else None
