"""A board's states, and the limits on how many run."""

import asyncio
import contextlib
import dataclasses
import time

import pytest
import yaml

from jupyter_tb_hpc.boards.board import Board
from jupyter_tb_hpc.boards.record import Record
from jupyter_tb_hpc.boards.spec import Spec
from jupyter_tb_hpc.errors import TooManyError, UnknownError
from jupyter_tb_hpc.portable import wire

from ..support.system import REPOSITORY

pytestmark = pytest.mark.anyio


async def test_simultaneous_requests_share_one_worker(serve):
    server = serve()
    boards = await asyncio.gather(*(server.open() for _ in range(20)))
    assert {(board.id, board.state) for board in boards} == {(boards[0].id, "running")}
    assert len(server.workers) == 1 and server.events == ["starting", "running"]


async def test_nothing_but_the_manager_can_change_a_board(serve):
    board = await serve().open()
    for target, name in ((board, "state"), (board.record, "stopped"), (board.spec, "job")):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(target, name, None)


async def test_viewing_wakes_a_sleeping_board_but_not_a_stopped_one(serve):
    first = serve()
    asleep, stopped = await first.open("/a"), await first.open("/b")
    await first.boards.stop(stopped.id)
    later = serve()
    for board, state in ((asleep, "running"), (stopped, "stopped")):
        await later.boards.view(board.id)
        assert (await later.boards.settled(board.id)).state == state


async def test_a_storm_of_restarts_and_stops_leaves_the_last_word(serve):
    server = serve()
    board = await server.open()
    actions = [server.boards.stop, server.boards.restart] * 20
    await asyncio.gather(*(action(board.id) for action in actions))
    assert (await server.boards.settled(board.id)).state == "running" and len(server.alive) == 1
    assert not (await server.store.load(board.id)).stopped


@pytest.mark.parametrize("first", ["stop", "restart", "forget"])
@pytest.mark.parametrize("second", ["stop", "restart", "forget"])
async def test_a_second_click_never_cuts_a_workers_end_short(serve, first, second):
    server = serve()
    board = await server.open()
    earlier = asyncio.ensure_future(getattr(server.boards, first)(board.id))
    await asyncio.sleep(0.001)
    with contextlib.suppress(UnknownError):
        await getattr(server.boards, second)(board.id)
    await earlier
    for listed in (await server.boards.listing())[0]:
        await server.boards.settled(listed.id)
        assert "forget" not in (first, second) or second == "restart"
    assert not board.worker.is_alive and server.most_alive == 1


async def test_a_worker_that_ends_fails_its_board_until_a_restart(serve):
    server = serve()
    board = await server.open()
    board.worker.on_message(wire.Failed("Out of luck."))
    await board.worker.stop()
    assert (await server.until(board, lambda b: b.state == "failed")).error == "Out of luck."
    await server.boards.view(board.id)
    assert len(server.workers) == 1
    await server.boards.restart(board.id)
    assert (await server.boards.settled(board.id)).error is None


async def test_late_news_from_a_stopped_worker_is_dropped(serve):
    server = serve()
    board = await server.open()
    tell = board.worker.on_message
    await server.boards.stop(board.id)
    tell(wire.Ready())
    assert (await server.boards.get(board.id)).state == "stopped"


async def test_each_origin_replaces_only_its_own_warnings(serve):
    server = serve()
    server.scheduler.set("7", "RUNNING")
    board = await server.open(job="7", copy="/kept")
    problem = wire.CopyState("paused", "b")
    for message in (wire.Status(warnings=["a"]), problem, wire.Status("", ["c"])):
        board.worker.on_message(message)
    assert (await server.boards.get(board.id)).warnings == ["b", "c"]


async def test_room_is_made_only_at_the_cost_of_a_board_that_nobody_views(serve):
    server = serve(max_boards=2)
    viewed, unviewed = await server.open("/a"), await server.open("/b")
    await server.boards.view(viewed.id)
    await server.boards.view((await server.open("/c")).id)
    assert (await server.boards.get(unviewed.id)).state == "asleep"
    with pytest.raises(TooManyError, match="max_boards"):
        await server.open("/d")
    assert len((await server.boards.listing())[0]) == 3


async def test_an_idle_board_sleeps_unless_it_keeps_logs(serve):
    server = serve(cull_inactive_timeout=0.05)
    server.scheduler.set("7", "RUNNING")
    keeping, idle = await server.open(job="7", copy="/kept"), await server.open()
    await server.until(idle, lambda board: board.state == "asleep")
    assert (await server.boards.get(keeping.id)).state == "running"


async def test_a_slow_start_does_not_count_as_idleness(serve):
    server = serve(cull_inactive_timeout=0.1)
    server.seconds_to_start = 0.17
    began = time.monotonic()
    await server.until(await server.open(), lambda board: board.state == "asleep")
    assert time.monotonic() - began >= 0.27


async def test_a_board_forgotten_on_another_server_goes_here_too(serve):
    first, second = serve(), serve()
    board = await first.open()
    assert [known.id for known in (await second.boards.listing())[0]] == [board.id]
    await first.boards.forget(board.id)
    assert await second.boards.listing() == ([], 0) and first.events[-1] == "forgotten"
    with pytest.raises(UnknownError, match="There is no board"):
        await second.boards.get(board.id)


async def test_a_short_listing_still_has_every_board_that_this_server_has_run(serve):
    earlier = serve()
    ids = [(await earlier.open(path)).id for path in ("/a", "/b", "/c")]
    later = serve()
    await later.boards.view(ids[0])
    boards, older = await later.boards.listing(recent=1)
    assert ([board.id for board in boards], older) == ([ids[2], ids[0]], 1)


def test_a_description_has_the_documented_fields():
    schemas = yaml.safe_load((REPOSITORY / "docs/openapi.yaml").read_text())["components"][
        "schemas"
    ]
    described = Board(Record(Spec(("/logs",))), "asleep").describe("/")
    assert set(described) == set(schemas["Board"]["properties"])
