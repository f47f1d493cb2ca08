"""The real worker that waits for a board while the panel is open."""

import asyncio

import pytest

from jupyter_tb_hpc.environments.catalog import EnvironmentCatalog
from jupyter_tb_hpc.launch import launcher

from ..support.scheduler import InProcessScheduler
from ..support.system import is_alive

pytestmark = pytest.mark.anyio


class WatchedLauncher(launcher.WorkerLauncher):
    def __init__(self):
        super().__init__(EnvironmentCatalog({}, None, None, "no secret"), InProcessScheduler())
        self.started = asyncio.Queue()

    async def start_here(self, *arguments):
        worker = await super().start_here(*arguments)
        self.started.put_nowait(worker)
        return worker


async def test_the_spare_goes_after_the_panel_has_closed(monkeypatch):
    monkeypatch.setattr(launcher, "SPARE_LIFETIME", 2)
    workers = WatchedLauncher()
    workers.want_spare()
    spare = await asyncio.wait_for(workers.started.get(), 30)
    assert spare.is_alive
    await asyncio.wait_for(spare.ended.wait(), 30)
    assert not is_alive(spare.pid) and workers.started.empty()
    await workers.drop_spare()
