"""Tells a worker how the user's jobs ran, just before somebody looks at its Runs."""

import json
import weakref

from ..launch.process import WorkerProcess
from ..portable import wire
from ..portable.jobs import JobHistory
from ..schedulers.history import JobMemory
from . import upstream

# For how many seconds the page, and a program, wait for a scheduler that is slow.
PAGE_PATIENCE = 0.25
API_PATIENCE = 3.0

_told: weakref.WeakKeyDictionary[WorkerProcess, JobHistory] = weakref.WeakKeyDictionary()


async def tell_of_jobs(worker: WorkerProcess, memory: JobMemory, patience: float) -> None:
    history = await memory.current(patience)
    if _told.get(worker) is not history:
        headers = [(wire.SERVER_HEADER, "1")]
        body = json.dumps(history).encode()
        await upstream.answer_to(
            worker, upstream.encode_request("POST", wire.JOBS_ROUTE, headers, body)
        )
        _told[worker] = history
