"""A real manager, supervisor and store, over workers that are not processes."""

import asyncio
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from jupyter_tb_hpc.boards import following, supervisor, upkeep
from jupyter_tb_hpc.boards.manager import BoardManager
from jupyter_tb_hpc.boards.requests import Request
from jupyter_tb_hpc.boards.spec import Spec
from jupyter_tb_hpc.boards.store import RecordStore
from jupyter_tb_hpc.launch.process import WorkerProcess
from jupyter_tb_hpc.logdirs.resolve import RootPolicy
from jupyter_tb_hpc.options import Options
from jupyter_tb_hpc.portable import wire
from jupyter_tb_hpc.schedulers.queue import JobQueue

from ..support.scheduler import InProcessScheduler


@pytest.fixture
def anyio_backend():
    return "asyncio"


class IdleWorker(WorkerProcess):
    """Is ready once launched, and lives until it is stopped."""

    def launch(self, launch):
        super().launch(launch)
        self.launched = launch
        if isinstance(launch.place, wire.Here):
            Path(launch.place.socket).touch()
        self.on_message(wire.Ready())

    def measure(self):
        pass

    async def stop(self, grace=0):
        await asyncio.sleep(0.005)  # a real one may be finishing its copy
        self.ended.set()


class Server:
    def __init__(self, folder: Path, **options):
        self.scheduler = InProcessScheduler()
        self.workers = []
        self.events = []
        self.most_alive = 0
        self.seconds_to_start = 0
        self.store = RecordStore(str(folder / "records"))
        options = Options(**options)
        launcher = SimpleNamespace(start_here=self._start, start_in_job=self._start)
        runtime = SimpleNamespace(new_subdirectory=lambda: tempfile.mkdtemp(dir=folder))
        policy = RootPolicy(str(folder), options.allowed_roots)
        self.queue = JobQueue(self.scheduler)
        follower = following.JobFollower(self.queue)
        runner = supervisor.Supervisor(options, launcher, runtime, policy, follower)
        self.boards = BoardManager(
            options, runner, self.store, lambda _, action: self.events.append(action)
        )
        self.upkeep = upkeep.JobUpkeep(self.boards, self.store, follower)

    async def _start(self, *_):
        if self.seconds_to_start:
            await asyncio.sleep(self.seconds_to_start)
        self.most_alive = max(self.most_alive, len(self.alive) + 1)
        self.workers.append(IdleWorker())
        return self.workers[-1]

    @property
    def alive(self):
        return [worker for worker in self.workers if worker.is_alive]

    async def open(self, path="/logs", copy=None, **more):
        board, _ = await self.boards.open(Request(Spec((path,), **more)), copy)
        return await self.boards.settled(board.id, 5)

    async def reviewed(self, board):
        """The board as the API would give it."""
        await self.upkeep.review([await self.boards.get(board.id)])
        return await self.boards.get(board.id)

    async def until(self, board, condition):
        deadline = time.monotonic() + 5
        while not condition(board := await self.boards.get(board.id)):
            assert time.monotonic() < deadline, board
            await asyncio.sleep(0.001)
        return board


@pytest.fixture
async def serve(tmp_path, monkeypatch):
    """Starts servers that share one folder of records."""
    monkeypatch.setattr(following, "FIRST_POLL", 0.001)
    monkeypatch.setattr(following, "SETTLING", 0)
    monkeypatch.setattr(upkeep, "INTERVAL", 0)
    servers = []

    def start(**options):
        servers.append(Server(tmp_path, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.upkeep.close()
        await server.boards.close()
        assert server.alive == []
