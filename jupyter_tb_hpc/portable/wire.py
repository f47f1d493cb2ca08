"""What the server and a worker say to each other over the worker's stdin and stdout.

The worker writes `GREETING` first, because login scripts and wrappers may have printed before
it. After that both sides send frames. A worker inside a job has no socket that the server
could reach, so its HTTP traffic travels in frames too, as numbered streams.
"""

from __future__ import annotations

import json
import struct
from dataclasses import dataclass, field, fields, is_dataclass
from enum import IntEnum
from typing import Any, NamedTuple, Union

GREETING = b"\x00tb-hpc-worker\x00"
HEADER = struct.Struct("!BII")  # kind, stream, payload size
MAX_PAYLOAD = 32 * 2**20
# One stream may have this many reply bytes unacknowledged. That bounds the server's memory, and how
# long a small reply queues behind a large one. With more, the scheduler's connection stalls.
WINDOW = 64 * 1024
STUCK_AFTER = 3.0  # Work counts as stuck after this many seconds with no progress at all.

USUAL_INDEX_SIZE = 256 * 2**20  # bytes of saved summaries

STEP_VARIABLE = "TB_HPC_STEP"  # set for what we run inside a job, to tell it from the job's own

# A reply of unknown length has this header, and ends in this mark. Otherwise a worker that died
# midway could not be told from one that had finished.
STREAM_HEADER = "X-Tb-Hpc-Stream"
END_OF_STREAM = b"\x00tb-hpc-end\x00"

RUNS_ROUTES = "/_hpc/runs/"
# Only the server may use this route, and it shows that by a header that it never passes on.
JOBS_ROUTE = f"{RUNS_ROUTES}jobs"
SERVER_HEADER = "X-Tb-Hpc-Server"

# Hide GPUs, and keep numerical libraries from starting a thread for each core of a login node.
FRUGAL_ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "",
    "HIP_VISIBLE_DEVICES": "",
    "ROCR_VISIBLE_DEVICES": "",
    "MKL_NUM_THREADS": "1",
    "NUMEXPR_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    "TF_NUM_INTRAOP_THREADS": "1",
}


class Kind(IntEnum):
    MESSAGE = 1  # a `Message`, as JSON
    REQUEST = 2  # a whole HTTP request; opens the stream
    DATA = 3  # part of the reply
    CREDIT = 4  # the server has passed on this many bytes, in decimal
    CLOSE = 5  # the reply is whole, or nobody wants it any more


class Steps(NamedTuple):
    """A range of steps, with both its ends."""

    start: int = -(2**63)
    stop: int = 2**63 - 1

    def covers(self, lowest: int, highest: int) -> bool:
        """Whether every step from `lowest` to `highest` is in the range."""
        return self.start <= lowest and highest <= self.stop

    def meets(self, lowest: int, highest: int) -> bool:
        """Whether any step from `lowest` to `highest` is in the range."""
        return max(self.start, lowest) <= min(self.stop, highest)

    def intersection(self, other: Steps) -> Steps:
        return Steps(max(self.start, other.start), min(self.stop, other.stop))


@dataclass(frozen=True)
class Here:
    """The worker runs on Jupyter's node, and serves HTTP on a socket."""

    directory: str  # private, for the socket and scratch files

    @property
    def socket(self) -> str:
        return f"{self.directory}/socket"


@dataclass(frozen=True)
class InJob:
    """The worker is a step of a job. It serves HTTP in frames, and measures itself."""

    number: str
    copy: str | None = None  # the folder in which it keeps the logs
    attempt: str = ""  # tells this start of the job from others


@dataclass(frozen=True)
class Launch:
    """What a worker is to serve. It arrives on stdin, so `ps` shows none of it."""

    logdirs: list[str]
    names: list[str]  # one for each directory; empty text leaves the choice to the worker
    args: list[str]
    allowed_roots: list[str]
    loader: str
    place: Here | InJob
    memory_limit: int = 0
    read_threads: int = 1
    index_directory: str = ""
    index_size: int = 0


