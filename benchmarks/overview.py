"""The Runs dashboard: drawing it, zooming in it, and its snapshots."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tests.support import envs, events
from tests.support.browser import Lab, chromium, runs_dashboard
from tests.support.system import run

from .measure import REPEATS, last_steps, limit, medians, ratio, server, stock_once
from .reading import write_scalars

FIRST_TAG = "train/metric_00"
# Playwright's own waits look only once a second after a while.
RUNS_DRAWN = """() => {
    const page = document.querySelector('iframe[src*=hpc_runs]')?.contentDocument;
    return page?.querySelector('main[aria-busy=false] canvas');
}"""
SERIES_DRAWN = """() => document.querySelector('scalar-card line-chart :is(canvas, svg path)') &&
    document.querySelector('scalar-card tb-data-table-content-row')"""
ZOOM = """async ([from, to]) => {
    const [main, ...fields] = document.querySelectorAll('main, [aria-label$=" step"]');
    [fields[0].value, fields[1].value] = [from, to];
    const began = performance.now();
    fields[1].dispatchEvent(new Event('change'));
    await new Promise(done => new MutationObserver(() => main.ariaBusy === 'false' && done())
        .observe(main, {attributes: true}));
    return (performance.now() - began) / 1000;
}"""


def seconds_to_draw(lab: Lab, url: str, tab: str, is_drawn: str) -> float:
    """From a click on a dashboard's tab, in a page that has started on an idle one."""
    lab.page.goto("about:blank")
    lab.page.goto(f"{url}#images")
    button = lab.page.get_by_role("tab", name=tab, exact=True)
    button.hover()
    lab.page.wait_for_timeout(3000)
    began = time.perf_counter()
    button.click()
    lab.page.wait_for_function(is_drawn)
    return time.perf_counter() - began


def many_runs_drawn(folder: Path) -> Iterator[str]:
    runs = write_scalars(folder / "logs", 500, 1, 1000)
    with chromium() as browser, server(folder) as jupyter:
        last_steps(runs, FIRST_TAG, 999)(board := jupyter.open(folder / "logs"))
        lab = Lab(browser).enter(jupyter)
        tries = [
            (
                seconds_to_draw(lab, board.url, "Runs", RUNS_DRAWN),
                seconds_to_draw(lab, board.url, "Time Series", SERIES_DRAWN),
            )
            for _ in range(REPEATS)
        ]
    ours, peer = map(statistics.median, zip(*tries, strict=True))
    yield ratio(
        "Runs' table and chart of 500 runs, against Time Series' chart", ours, peer, "s", 0.5
    )


def zoom(folder: Path) -> Iterator[str]:
    logs = folder / "logs"
    loaded = last_steps(write_scalars(logs, 1, 5, 1_000_000), FIRST_TAG, 999_999)
    (stock,) = medians(lambda: stock_once(logs, loaded))
    with chromium() as browser, server(folder) as jupyter:
        loaded(board := jupyter.open(logs))
        lab = Lab(browser).enter(jupyter)
        lab.page.goto(board.url)
        main = runs_dashboard(lab.page).locator("main")
        lab.page.wait_for_function(RUNS_DRAWN)
        lab.page.wait_for_timeout(3000)
        for width in (500_000, 200_000, 10_000, 100):
            ranges = [(start, start + width) for start in range(100_000, 500_001, 100_000)]
            tries = [main.evaluate(f"(_, steps) => ({ZOOM})(steps)", steps) for steps in ranges]
            work = f"A zoom to {width:,} of a million steps, against stock's load"
            yield ratio(work, 1000 * statistics.median(tries), 1000 * stock.seconds, "ms", 0.1)


def snapshot_size(folder: Path) -> Iterator[str]:
    random, steps = np.random.default_rng(0), np.arange(0, 500_000, 100)
    for number in range(100):
        values = {f"train/metric_{tag:02}": random.normal(size=len(steps)) for tag in range(10)}
        events.append(folder / f"logs/run_{number}", events.many_scalars(steps, values))
    run(envs.BIN / "jupyter-tb-hpc", "snapshot", folder / "logs", "-o", folder / "runs.html")
    size = (folder / "runs.html").stat().st_size / 1e6
    yield limit("A snapshot of 100 runs and 10 tags", size, "MB", 10)
