"""One load of a log directory, by a board and by stock TensorBoard, measured the same way."""

import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support.jupyter import Jupyter, TensorBoard, stock_tensorboard
from tests.support.system import family, wait_until

Loaded = Callable[[TensorBoard], None]  # returns once the logs can all be seen
REPEATS = 3


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def server(folder: Path, prefix: Sequence[object] = (), **options: object) -> Jupyter:
    """With no saved summaries unless asked for, so that every load is a first one."""
    plain = {"default_args": [], "prewarm": False, "index_size": 0}
    return Jupyter(folder, plain | options, prefix=prefix)


def ratio(work: str, ours: float, peer: float, unit: str, target: float | None) -> str:
    result = ours / peer
    goal = ["", ""] if target is None else [f"≤ {target:.2g}", "yes" if result <= target else "NO"]
    return row(
        work,
        figure(ours, unit),
        figure(peer, unit),
        f"{result:.{2 if result >= 0.1 else 3}f}",
        *goal,
    )


def limit(work: str, ours: float, unit: str, target: float) -> str:
    met = "yes" if ours <= target else "NO"
    return row(work, figure(ours, unit), "", "", f"≤ {target:g} {unit}".strip(), met)


def figure(number: float, unit: str) -> str:
    digits = 0 if abs(number) >= 30 or number == int(number) else 2
    return f"{number:,.{digits}f} {unit}".strip()


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def compared(work: str, ours: Cost, peer: Cost, *targets: float | None) -> Iterator[str]:
    kinds = [("time", "s"), ("CPU", "s"), ("peak memory", "MB")]
    for (kind, unit), mine, theirs, target in zip(kinds, ours, peer, targets, strict=True):
        if target is not None:
            yield ratio(f"{work}: {kind}", mine, theirs, unit, target)


def peak_megabytes(pid: int) -> float:
    """0 for a process that has just ended."""
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", status))) / 1024


def cost_of(pid: int, began: float) -> Cost:
    seconds, members = time.perf_counter() - began, family(pid)
    cpu = sum(sum(process.cpu_times()[:2]) for process in members)
    return Cost(seconds, cpu, sum(peak_megabytes(process.pid) for process in members))


def ours_once(jupyter: Jupyter, logdir: Path | str, loaded: Loaded, **more: object) -> Cost:
    """The worker, plus whatever Jupyter itself spends meanwhile."""
    host = psutil.Process(jupyter.process.pid)
    cpu, peak, began = sum(host.cpu_times()[:2]), peak_megabytes(host.pid), time.perf_counter()
    board = jupyter.open(logdir, **more)
    loaded(board)
    seconds = time.perf_counter() - began
    worker = cost_of(board.model()["pid"], began)
    cpu, peak = sum(host.cpu_times()[:2]) - cpu, peak_megabytes(host.pid) - peak
    jupyter.forget_all()
    return Cost(seconds, worker.cpu_seconds + cpu, worker.megabytes + peak)


def stock_once(logdir: Path, loaded: Loaded, python: str | Path = sys.executable) -> Cost:
    began = time.perf_counter()
    with stock_tensorboard(logdir, python=python) as stock:
        loaded(stock)
        assert len(family(stock.process.pid)) == 2, "stock is not using its default loader"
        return cost_of(stock.process.pid, began)


def medians(*runners: Callable[[], Cost], repeats: int = REPEATS) -> list[Cost]:
    """Runs them in turn, so that a slow minute of the machine hits all alike."""
    rounds = [[run() for run in runners] for _ in range(repeats)]
    return [Cost(*map(statistics.median, zip(*c, strict=True))) for c in zip(*rounds, strict=True)]


def both(folder: Path, logdir: Path, loaded: Loaded, repeats: int = REPEATS) -> list[Cost]:
    with server(folder) as jupyter:
        return medians(
            lambda: ours_once(jupyter, logdir, loaded),
            lambda: stock_once(logdir, loaded),
            repeats=repeats,
        )


def last_steps(runs: list[str], tag: str, step: int) -> Loaded:
    def loaded(board: TensorBoard) -> None:
        for run in runs:
            wait_until(
                lambda r=run: board.steps(r, tag)[-1:] == [step],
                600,
                interval=0.1 if len(runs) > 1 else 0.01,
            )

    return loaded


def timed(action: Callable[[], object], count: int) -> list[float]:
    """Milliseconds for each of `count` calls."""
    times = []
    for _ in range(count):
        began = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - began))
    return times
