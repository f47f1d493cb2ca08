"""From asking for a board to seeing data."""

import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from tests.support import envs
from tests.support.browser import Lab, chromium, expect_chart
from tests.support.events import write_run
from tests.support.jupyter import Jupyter, stock_tensorboard
from tests.support.system import family, run, wait_until

from .measure import (
    Cost,
    both,
    compared,
    last_steps,
    limit,
    medians,
    ours_once,
    ratio,
    server,
    stock_once,
)

SMALL = last_steps(["."], "loss", 19)
TIME_OUR_EXTENSION = """
import time
from jupyter_server.extension.manager import ExtensionManager
from jupyter_server.serverapp import ServerApp
spent = []
def timing(method):
    def timed(self, name, *args, **kwargs):
        began = time.perf_counter()
        result = method(self, name, *args, **kwargs)
        spent.append((time.perf_counter() - began) * (name == "jupyter_tb_hpc"))
        return result
    return timed
for step in ("add_extension", "link_extension", "load_extension"):
    setattr(ExtensionManager, step, timing(getattr(ExtensionManager, step)))
server = ServerApp()
server.initialize([], new_httpserver=False)
server.web_app.settings["jupyter_tb_hpc"].service.runtime.remove()
print(1000 * sum(spent))
"""


def wait_for_spare(jupyter: Jupyter) -> None:
    jupyter.api("POST", "prewarm")
    spare: psutil.Process = wait_until(lambda: family(jupyter.process.pid)[1:])[0]
    wait_until(lambda: spare.cpu_percent(0.3) == 0)


def first_data(folder: Path) -> Iterator[str]:
    logs = write_run(folder / "logs")
    ours, stock = both(folder, logs, SMALL, repeats=7)
    yield ratio("Request to first data", ours.seconds, stock.seconds, "s", 0.7)
    with server(folder, prewarm=True) as jupyter:

        def with_spare() -> Cost:
            wait_for_spare(jupyter)
            return ours_once(jupyter, logs, SMALL)

        ours, stock = medians(with_spare, lambda: stock_once(logs, SMALL), repeats=5)
    yield ratio("Request to first data, panel open", ours.seconds, stock.seconds, "s", 0.2)


def with_tensorflow(folder: Path) -> Iterator[str]:
    logs, python = write_run(folder / "logs"), envs.with_tensorflow() / "bin/python"
    with server(folder, default_environment=str(python)) as jupyter:
        costs = medians(
            lambda: ours_once(jupyter, logs, SMALL),
            lambda: stock_once(logs, SMALL, python),
            repeats=5,
        )
    yield from compared("First data with TensorFlow installed", *costs, 0.2, None, 0.2)


def click_to_chart(folder: Path) -> Iterator[str]:
    """Each try has an empty browser cache. Stock's time runs from its command."""
    with chromium() as browser, server(folder, prewarm=True) as jupyter:
        logs = write_run(jupyter.root / "experiment")
        ours, stock = [], []
        for attempt in range(3):
            lab = Lab(browser).enter(jupyter, f"lab/workspaces/try{attempt}")
            lab.open_panel()
            wait_for_spare(jupyter)
            began = time.perf_counter()
            lab.panel.get_by_text("experiment", exact=True).click()
            expect_chart(lab.board)
            ours.append(time.perf_counter() - began)
            lab.context.close()
            jupyter.forget_all()
            wait_for_spare(jupyter)

            lab, began = Lab(browser), time.perf_counter()
            with stock_tensorboard(logs) as peer:
                SMALL(peer)
                lab.page.goto(peer.url)
                expect_chart(lab.page)
                stock.append(time.perf_counter() - began)
            lab.context.close()
    yield ratio(
        "Click to drawn chart", statistics.median(ours), statistics.median(stock), "s", None
    )


def extension_load(folder: Path) -> Iterator[str]:
    command = [sys.executable, "-c", TIME_OUR_EXTENSION]
    times = [float(run(*command, env={"HOME": str(folder)})) for _ in range(5)]
    yield limit("Added to Jupyter's start", statistics.median(times), "ms", 100)
