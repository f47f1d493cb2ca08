"""Everything that one Jupyter server offers, put together once for the API, proxy and doctor."""

import os
from collections.abc import Callable
from typing import Any

from jupyter_core.paths import jupyter_data_dir

from .boards.board import Board
from .boards.manager import BoardManager
from .boards.requests import RequestReader
from .boards.store import RecordStore
from .boards.supervisor import Supervisor
from .environments.catalog import EnvironmentCatalog
from .jobs import JobList
from .launch.launcher import WorkerLauncher
from .launch.runtime import RuntimeDirectory
from .logdirs.finder import LogdirFinder
from .logdirs.resolve import RootPolicy
from .options import Options
from .schedulers.slurm import Slurm


class Service:
    def __init__(
        self,
        options: Options,
        *,
        root: str,
        base_url: str,
        kernel_specs: Any,
        secret: str,
        complaints: dict[str, str],
        on_change: Callable[[Board, str], None],
    ) -> None:
        self.options, self.root, self.base_url = options, root, base_url
        self.browser_origin: str | None = None  # where users reach us, once one has
        self.runtime = RuntimeDirectory()
        self.policy = RootPolicy(root, options.allowed_roots, broken="allowed_roots" in complaints)
        self.environments = EnvironmentCatalog(
            options.environments, options.default_environment, kernel_specs, secret
        )
        if problem := self.environments.default_problem:
            complaints["default_environment"] = problem
        self.slurm = Slurm(options.slurm, self.environments.base_variables)
        self.finder = LogdirFinder(options.search_roots, self.policy)
        self.jobs = JobList(self.slurm, options.job_scratch, self.policy)
        self.requests = RequestReader(self.policy, self.environments, self.slurm)
        self.launcher = WorkerLauncher(self.environments, self.slurm)
        store = self.store = RecordStore(os.path.join(jupyter_data_dir(), "tb-hpc", "boards"))
        self.life = Supervisor(options, self.launcher, self.runtime, self.policy, self.slurm, store)
        self.boards = BoardManager(options, self.life, store, on_change)

    def url_of(self, board: Board) -> str:
        return f"{self.base_url}tensorboard/{board.id}/"

    def describe(self, board: Board) -> dict[str, Any]:
        return {**board.describe(), "url": self.url_of(board)}

    async def close(self) -> None:
        await self.launcher.drop_spare()
        await self.boards.close()
        self.runtime.remove()
