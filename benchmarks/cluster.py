"""A network file system, and logs that have been read before."""

import time
from collections.abc import Iterator
from pathlib import Path

from tests.support import envs
from tests.support.jupyter import TensorBoard
from tests.support.slowfs import slow_mount
from tests.support.system import run, wait_until

from .measure import Cost, Loaded, both, last_steps, medians, ours_once, ratio, server, stock_once
from .reading import write_scalars


def slow_file_system(folder: Path) -> Iterator[str]:
    with slow_mount(folder / "nfs", milliseconds=5) as mount:
        runs = write_scalars(mount.backing / "logs", 500, 5, 200)

        def with_data(board: TensorBoard) -> int:
            return sum(len(tags) == 5 for tags in board.data("plugin/scalars/tags").values())

        def first_run(board: TensorBoard) -> None:
            wait_until(lambda: with_data(board), 600, interval=0.1)

        def all_runs(board: TensorBoard) -> None:
            wait_until(lambda: with_data(board) == len(runs), 600, interval=0.25)

        for work, loaded, target in (("first run", first_run, 0.3), ("all runs", all_runs, 0.4)):
            ours, stock = both(folder, mount.path / "logs", loaded)
            yield ratio(
                f"500 runs at 5 ms a call: {work}", ours.seconds, stock.seconds, "s", target
            )


HYDRA_CONFIG = "".join(
    f"group_{n}:\n" + "".join(f"  key_{k}: {k}\n" for k in range(10)) for n in range(10)
)


def hydra_sweep(folder: Path) -> Iterator[str]:
    with slow_mount(folder / "nfs", milliseconds=5) as mount:
        for number, name in enumerate(write_scalars(folder / "plain", 500, 5, 200), 1):
            job = mount.backing / "logs" / name
            (job / ".hydra").mkdir(parents=True)
            (job / ".hydra/config.yaml").write_text(f"{HYDRA_CONFIG}lr: {number}e-5\n")
            (job / ".hydra/overrides.yaml").write_text(f"- lr={number}e-5\n")
            (job / "lightning_logs").mkdir()
            version = (folder / "plain" / name).rename(job / "lightning_logs/version_0")
            (version / "hparams.yaml").write_text("{}\n")

        def first_table(board: TensorBoard) -> None:
            table = board.data("../_hpc/runs/document")
            assert len(table["runs"]) == 500 and table["differing"] == ["lr"]

        def all_curves(board: TensorBoard) -> None:
            def with_data() -> int:
                return sum(len(tags) == 5 for tags in board.data("plugin/scalars/tags").values())

            wait_until(lambda: with_data() == 500, 600, interval=0.25)

        def our_table() -> Cost:
            with server(folder) as jupyter:
                return ours_once(jupyter, mount.path / "logs", first_table)

        ours, stock = medians(our_table, lambda: stock_once(mount.path / "logs", all_curves))
        work = "500 Hydra runs at 5 ms a call: Runs' first table, against stock's curves"
        yield ratio(work, ours.seconds, stock.seconds, "s", 0.5)


def second_load(folder: Path) -> Iterator[str]:
    logs = folder / "logs"
    runs = write_scalars(logs, 20, 20, 25_000)
    loaded = last_steps(runs, "train/metric_19", 24_999)
    with server(folder, index_size=2**28) as jupyter:
        loaded(jupyter.open(logs))
        wait_until(lambda: len(list(jupyter.home.glob(".cache/*/summaries/*.summary"))) == 20)

    def again() -> Cost:
        with server(folder, index_size=2**28) as jupyter:
            return ours_once(jupyter, logs, loaded)

    ours, stock = medians(again, lambda: stock_once(logs, loaded), repeats=5)
    yield ratio(
        "10 million scalars again, in a new Jupyter: time", ours.seconds, stock.seconds, "s", 0.2
    )

    trace = ["strace", "-fy", "-e", "trace=read,readv,pread64", "-ff", "-o", folder / "trace"]
    with server(folder, index_size=2**28, prefix=trace) as jupyter:
        loaded(jupyter.open(logs))
    lines = [line for path in folder.glob("trace.*") for line in path.read_text().splitlines()]
    read = sum(int(line.rpartition("= ")[2]) for line in lines if f"<{logs}/" in line)
    total = sum(path.stat().st_size for path in logs.rglob("events*"))
    yield ratio("The same: bytes read of the logs", read / 2**20, total / 2**20, "MB", 0.01)


def runs_in_a_shell(folder: Path) -> Iterator[str]:
    env = {"HOME": str(folder), "PATH": str(envs.BIN)}

    def printed(logs: Path) -> Cost:
        began = time.perf_counter()
        assert "run_" in run(envs.BIN / "jupyter-tb-hpc", "runs", logs, env=env)
        return Cost(time.perf_counter() - began, 0, 0)

    def compared(work: str, logs: Path, loaded: Loaded) -> str:
        printed(logs)
        ours, stock = medians(lambda: printed(logs), lambda: stock_once(logs, loaded))
        return ratio(f"`runs` again, 500 runs {work}", ours.seconds, stock.seconds, "s", 0.3)

    def has_all(board: TensorBoard) -> None:
        def with_data() -> int:
            return sum(len(tags) == 5 for tags in board.data("plugin/scalars/tags").values())

        wait_until(lambda: with_data() == 500, 600, interval=0.1)

    for steps in (10_000, 200):
        write_scalars(folder / str(steps), 500, 5, steps)
        yield compared(f"of {steps:,} steps", folder / str(steps), has_all)
    with slow_mount(folder / "nfs", milliseconds=5) as mount:
        (folder / "200").rename(mount.backing / "logs")
        yield compared("of 200 steps at 5 ms a call", mount.path / "logs", has_all)
