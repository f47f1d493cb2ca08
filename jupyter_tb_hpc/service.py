"""Everything that one Jupyter server offers, put together once for the API, proxy and doctor."""

import os
from collections.abc import Callable
from typing import Any

from jupyter_core.paths import jupyter_data_dir

from .boards.board import Board
from .boards.following import JobFollower
from .boards.manager import BoardManager
from .boards.requests import RequestReader
from .boards.store import RecordStore
from .boards.supervisor import Supervisor
from .boards.upkeep import JobUpkeep
from .environments.catalog import EnvironmentCatalog
from .jobs.listing import JobList
from .launch.launcher import WorkerLauncher
from .launch.runtime import RuntimeDirectory
from .logdirs.finder import LogdirFinder
from .logdirs.resolve import RootPolicy
from .magic.ports import AskedPorts
from .options import Options
from .schedulers import JOB_VARIABLE
from .schedulers.history import JobMemory
from .schedulers.queue import JobQueue
from .schedulers.slurm import Slurm


class Service:
    """Builds one server's parts, and closes them. It decides nothing itself."""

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
        records: str | None = None,
    ) -> None:
        self.options = options
        self.root = root
        self.base_url = base_url
        self.browser_origin: str | None = None  # where users reach us, once one has
        self.ports = AskedPorts()
        self.runtime = RuntimeDirectory()
        self.policy = RootPolicy(
            root,
            options.allowed_roots,
            broken="allowed_roots" in complaints,
            job_variable=JOB_VARIABLE,
        )
        self.environments = EnvironmentCatalog(
            options.environments, options.default_environment, kernel_specs, secret
        )
        if problem := self.environments.default_problem:
            complaints["default_environment"] = problem
        variables = self.environments.base_variables
        scheduler = Slurm(options.slurm, variables)
        self.finder = LogdirFinder(options.search_roots, self.policy, options.expected_search_roots)
        queue = JobQueue(scheduler)
        self.job_memory = JobMemory(scheduler, session=os.environ.get(JOB_VARIABLE))
        self.jobs = JobList(queue, options.job_scratch, self.policy, variables)
        self.requests = RequestReader(self.policy, self.environments, scheduler)
        self.launcher = WorkerLauncher(self.environments, scheduler)
        self.store = RecordStore(records or os.path.join(jupyter_data_dir(), "tb-hpc", "boards"))
        follower = JobFollower(queue)
        supervisor = Supervisor(options, self.launcher, self.runtime, self.policy, follower)
        self.boards = BoardManager(options, supervisor, self.store, on_change)
        self.upkeep = JobUpkeep(self.boards, self.store, follower)

    def url_of(self, board: Board) -> str:
        return f"{self.base_url}tensorboard/{board.id}/"

    def describe(self, board: Board) -> dict[str, Any]:
        return board.describe(self.url_of(board))

    async def close(self) -> None:
        self.upkeep.close()
        await self.launcher.drop_spare()
        await self.boards.close()
        self.runtime.remove()
