"""What the server and a worker say to each other over the worker's stdin and stdout.

The worker writes `GREETING` first, because login scripts and wrappers may have printed before
it. After that both sides send frames. A worker inside a Slurm job has no socket that the server
could reach, so its HTTP traffic travels in frames too, as numbered streams.
"""

from __future__ import annotations

import json
import struct
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

GREETING = b"\x00tb-hpc-worker\x00"
HEADER = struct.Struct("!BII")  # kind, stream, payload size
MAX_PAYLOAD = 32 * 2**20
# Reply bytes that one stream may have unacknowledged. This bounds the server's memory, and
# how long a small reply can queue behind a large one. With more, srun's connection stalls.
WINDOW = 64 * 1024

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
    MESSAGE = 1  # JSON: a `Launch` to the worker, status from it
    REQUEST = 2  # a whole HTTP request; opens the stream
    DATA = 3  # part of the reply
    CREDIT = 4  # the server has passed on this many bytes, in decimal
    CLOSE = 5  # the reply is whole, or nobody wants it any more


@dataclass(frozen=True)
class Launch:
    """What a worker is to serve. It arrives on stdin, so `ps` shows none of it."""

    logdirs: list[str]
    names: list[str]  # one for each directory; empty text leaves the choice to the worker
    args: list[str]
    allowed_roots: list[str]
    loader: str
    directory: str | None = None  # private, for the socket and scratch files; None in a job
    mirror: str | None = None
    memory_limit: int = 0


def frame(kind: Kind, stream: int, payload: bytes = b"") -> bytes:
    return HEADER.pack(kind, stream, len(payload)) + payload


def message(content: dict[str, Any]) -> bytes:
    return frame(Kind.MESSAGE, 0, json.dumps(content).encode())
