"""The Runs page: opening it, sorting and zooming in it, and its snapshots."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tests.support import envs, events
from tests.support.browser import Lab, chromium, expect_settled
from tests.support.jupyter import stock_tensorboard
from tests.support.sweeps import write_sweep
from tests.support.system import run

from .measure import last_steps, limit, medians, ratio, server, stock_once
from .reading import write_scalars
from .starting import wait_for_spare

FIRST_TAG = "train/metric_00"
# Playwright's own waits look only once a second after a while.
RUNS_DRAWN = """() => document.querySelector('iframe[title=Runs]')?.contentDocument
    ?.querySelector('main[aria-busy=false] .line')"""
SERIES_DRAWN = """() => document.querySelector('scalar-card line-chart :is(canvas, svg path)') &&
    document.querySelector('scalar-card tb-data-table-content-row')"""
# The milliseconds from an action until its answer is laid out.
TIMED = """async argument => {
    const main = document.querySelector('main');
    const find = label => document.querySelector(`[aria-label^="${label}"]`);
    const began = performance.now();
    %s;
    await new Promise(done => new MutationObserver(() => main.ariaBusy === 'false' && done())
        .observe(main, {attributes: true}));
    main.getBoundingClientRect();
    return performance.now() - began;
}"""
ZOOM = """[find('From step').value, find('To step').value] = argument;
    find('To step').dispatchEvent(new Event('change'))"""
ACTIONS = {
    "Sorting": "document.querySelectorAll('thead button')[argument % 7].click()",
    "Filtering": """find('Filter').value = `key_${argument}>0.2`;
        find('Filter').dispatchEvent(new Event('input'))""",
    "Ticking": "document.querySelectorAll('tbody input')[argument % 5].click()",
}


def click_to_answer(folder: Path) -> Iterator[str]:
    """Each try has an empty browser cache. Stock's time runs from its command."""
    with chromium() as browser, server(folder, prewarm=True) as jupyter:
        logs = write_sweep(jupyter.root / "experiment")
        ours = []
        stock = []
        for attempt in range(5):
            lab = Lab(browser).enter(jupyter, f"lab/workspaces/try{attempt}")
            lab.open_panel()
            lab.button("Runs: experiment").hover()
            wait_for_spare(jupyter)
            began = time.perf_counter()
            lab.page.mouse.down()
            lab.page.mouse.up()
            lab.page.wait_for_function(RUNS_DRAWN)
            ours.append(time.perf_counter() - began)
            lab.context.close()
            jupyter.forget_all()
            wait_for_spare(jupyter)

            lab = Lab(browser)
            began = time.perf_counter()
            with stock_tensorboard(logs) as peer:
                last_steps(["lr=0.1_wide_seed1"], "val/loss", 1999)(peer)
                lab.page.goto(peer.url)
                lab.page.wait_for_function(SERIES_DRAWN)
                stock.append(time.perf_counter() - began)
            lab.context.close()
    work = "A click on Runs to its table and chart, against stock's command to its first chart"
    yield ratio(work, statistics.median(ours), statistics.median(stock), "s", 0.3)


def sorting_many_runs(folder: Path) -> Iterator[str]:
    random = np.random.default_rng(0)
    times = {}
    with chromium() as browser, server(folder) as jupyter:
        lab = Lab(browser).log_in(jupyter)
        for count in (20, 2000):
            for number in range(count):
                values = {f"key_{key}": value for key, value in enumerate(random.random(100))}
                curves = events.many_scalars(np.arange(200), {"loss": random.random(200)})
                data = events.hyperparameters(values) + curves
                events.append(folder / f"logs{count}/run_{number}", data)
            lab.page.goto(jupyter.open(folder / f"logs{count}").runs_url)
            expect_settled(lab.page)
            for work, action in ACTIONS.items():
                tries = [lab.page.evaluate(TIMED % action, turn) for turn in range(15)]
                times[work, count] = statistics.median(tries)
    for work in ACTIONS:
        title = f"{work} among 2,000 runs of 100 hyperparameters, against among 20"
        yield ratio(title, times[work, 2000], times[work, 20], "ms", 2)


def zoom(folder: Path) -> Iterator[str]:
    logs = folder / "logs"
    loaded = last_steps(write_scalars(logs, 1, 5, 1_000_000), FIRST_TAG, 999_999)
    (stock,) = medians(lambda: stock_once(logs, loaded))
    with chromium() as browser, server(folder) as jupyter:
        loaded(board := jupyter.open(logs))
        lab = Lab(browser).log_in(jupyter)
        lab.page.goto(board.runs_url)
        expect_settled(lab.page)
        for width in (500_000, 200_000, 10_000, 100):
            ranges = [(start, start + width) for start in range(100_000, 500_001, 100_000)]
            tries = [lab.page.evaluate(TIMED % ZOOM, steps) for steps in ranges]
            work = f"A zoom to {width:,} of a million steps, against stock's load"
            yield ratio(work, statistics.median(tries), 1000 * stock.seconds, "ms", 0.1)


def snapshot_size(folder: Path) -> Iterator[str]:
    random, steps = np.random.default_rng(0), np.arange(0, 500_000, 100)
    for number in range(100):
        values = {f"train/metric_{tag:02}": random.normal(size=len(steps)) for tag in range(10)}
        events.append(folder / f"logs/run_{number}", events.many_scalars(steps, values))
    run(envs.BIN / "jupyter-tb-hpc", "snapshot", folder / "logs", "-o", folder / "runs.html")
    size = (folder / "runs.html").stat().st_size / 1e6
    yield limit("A snapshot of 100 runs and 10 tags", size, "MB", 10)
