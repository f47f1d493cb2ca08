"""Messages and frames between the server and a worker."""

import os
import typing

import pytest

from jupyter_tb_hpc.launch.process import WorkerProcess
from jupyter_tb_hpc.portable import wire

MESSAGES = [
    wire.Launch([os.fsdecode(b"/\xe9")], [""], ["--a"], [], "fast", wire.InJob("7", "/kept"), 5),
    wire.Launch(["/a"], [], [], ["/"], "fast", wire.Here("/run")),
    wire.Status("fast", ["careful"], wire.Progress(1, 2, 3), 4, False, 1.5, 6, 0.5),
    wire.Ready("abc"),
    wire.Ping(),
    wire.Failed("No."),
    wire.Usage(1, 2.5),
    wire.OverMemory(3),
    wire.CopyState("copying"),
    wire.ScriptCopies(["/kept"], "Some logs were not kept."),
]


@pytest.mark.parametrize("size", [1, 7, 10**6])
def test_every_message_arrives_after_a_banner_however_the_pipe_cuts_it(size):
    assert set(map(type, MESSAGES)) == set(typing.get_args(wire.Message))
    worker = WorkerProcess()
    received = []
    worker.on_message = received.append
    data = b"Welcome!\n" + wire.GREETING + b"".join(map(wire.framed, MESSAGES))
    for start in range(0, len(data), size):
        worker.pipe_data_received(1, data[start : start + size])
    assert received == MESSAGES and worker.output == "Welcome!\n"


def test_stray_output_among_the_frames_is_shown():
    worker = WorkerProcess()
    worker.pipe_data_received(1, wire.GREETING + b"module: not found\n")
    assert "module: not found" in worker.output and "something else wrote" in worker.output


@pytest.mark.anyio
async def test_interleaved_replies_stay_apart():
    worker = WorkerProcess()
    worker.launch(MESSAGES[0])
    first = await worker.request(b"1")
    second = await worker.request(b"2")
    frames = [(wire.Kind.DATA, 2, b"two"), (wire.Kind.DATA, 1, b"one"), (wire.Kind.CLOSE, 1)]
    worker.pipe_data_received(1, wire.GREETING + b"".join(wire.frame(*f) for f in frames))
    assert [await reply.read() for reply in (first, second, first)] == [b"one", b"two", b""]
