"""What Runs costs with ten times the runs."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from tests.support import envs, events
from tests.support.browser import Lab, chromium, expect_settled
from tests.support.layouts import add_hparams
from tests.support.system import family, run

from .measure import Cost, medians, ratio, server
from .reading import write_scalars

COUNTS = (2000, 200)
MINUTES = 2  # long enough to include the refresh that checks every quiet folder


def cpu_of(pid: int) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in family(pid))


def cpu_while_one_grows(page: Any, pid: int, growing: Path) -> float:
    """Seconds a minute, with a step logged each second."""
    before = cpu_of(pid)
    began = time.monotonic()
    while (second := int(time.monotonic() - began)) < 60 * MINUTES:
        point = events.scalar("train/loss", 200 + second, 0.5, wall_time=time.time())
        events.append(growing, events.record(point))
        page.wait_for_timeout(1000)
    return (cpu_of(pid) - before) / MINUTES


def one_growing_run(folder: Path) -> Iterator[str]:
    seconds = []
    for count in COUNTS:
        logs = folder / str(count)
        for number, name in enumerate(write_scalars(logs, count, 5, 200)):
            losses = {"train/loss": np.linspace(2, 1, 200) + number / count}
            events.append(logs / name, events.many_scalars(np.arange(200), losses))
            (logs / name / "hparams.yaml").write_text(f"lr: {number // 5}e-5\nseed: {number % 5}\n")
        with chromium() as browser, server(folder) as jupyter:
            lab = Lab(browser).log_in(jupyter)
            lab.page.goto(jupyter.open(logs).runs_url)
            expect_settled(lab.page)
            lab.page.wait_for_timeout(10_000)
            seconds.append(cpu_while_one_grows(lab.page, jupyter.process.pid, logs / name))
    work = "Runs open on 2,000 runs, of which one grows: CPU a minute, against 200 runs"
    yield ratio(work, *seconds, "s", 2)


def write_paths_as_hparams(logs: Path, count: int) -> None:
    curve = events.many_scalars(np.arange(20), {"loss": np.linspace(1, 0, 20)})
    for number in range(count):
        values = {"lr": number / 1e5, "vocabulary": f"/scratch/sweep/{number}/vocabulary.txt"}
        events.append(logs / f"run_{number}", events.hyperparameters(values) + curve)


def write_one_writers_hparams(logs: Path, count: int) -> None:
    events.write_run(logs)
    for number in range(count):
        add_hparams(logs / f"{1_700_000_000 + number}.5", {"lr": number / 1e5})


def snapshot_cost(logs: Path) -> Cost:
    """The command's CPU, which counts as ours once it has ended."""
    before = sum(psutil.Process().cpu_times()[2:4])
    run(envs.BIN / "jupyter-tb-hpc", "snapshot", logs, "-o", logs.with_suffix(".html"))
    return Cost(0, sum(psutil.Process().cpu_times()[2:4]) - before, 0)


WRITERS: dict[str, Callable[[Path, int], None]] = {
    "runs with paths as hyperparameters": write_paths_as_hparams,
    "`add_hparams` folders of one writer": write_one_writers_hparams,
}


def ten_times_the_runs(folder: Path) -> Iterator[str]:
    """With these counts, the command's start is a small part of either figure."""
    for number, (what, write) in enumerate(WRITERS.items()):
        many, few = folder / f"many{number}", folder / f"few{number}"
        write(many, 10_000)
        write(few, 1000)
        costs = medians(lambda d=many: snapshot_cost(d), lambda d=few: snapshot_cost(d))
        work = f"A snapshot of 10,000 {what}: CPU, against 1,000"
        yield ratio(work, *(cost.cpu_seconds for cost in costs), "s", 12)
