"""A board on another node, through srun."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.cluster import slurm_cluster
from tests.support.events import write_run
from tests.support.plugin import install_probe

from .measure import limit, medians, ours_once, timed
from .starting import SMALL


def in_a_job(_: Path) -> Iterator[str]:
    with slurm_cluster() as cluster:
        job, env = cluster.submit(), {"PYTHONPATH": install_probe(cluster.folder / "plugins")}
        write_run(cluster.path_on("cn2", "/lscratch/logs"))
        with cluster.jupyter({"default_args": [], "prewarm": False}, env) as jupyter:
            local = write_run(jupyter.root / "logs")
            here, there = medians(
                lambda: ours_once(jupyter, local, SMALL),
                lambda: ours_once(jupyter, "/lscratch/logs", SMALL, job=job),
                repeats=5,
            )
            board, times = jupyter.open("/lscratch/logs", job=job), []
            SMALL(board)
            with ThreadPoolExecutor(1) as pool:
                large = pool.submit(lambda: len(board.get("data/plugin/probe/big?100").content))
                while not large.done():
                    times += timed(board.points, 1)
            assert large.result() == 100 * 2**20
    yield limit("First data in a job, beyond a local board's", there.seconds - here.seconds, "s", 1)
    yield limit("Slowest small request beside a 100 MB one, in a job", max(times), "ms", 250)
