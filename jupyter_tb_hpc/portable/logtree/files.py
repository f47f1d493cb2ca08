"""What a file's name says about it."""

from __future__ import annotations

import enum
import re
from typing import NamedTuple

# Files that sit beside event files, and are named after them.
COMPANION = re.compile(
    r".*(\.(meta|py|pyc|ipynb|sh|csv|json|txt|md|dvc|md5|sha256|lock|crc)|:Zone\.Identifier)",
    re.DOTALL | re.IGNORECASE,
)
# PyTorch and TensorFlow write SECONDS.HOST.PID.N, tensorboardX SECONDS.HOST, and R SECONDS.v2.
# Julia writes SECONDS.HOST with a fraction, as 1798200000.25 or as 1.79820000025e9.
ORIGIN = re.compile(
    r"tfevents\.(\d\.\d+e\d+|\d+\.\d+(?=\.(?!v2$)\d*[^\d.])|\d+)"
    r"(?:\.(?!\d+(?:\.|$)|v2$)(.+?)(?:\.\d+\.\d.*|\.\d+)?(?:\.v2|\.profile-empty)?$)?"
)
WRITERS_PID = re.compile(r"\.(\d+)\.\d+(\.v2)?$")
EARLIEST_TIME = 1e8  # A smaller number only counts files.
# A node's clock may differ from the scheduler's by this many seconds.
CLOCK_SLACK = 90.0
# A job's number in a folder's name. Numbers of fewer than four digits usually count trials.
NUMBER_IN_PATH = re.compile(r"(?<![0-9A-Za-z.])[0-9]{4,}(?![0-9A-Za-z.])")
# An array's number and a task's index, as scripts put them into a folder's name.
TASK_IN_PATH = re.compile(r"(?<![0-9A-Za-z.])([0-9]+)[_/-]([0-9]+)(?![0-9A-Za-z.])")
PROJECTOR_CONFIG = "projector_config.pbtxt"
PROFILE_ENDINGS = (".xplane.pb", ".xplane.riegeli", ".trace.json.gz")


class Feature(enum.Enum):
    """Files that a plugin reads by itself."""

    CHECKPOINT = enum.auto()
    DEBUGGER = enum.auto()
    EMBEDDINGS = enum.auto()
    PROFILE = enum.auto()
    TORCH_TRACE = enum.auto()


class Origin(NamedTuple):
    """When and where an event file was made, as far as its name says."""

    seconds: float | None = None
    host: str | None = None

    @property
    def short_host(self) -> str | None:
        return self.host and self.host.partition(".")[0]


def origin_of(name: str) -> Origin:
    match = ORIGIN.search(name)
    if match is None:
        return Origin()
    seconds = float(match[1])
    return Origin(seconds if seconds >= EARLIEST_TIME else None, match[2])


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