@dataclass(frozen=True)
class Progress:
    entries: int = 0  # files and folders looked at
    bytes: int = 0  # to read; 0 until known
    bytes_read: int = 0


@dataclass(frozen=True)
class Status:
    """What a worker has read. None stands for what its loader does not know."""

    loader: str | None = None
    warnings: list[str] = field(default_factory=list)
    progress: Progress | None = None  # None between refreshes
    runs: int | None = None
    empty: bool = False
    last_write: float | None = None
    revision: int | None = None  # changes whenever the data does
    unchanged_for: float = 0
    superseded: int | None = None  # scalar points that resumed jobs replaced
    superseded_others: int | None = None  # the same for images, histograms and the like
    attempts: int | None = None  # earlier attempts in the same folders
    writers: int | None = None  # other processes that logged the same tags at the same time
    unanswered: str | None = None  # a path that hangs
    thinned_above: int | None = None  # a chart's limit of points a curve, if any curve has more
    copy_state: str | None = None  # if the logs are in copies, the state of the least complete
    copy_state_as_of: float | None = None
    is_range_empty: bool = False  # if a page asks: there are logs, but none in its range of steps


@dataclass(frozen=True)
class Ready:
    """The worker now answers requests."""

    script_id: str = ""  # equal for workers whose TensorBoards have the same script


@dataclass(frozen=True)
class Ping:
    """A worker sends each one back, whatever else it is waiting for."""


@dataclass(frozen=True)
class Failed:
    cause: str  # for the user, with a remedy


@dataclass(frozen=True)
class Usage:
    memory_bytes: int
    cpu_seconds: float


@dataclass(frozen=True)
class OverMemory:
    """A worker sends this just before it ends itself for using too much memory."""

    memory_bytes: int


@dataclass(frozen=True)
class CopyState:
    """How a copy of logs stands."""

    state: str  # copying, paused, complete or incomplete
    warning: str | None = None


@dataclass(frozen=True)
class ScriptCopies:
    """Where `keep`, in the script of the worker's job, copies the board's logs."""

    folders: list[str]
    gap: str | None = None  # a warning, if it copies only some of them


Message = Union[Launch, Status, Ready, Ping, Failed, Usage, OverMemory, CopyState, ScriptCopies]
RECORDS = {name: kind for name, kind in dict(globals()).items() if is_dataclass(kind)}


def encode(message: Message) -> bytes:
    """The message as JSON. It has no version, since both ends come from one installation."""

    def tagged(record: Any) -> dict[str, Any]:
        content = {entry.name: getattr(record, entry.name) for entry in fields(record)}
        return {"record": type(record).__name__, **content}

    return json.dumps(message, default=tagged).encode()


def decode(payload: bytes) -> Message:
    def untagged(content: dict[str, Any]) -> Any:
        kind: Any = RECORDS[content.pop("record")]
        return kind(**content)

    message: Message = json.loads(payload, object_hook=untagged)
    return message


def frame(kind: Kind, stream: int, payload: bytes = b"") -> bytes:
    return HEADER.pack(kind, stream, len(payload)) + payload


def framed(message: Message) -> bytes:
    """The whole frame that carries a message."""
    return frame(Kind.MESSAGE, 0, encode(message))


class Frame(NamedTuple):
    kind: int
    stream: int
    payload: bytes


class FramingError(Exception):
    """Something that is not a worker wrote among its frames."""


def take_frame(unparsed: bytearray) -> Frame | None:
    """Remove a worker's next frame from the front of `unparsed`, if all of it has arrived."""
    if len(unparsed) < HEADER.size:
        return None
    kind, stream, size = HEADER.unpack_from(unparsed)
    if kind not in (Kind.MESSAGE, Kind.DATA, Kind.CLOSE) or size > MAX_PAYLOAD:
        raise FramingError
    end = HEADER.size + size
    if len(unparsed) < end:
        return None
    payload = bytes(unparsed[HEADER.size : end])
    del unparsed[:end]
    return Frame(kind, stream, payload)
