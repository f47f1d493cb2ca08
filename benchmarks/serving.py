"""Jupyter under load, leaks, and the cost of the proxy. All on loopback, and bounded."""

import asyncio
import itertools
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import aiohttp
import psutil

from tests.support.events import write_run
from tests.support.jupyter import Jupyter, TensorBoard, stock_tensorboard

from .measure import limit, ratio, server, timed
from .starting import SMALL

ROUTES = ["data/runs", "data/plugin/scalars/scalars?run=.&tag=loss", "data/plugins_listing", ""]
SECONDS = 60


def hammer(urls: list[str], token: str) -> tuple[int, int]:
    """32 clients for a minute. Returns how many requests they made, and how many failed."""
    outcomes: list[bool] = []

    async def client(session: aiohttp.ClientSession, url: str) -> None:
        deadline = time.monotonic() + SECONDS
        for route in itertools.cycle(ROUTES):
            if time.monotonic() > deadline:
                return
            try:
                async with session.get(url + route) as response:
                    outcomes.append(bool(await response.read()) and response.status == 200)
            except aiohttp.ClientError:
                outcomes.append(False)

    async def clients() -> None:
        async with aiohttp.ClientSession(headers={"Authorization": f"token {token}"}) as session:
            await asyncio.gather(*(client(session, url) for url in urls * 4))

    asyncio.run(clients())
    return len(outcomes), outcomes.count(False)


def under_load(folder: Path) -> Iterator[str]:
    with server(folder) as jupyter, ProcessPoolExecutor(1) as pool:
        boards = [jupyter.open(write_run(folder / f"logs{n}", range(1000))) for n in range(8)]
        for board in boards:
            board.runs()
        load, times = pool.submit(hammer, [board.url for board in boards], jupyter.token), []
        while not load.done():
            times += timed(
                lambda: jupyter.client.get(jupyter.url + "api/status").raise_for_status(), 1
            )
            time.sleep(0.05)
    made, failed = load.result()
    yield limit(f"8 boards, 32 clients, one minute: failed of {made:,} requests", failed, "", 0)
    slow = statistics.quantiles(times, n=100)[-1]
    yield limit("The same: 99th percentile of Jupyter's `/api/status`", slow, "ms", 100)


def start_stop_cycles(folder: Path) -> Iterator[str]:
    logs = write_run(folder / "logs")

    def cycle_and_count(jupyter: Jupyter, cycles: int) -> list[int]:
        for _ in range(cycles):
            board = jupyter.open(logs)
            board.runs()
            board.act("stop")
        time.sleep(1)  # for threads and connections that are already ending
        host = psutil.Process(jupyter.process.pid)
        address = next(c.laddr for c in host.net_connections("unix") if c.laddr.endswith("/api"))
        ours = [
            p
            for p in psutil.process_iter(["environ"])
            if (p.info["environ"] or {}).get("HOME") == str(jupyter.home)
        ]
        return [
            len(ours),
            host.num_threads(),
            host.num_fds(),
            len(list(Path(address).parent.rglob("*"))),
        ]

    with server(folder) as jupyter:
        before, after = cycle_and_count(jupyter, 2), cycle_and_count(jupyter, 200)
    leaked = sum(max(0, now - then) for then, now in zip(before, after, strict=True))
    yield limit(
        "200 starts and stops: leaked processes, threads, descriptors, files", leaked, "", 0
    )


def small_request(folder: Path) -> Iterator[str]:
    logs = write_run(folder / "logs")
    with server(folder) as jupyter, stock_tensorboard(logs) as stock:
        boards = [
            jupyter.open(logs),
            TensorBoard(jupyter.client, f"{jupyter.url}proxy/{stock.port}/"),
        ]
        for board in boards:
            SMALL(board)
        rounds = [[timed(board.points, 1)[0] for board in boards] for _ in range(500)]
    ours, peer = map(statistics.median, zip(*rounds, strict=True))
    yield ratio("Small request, against stock behind jupyter-server-proxy", ours, peer, "ms", 1)
