"""What a page of charts costs, once and while training goes on."""

import json
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tests.support import events
from tests.support.browser import Lab, chromium, expect_chart
from tests.support.jupyter import TensorBoard, stock_tensorboard
from tests.support.system import family

from .measure import both, compared, last_steps, ratio, server
from .reading import write_scalars
from .starting import SMALL

TAGS = [f"train/metric_{tag:02}" for tag in range(6)]
LIVE_RUNS, LIVE_STEPS, MINUTES = 10, 25_000, 2


def six_charts(folder: Path) -> Iterator[str]:
    runs = write_scalars(folder / "logs", 100, len(TAGS), 4000)

    def loaded(board: TensorBoard) -> None:
        def chart(tag: str) -> int:
            asked = {"requests": json.dumps([{"plugin": "scalars", "tag": tag}])}
            return len(board.data("plugin/timeseries/timeSeries", **asked)[0]["runToSeries"])

        last_steps(runs, TAGS[-1], 3999)(board)
        with ThreadPoolExecutor(6) as pool:
            assert list(pool.map(chart, TAGS)) == [len(runs)] * len(TAGS)

    costs = both(folder, folder / "logs", loaded)
    yield from compared("Six charts of 100 runs of 4,000 steps", *costs, None, 0.6, 0.6)


def watch_live(browser: Any, url: str, pid: int, logs: Path, is_stock: bool) -> tuple[float, float]:
    """Seconds of CPU and megabytes a minute, with a step logged to every run each second."""

    def cpu() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in family(pid))

    lab, sizes = Lab(browser), []
    if is_stock:
        settings = json.dumps({"autoReload": True, "autoReloadPeriodInMs": 30_000})
        lab.context.add_init_script(f"localStorage._tb_global_settings = {settings!r}")
    lab.page.goto(url)
    expect_chart(lab.page)
    lab.page.wait_for_timeout(10_000)
    lab.page.on("requestfinished", lambda request: sizes.append(request.sizes()))
    before, began = cpu(), time.monotonic()
    while (second := int(time.monotonic() - began)) < 60 * MINUTES:
        step = LIVE_STEPS + 1000 * is_stock + second
        for run in logs.glob("*/*"):
            events.append(run, b"".join(events.curve([step], tag, lambda _: 0.5) for tag in TAGS))
        lab.page.wait_for_timeout(1000)
    spent = cpu() - before
    sent = sum(size["responseBodySize"] + size["responseHeadersSize"] for size in sizes)
    lab.context.close()
    return spent / MINUTES, sent / 2**20 / MINUTES


def live_board(folder: Path) -> Iterator[str]:
    logs = folder / "logs"
    loaded = last_steps(
        write_scalars(logs, LIVE_RUNS, len(TAGS), LIVE_STEPS), TAGS[-1], LIVE_STEPS - 1
    )
    with chromium() as browser:
        with server(folder) as jupyter:
            loaded(board := jupyter.open(logs))
            url = f"{board.url}?token={jupyter.token}"
            ours = watch_live(browser, url, jupyter.process.pid, logs, is_stock=False)
        with stock_tensorboard(logs) as stock:
            peer = watch_live(browser, stock.url, stock.process.pid, logs, is_stock=True)
    yield ratio("A live board for a minute: CPU", ours[0], peer[0], "s", 2)
    yield ratio("A live board for a minute: bytes", ours[1], peer[1], "MB", 2)


def later_board(folder: Path) -> Iterator[str]:
    """Each try has an empty browser cache, and opens three running boards in turn."""
    with chromium() as browser, server(folder) as jupyter:
        boards = [jupyter.open(events.write_run(folder / name)) for name in "abc"]
        tries = []
        for board in boards:
            SMALL(board)
        for _ in range(5):
            lab, times = Lab(browser), []
            lab.context.request.get(f"{jupyter.url}lab?token={jupyter.token}")
            for board in boards:
                began = time.perf_counter()
                lab.page.goto(board.url)
                expect_chart(lab.page)
                times.append(time.perf_counter() - began)
                lab.page.wait_for_timeout(1000)  # as long as anybody looks at a chart
            tries.append(times)
            lab.context.close()
    first, second, third = map(statistics.median, zip(*tries, strict=True))
    yield ratio(
        "A second board's page to a drawn chart, against our first", second, first, "s", 0.5
    )
    yield ratio("A third board's", third, first, "s", 0.5)
