"""The reader's answer for some bytes, and the plain answer to hold it against."""

import math

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.util.tensor_util import make_ndarray

from jupyter_tb_hpc.portable.events.export import Selection
from jupyter_tb_hpc.portable.events.logset import LogSet, Reading
from jupyter_tb_hpc.portable.events.series import Limits
from jupyter_tb_hpc.portable.events.summary import EventFile
from jupyter_tb_hpc.portable.events.values import SCALAR, Key
from jupyter_tb_hpc.portable.logtree.sources import LogSources
from jupyter_tb_hpc.portable.wire import Steps

ALL_STEPS = Steps()


def read_in_parts(path, parts, chunk_size):
    """Grow a file part by part, refreshing after each."""
    path.write_bytes(b"")
    file = EventFile(str(path), Limits(), chunk_size)
    for part in parts:
        with open(path, "ab") as growing:
            growing.write(part)
        file.refresh()
    return file


def kept(file):
    """All that a summary holds of each series, as plain values."""
    return {
        key: (*series[:-1], *(repr(column.astype("f8").tolist()) for column in series.points))
        for key, series in sorted(file.summary.series.items())
    }


def scalars_of(file):
    return {
        key.tag: list(zip(*(column.tolist() for column in list(series.points)[1:4]), strict=True))
        for key, series in sorted(file.summary.series.items())
        if series.info.is_scalar
    }


def plain_scalars(payloads):
    found = {}
    for event in map(Event.FromString, payloads):
        for value in event.summary.value if math.isfinite(event.wall_time) else []:
            if value.HasField("simple_value") or value.HasField("tensor"):
                is_simple = value.HasField("simple_value")
                number = value.simple_value if is_simple else make_ndarray(value.tensor).item()
                found.setdefault(value.tag, []).append((event.step, event.wall_time, float(number)))
    return dict(sorted(found.items()))


def loaded(*logdirs, **reading):
    logs = LogSet(LogSources(list(map(str, logdirs)), [], []), Reading(**reading))
    logs.refresh()
    return logs


def drawn(logs, run=".", tag="loss", steps=ALL_STEPS, at_most=4000):
    """The steps and values that a chart gets."""
    curve = logs.runs(with_superseded=True)[run].curves[Key(tag, "scalars", SCALAR)]
    points = curve.drawn(steps, at_most).points
    return list(zip(points.step.tolist(), points.value.tolist(), strict=True))


def exported(runs, steps=ALL_STEPS):
    return [
        (batch.run, batch.tags[tag], step, value)
        for batch in Selection.of(runs, [], [], steps).batches()
        for tag, step, value in zip(
            *(c.tolist() for c in (batch.tag, batch.step, batch.value)), strict=True
        )
    ]
