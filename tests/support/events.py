"""Writes event files. Small ones go through TensorBoard's own record writer."""

import functools
import io
import struct
import zlib

import numpy as np
from tensorboard.compat.proto import types_pb2
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.pr_curve import metadata as pr_metadata
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboard.util.tensor_util import make_tensor_proto

from jupyter_tb_hpc.portable.events.scan.records import CRC_TABLE

FORMS = ("pytorch", "keras", "float_val")
START = 1_700_000_000.0


def record(event):
    payload = event if isinstance(event, bytes) else event.SerializeToString()
    return _remembered(payload) if len(payload) < 200 else _framed(payload)


def _framed(payload):
    out = io.BytesIO()
    RecordWriter(out).write(payload)
    return out.getvalue()


# The writer's checksum is slow, and tests write the same few points again and again.
_remembered = functools.lru_cache(2**15)(_framed)


def scalar(tag, step, value, form="pytorch", wall_time=START):
    event = Event(wall_time=wall_time, step=step)
    entry = event.summary.value.add(tag=tag)
    if form == "pytorch":
        entry.simple_value = value
        return event
    entry.metadata.plugin_data.plugin_name = "scalars"
    entry.tensor.dtype = types_pb2.DT_FLOAT
    if form == "keras":
        entry.tensor.tensor_shape.SetInParent()
        entry.tensor.tensor_content = struct.pack("<f", value)
    else:
        entry.tensor.float_val.append(value)
    return event


def curve(steps, tag="loss", value=float, wall_time=START):
    return b"".join(record(scalar(tag, step, value(step), wall_time=wall_time)) for step in steps)


def opening(wall_time, purge_step=None):
    """How a writer begins a file."""
    events = [Event(wall_time=wall_time, file_version="brain.Event:2")]
    if purge_step is not None:
        start = SessionLog(status=SessionLog.START)
        events.append(Event(wall_time=wall_time, step=purge_step, session_log=start))
    return b"".join(map(record, events))


def hyperparameters(values, wall_time=START):
    return record(Event(wall_time=wall_time, summary=hparams_pb(values, start_time_secs=wall_time)))


def append(folder, data, name="events.out.tfevents.1"):
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / name, "ab") as file:
        file.write(data)
    return folder / name


def write_run(folder, steps=range(20), tag="loss"):
    append(folder, curve(steps, tag, lambda step: 1 / (1 + abs(step))))
    return folder


def write_more_than_buffers_hold(folder):
    """A run that gives 28 MB of CSV. Its long name does so with few points. Returns that name."""
    name = "a" * 200
    append(folder / name, many_scalars(np.arange(120_000), {"loss": np.arange(120_000)}))
    return name


def png(side, seed=0):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    rows = np.random.default_rng(seed).integers(0, 256, (side, side * 3 + 1), np.uint8)
    rows[:, 0] = 0
    header = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    parts = [(b"IHDR", header), (b"IDAT", zlib.compress(rows.tobytes(), 0)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*part) for part in parts)


def image(tag, step, data, side=8):
    event = Event(wall_time=START + step, step=step)
    picture = event.summary.value.add(tag=tag).image
    picture.width = picture.height = side
    picture.encoded_image_string = data
    return event


def histogram(tag, step, buckets=30):
    event = Event(wall_time=START + step, step=step)
    counts, edges = np.histogram(np.random.default_rng(step).normal(size=1000), buckets)
    entry = event.summary.value.add(tag=tag).histo
    entry.min, entry.max, entry.num = edges[0], edges[-1], 1000
    entry.bucket_limit.extend(edges[1:])
    entry.bucket.extend(counts)
    return event


def pr_curve(tag, step):
    event = Event(wall_time=START + step, step=step)
    metadata = pr_metadata.create_summary_metadata(tag, "", num_thresholds=3)
    tensor = make_tensor_proto(np.ones((6, 3), np.float32))
    event.summary.value.add(tag=tag, metadata=metadata, tensor=tensor)
    return event


def unchecked_record(event):
    """For huge payloads, whose checksum would take minutes and which no loader checks."""
    payload = event.SerializeToString()
    length = struct.pack("<Q", len(payload))
    return length + record(length)[-4:] + payload + b"\x01\x01\x01\x01"


def many_scalars(steps, values_by_tag, form="pytorch", start=START):
    """The records of all tags at each step in turn, built as arrays. Steps must ascend."""
    steps, blocks = np.asarray(steps), []
    sizes = np.searchsorted([1, *(128**n for n in range(1, 8))], steps, side="right")
    for size in np.unique(sizes):
        chosen = sizes == size
        columns = [
            _records(tag, steps[chosen], np.asarray(values, "<f4")[chosen], int(size), form, start)
            for tag, values in values_by_tag.items()
        ]
        blocks.append(np.hstack(columns).tobytes())
    return b"".join(blocks)


def _records(tag, steps, values, step_size, form, start):
    marker = b"\x11\x22\x33\x44"
    model = record(scalar(tag, int(steps[0]), struct.unpack("<f", marker)[0], form))
    rows = np.tile(np.frombuffer(model, np.uint8), (len(steps), 1))
    rows[:, 13:21] = (start + steps * 0.5).astype("<f8").view(np.uint8).reshape(-1, 8)
    for index in range(step_size):
        rows[:, 22 + index] = (steps >> 7 * index) & 127 | (128 if index < step_size - 1 else 0)
    at = model.rindex(marker)
    rows[:, at : at + 4] = values.view(np.uint8).reshape(-1, 4)
    crc = np.concatenate(
        [_checksums(rows[first : first + 8192, 12:-4]) for first in range(0, len(rows), 8192)]
    )
    masked = ((~crc >> 15) | (~crc << 17)) + np.uint32(0xA282EAD8)
    rows[:, -4:] = masked.astype("<u4").view(np.uint8).reshape(-1, 4)
    return rows


def _checksums(payloads):
    """Quickest for as many as fit into the CPU's cache."""
    table, crc = np.array(CRC_TABLE, np.uint32), np.full(len(payloads), 0xFFFFFFFF, np.uint32)
    for column in payloads.T:
        crc = table.take(crc.astype(np.uint8) ^ column) ^ (crc >> 8)
    return crc
