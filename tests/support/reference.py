"""The reader's answer for some bytes, and the plain answer to hold it against."""

import math
import os
import sys

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.util.tensor_util import make_ndarray

from jupyter_tb_hpc.portable.events.run import Run
from jupyter_tb_hpc.portable.events.scalars import ScalarDecoder


def read_in_parts(path, parts, chunk_size, samples):
    """Grow a file part by part, refreshing after each. Returns the run."""
    path.write_bytes(b"")
    run = Run(ScalarDecoder(), samples, chunk_size)
    for part in parts:
        with open(path, "ab") as file:
            file.write(part)
        run = run.refreshed({str(path): os.stat(path)}, lambda _: None)
    return run


def scalars_of(run):
    found = {}
    for tag, series in run.contents.series.items():
        if series and series.scalar:
            rows = series.points(sys.maxsize)
            numbers = rows.view(np.float64)[:, 1:].tolist()
            found[tag] = [(s, *n) for s, n in zip(rows[:, 0].tolist(), numbers, strict=True)]
    return found


def plain_scalars(payloads):
    found = {}
    for event in map(Event.FromString, payloads):
        for value in event.summary.value if math.isfinite(event.wall_time) else []:
            if value.HasField("simple_value") or value.HasField("tensor"):
                is_simple = value.HasField("simple_value")
                number = value.simple_value if is_simple else make_ndarray(value.tensor).item()
                points = found.setdefault(value.tag, [])
                while points and points[-1][0] >= event.step:
                    points.pop()
                points.append((event.step, event.wall_time, number))
    return found
