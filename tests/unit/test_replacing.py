"""A board that takes the place of another: by `like`, or by correcting its flags."""

import asyncio

import pytest

from jupyter_tb_hpc.boards import succession
from jupyter_tb_hpc.boards.requests import Request
from jupyter_tb_hpc.boards.spec import Spec
from jupyter_tb_hpc.portable import wire

from .conftest import IdleWorker

pytestmark = pytest.mark.anyio
REFUSAL = "TensorBoard refused its flags: unrecognized arguments: --oops."
GRACE = 0.02


@pytest.fixture(autouse=True)
def causes(monkeypatch):
    """Workers fail on a flag that is a key of this, with its value as the cause."""
    causes = {"--oops": REFUSAL}
    launch_well = IdleWorker.launch

    def launch(worker, asked):
        if failing := causes.keys() & asked.args:
            worker.on_message(wire.Failed(causes[failing.pop()]))
            worker.ended.set()
        else:
            launch_well(worker, asked)

    monkeypatch.setattr(IdleWorker, "launch", launch)
    monkeypatch.setattr(succession, "LAST_REQUESTS", GRACE)
    return causes


async def open_like(server, model, path, args=()):
    board, _ = await server.boards.open(Request(Spec((path,), args=args), like=model.id))
    return await server.boards.settled(board.id, 5)


async def named(server, name, path="/logs", **more):
    return await server.boards.amend((await server.open(path, **more)).id, name=name)


async def names(server):
    return {board.id: board.record.name for board in (await server.boards.listing())[0]}


async def until_saved(server, board, refusal):
    await server.until(board, lambda _: server.store.records()[board.id].refusal == refusal)


async def test_the_name_moves_and_the_old_board_sleeps_until_its_link_is_used(serve, monkeypatch):
    monkeypatch.setattr(succession, "LAST_REQUESTS", 1)  # longer than saving takes, under load too
    server = serve()
    old = await named(server, "Paper")
    new = await open_like(server, old, "/other")
    await server.boards.view(old.id)  # its tab closes only now
    await server.until(old, lambda board: board.state == "asleep")
    assert await names(server) == await names(serve()) == {old.id: None, new.id: "Paper"}
    await server.boards.view(old.id)
    assert (await server.boards.settled(old.id)).state == "running"


async def test_a_replaced_board_makes_room_for_its_successor(serve):
    server = serve(max_boards=1)
    old = await server.open()
    await server.boards.view(old.id)
    assert (await open_like(server, old, "/other")).state == "running"


@pytest.mark.parametrize("path", ["/logs", "/kept"])
async def test_nothing_moves_to_the_same_board_or_to_one_with_its_own_name(serve, path):
    server = serve()
    old = await named(server, "Paper")
    kept = await named(server, "Figure 3", "/kept")
    await open_like(server, old, path)
    await asyncio.sleep(3 * GRACE)
    assert await names(server) == {old.id: "Paper", kept.id: "Figure 3"}
    assert len(server.alive) == 2


async def test_a_replaced_board_goes_on_if_it_keeps_logs_or_is_opened_again(serve, monkeypatch):
    monkeypatch.setattr(succession, "LAST_REQUESTS", 0.3)
    server = serve()
    server.scheduler.set("7", "RUNNING")
    keeping = await server.open(job="7", copy="/kept")
    reopened = await server.open()
    left = await server.open("/left")
    await open_like(server, keeping, "/a")
    await open_like(server, reopened, "/b")
    await server.open()
    await open_like(server, left, "/c")
    await server.until(left, lambda board: board.state == "asleep")
    for board in (keeping, reopened):
        assert (await server.boards.get(board.id)).state == "running"


@pytest.mark.parametrize("restarts", [False, True])
async def test_a_refused_board_stays_failed_until_other_flags_take_its_place(serve, restarts):
    server = serve()
    refused = await server.open(args=("--oops",))
    await until_saved(server, refused, REFUSAL)
    if restarts:
        server = serve()
    elsewhere = await server.open("/other")
    (listed,) = [b for b in (await server.boards.listing())[0] if b.id == refused.id]
    assert (listed.state, listed.error) == ("failed", REFUSAL)
    right = await server.open(args=("--tag=x",))
    assert await names(server) == await names(serve()) == {elsewhere.id: None, right.id: None}


async def test_a_name_passes_through_a_refused_board_to_the_one_that_works(serve):
    server = serve()
    old = await named(server, "Paper")
    refused = await open_like(server, old, "/logs", ("--oops",))
    right = await open_like(server, refused, "/other")
    assert await names(serve()) == {old.id: None, right.id: "Paper"}


@pytest.mark.parametrize("where", ["here", "on another server"])
async def test_a_refused_board_with_a_name_stays(serve, where):
    server = serve()
    refused = await server.open(args=("--oops",))
    await until_saved(server, refused, REFUSAL)
    await (server if where == "here" else serve()).boards.amend(refused.id, name="Mine")
    await server.open()
    assert (await names(serve()))[refused.id] == "Mine"


@pytest.mark.parametrize("restarts", [False, True])
async def test_a_board_that_once_worked_stays_when_its_flag_is_refused(serve, causes, restarts):
    server = serve()
    board = await server.open(args=("--old",))
    causes["--old"] = REFUSAL
    if restarts:
        server = serve()
    await server.boards.restart(board.id)
    assert (await server.boards.settled(board.id)).state == "failed"
    await open_like(server, board, "/logs")
    assert board.id in await names(serve())


async def test_a_refused_board_that_came_to_work_stays(serve, causes):
    server = serve()
    board = await server.open(args=("--oops",))
    await until_saved(server, board, REFUSAL)
    causes.clear()  # its plugin was installed
    other = serve()
    await other.boards.restart(board.id)
    await until_saved(other, board, None)
    await server.open()
    assert board.id in await names(serve())


async def test_a_board_that_failed_for_another_cause_stays(serve, causes):
    causes["--slow"] = "The worker did not start within 60 seconds."
    server = serve()
    board = await server.open(args=("--slow",))
    await server.open()
    assert board.id in await names(server)
