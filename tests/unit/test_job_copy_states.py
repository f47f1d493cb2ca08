"""What a board says of its copy, and when it goes on copying by itself."""

import asyncio
import shutil
import time
from pathlib import Path

import pytest

from jupyter_tb_hpc.boards.copies import prepare_copy, proposed_directory
from jupyter_tb_hpc.boards.spec import Spec
from jupyter_tb_hpc.errors import TooManyError
from jupyter_tb_hpc.logdirs.resolve import RootPolicy
from jupyter_tb_hpc.portable import wire
from jupyter_tb_hpc.portable.keeping.marks import Mark, read_marks, remove_mark, write_mark

from ..support.events import write_run

pytestmark = pytest.mark.anyio


@pytest.fixture
def copy(tmp_path):
    (tmp_path / "kept").mkdir()
    return str(tmp_path / "kept")


def keep(board, state):
    """Do what the keeper in the board's worker would."""
    copy, attempt = board.record.copy, board.worker.launched.place.attempt
    write_run(Path(copy) / "logs")
    write_mark(copy, attempt, Mark(state, time.time(), 1e9, host="cn1", attempt=attempt))
    remove_mark(copy, f"awaited-{attempt}")
    board.worker.on_message(wire.CopyState("copying"))


async def keeping(server, copy, state="copying", path="/logs"):
    server.scheduler.set("7", "RUNNING")
    keep(board := await server.open(path, job="7", copy=copy), state)
    return await server.boards.get(board.id)


async def after_job(server, board):
    server.scheduler.set("7", "COMPLETED")
    await board.worker.stop()
    return await server.until(board, lambda b: b.record.job_ending and b.is_settled)


@pytest.mark.parametrize(("left", "state"), [("finished", "complete"), ("copying", "incomplete")])
async def test_after_the_job_its_copy_is_served_and_judged(serve, copy, left, state):
    server = serve()
    board = await keeping(server, copy, left)
    assert board.copy_state == "copying"
    board = await after_job(server, board)
    assert board.worker.launched.logdirs == [copy] and not board.worker.is_in_job
    assert board.copy_state == state
    if state == "complete":
        assert board.warnings == []
    else:
        assert "after 2001-09-" in board.warnings[1] and "Jupyter" not in board.warnings[1]
    assert (await serve().reviewed(board)).copy_state == state


@pytest.mark.parametrize("is_remembered", [True, False], ids=["job", "task of an array"])
async def test_a_job_that_is_cancelled_while_it_waits_never_ran(serve, copy, is_remembered):
    server = serve()
    server.scheduler.set("7", "PENDING", nodes=())
    board = await server.open(job="7", copy=copy)
    server.scheduler.set("7", "CANCELLED")
    if not is_remembered:
        del server.scheduler.jobs["7"]
    board = await server.until(board, lambda b: b.state == "failed")
    assert board.error.endswith("never ran.") and not board.can_restart
    for seen in (board, await serve().reviewed(board)):
        assert (seen.copy_state, seen.warnings) == (None, [])
    assert read_marks(copy) == {}  # so a board on the folder above warns of nothing either


async def test_a_requeued_job_that_is_cancelled_while_it_waits_did_run(serve, copy):
    server = serve()
    board = await keeping(server, copy, "paused")
    server.scheduler.attempt = "1"
    server.scheduler.set("7", "PENDING", nodes=())
    await board.worker.stop()
    await server.until(board, lambda b: b.waiting)
    del server.scheduler.jobs["7"]
    board = await server.until(board, lambda b: b.record.job_ending and b.is_settled)
    assert "never ran" not in board.record.job_ending and board.copy_state == "incomplete"


@pytest.mark.parametrize("left", ["paused", "copying"], ids=["stopped", "killed"])
async def test_a_job_that_ended_while_jupyter_was_stopped_blames_no_node(serve, copy, left):
    first, later = serve(), serve()
    board = await keeping(first, copy, left)
    await first.boards.close()
    later.scheduler.set("7", "COMPLETED")
    warning = (await later.reviewed(board)).warnings[1]
    assert "Jupyter was stopped" in warning and "node" not in warning.replace(copy, "")


@pytest.mark.parametrize("note", [None, "Other logs were not kept."])
async def test_after_its_job_a_board_opens_the_copy_that_the_script_kept(serve, copy, note):
    server = serve()
    server.scheduler.set("7", "RUNNING")
    board = await server.open(job="7")
    board.worker.on_message(wire.ScriptCopies([copy], note))
    while not (await server.store.load(board.id)).script_copies:  # Jupyter may stop at any time
        await asyncio.sleep(0.001)
    board = await after_job(server, board)
    assert board.worker.launched.logdirs == [copy] and not board.worker.is_in_job
    assert board.warnings == ([note] if note else [])


async def test_the_limit_on_boards_says_what_holds_them_and_what_helps(serve, copy):
    server = serve(max_boards=2)
    await keeping(server, copy)
    server.scheduler.set("8", "PENDING", nodes=())
    await server.open(job="8", copy=copy)
    with pytest.raises(TooManyError, match="2 keep the logs of jobs 7, 8") as refusal:
        await server.open("/other")
    assert "wait a minute" not in str(refusal.value) and "tb-hpc keep" in str(refusal.value)


def test_the_proposed_folder_is_one_that_the_site_allows(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    spec = Spec((f"{tmp_path}/node/7/logs",), job="7")
    for name in ("home", "node", "project"):
        (tmp_path / name).mkdir()

    def proposed(*roots):
        policy = RootPolicy(str(tmp_path), list(roots))
        if directory := proposed_directory(spec, policy):
            prepare_copy(spec, directory, "/", policy)
        return directory

    assert proposed() == proposed("project", "~") == "~/tensorboard-logs"
    unfit = ["node", "node/$SLURM_JOB_ID", "missing"]
    assert proposed(*unfit, "project") == f"{tmp_path}/project/tensorboard-logs"
    assert proposed(*unfit) is None


async def test_a_job_that_ends_between_two_polls_has_no_copy(serve, copy):
    server = serve()
    server.scheduler.set("7", "PENDING")
    board = await server.open(job="7", copy=copy)
    assert (board.copy_state, board.warnings) == ("paused", [])
    server.scheduler.set("7", "COMPLETED")
    board = await server.until(board, lambda b: b.state == "failed")
    assert "ended before copying began" in board.error and board.copy_state == "incomplete"


async def test_a_start_that_was_missed_keeps_the_copy_from_being_complete(serve, copy):
    server = serve()
    board = await keeping(server, copy, "finished")
    server.scheduler.attempt = "1"
    server.scheduler.set("7", "PENDING")
    await board.worker.stop()
    await server.until(board, lambda b: b.waiting)
    server.scheduler.attempt = "2"
    server.scheduler.set("7", "RUNNING")
    keep(board := await server.until(board, lambda b: b.state == "running"), "finished")
    assert (await after_job(server, board)).copy_state == "incomplete"


@pytest.mark.parametrize(
    ("ending", "nodes", "state"),
    [
        ("COMPLETED", ("cn1",), "incomplete"),
        ("CANCELLED", (), "complete"),  # in the queue
        ("UNKNOWN", (), "incomplete"),
    ],
)
async def test_a_requeue_that_jupyter_did_not_see(serve, copy, ending, nodes, state):
    first, later = serve(), serve()
    board = await keeping(first, copy, "finished")
    await first.boards.close()
    later.scheduler.attempt = "1"
    later.scheduler.set("7", ending, nodes=nodes)
    assert (await later.reviewed(board)).copy_state == state


@pytest.mark.parametrize("cause", ["stop", "failure"])
async def test_a_board_that_copies_no_more_says_so(serve, copy, cause):
    server = serve()
    board = await keeping(server, copy, "paused")
    await (server.boards.stop(board.id) if cause == "stop" else board.worker.stop())
    board = await server.until(board, lambda b: not b.is_active)
    assert board.copy_state == "paused" and "are not being kept" in board.warnings[0]
    assert not (await server.reviewed(board)).is_active


async def test_a_new_server_resumes_copies_and_nothing_else_even_while_slurm_is_down(serve, copy):
    first, later = serve(), serve()
    board = await keeping(first, copy)
    await first.open("/not/kept", job="7")
    await first.boards.stop((await first.open("/stopped", job="7", copy=copy)).id)
    await first.boards.close()
    later.scheduler.is_down = True
    later.upkeep.start()
    await later.until(board, lambda b: b.waiting)
    later.scheduler.set("7", "RUNNING")
    later.scheduler.is_down = False
    await later.until(board, lambda b: b.state == "running")
    assert [worker.launched.place.copy for worker in later.workers] == [copy]


async def test_max_boards_never_ends_a_copy_and_one_that_it_holds_back_says_so(serve, copy):
    first, later = serve(), serve(max_boards=1)
    board = await keeping(first, copy, "paused")
    await first.boards.close()
    other = await keeping(later, copy, "paused", "/other")
    held_back = await later.reviewed(board)
    assert (held_back.state, held_back.copy_state) == ("asleep", "paused")
    assert "are not being kept" in held_back.warnings[0]
    await later.boards.stop(other.id)
    assert (await later.reviewed(board)).is_active


async def test_another_server_that_stops_the_board_leaves_the_link_to_the_copy(serve, copy):
    first, second = serve(), serve()
    second.scheduler.set("7", "RUNNING")
    board = await second.open(job="7")
    await keeping(first, copy)
    await second.boards.stop(board.id)
    assert (await serve().store.load(board.id)).copy == copy
    there = await second.reviewed(board)
    assert (there.record.copy, there.copy_state) == (copy, "copying")


async def test_a_copy_that_cannot_vouch_for_itself_is_not_complete(serve, copy, tmp_path):
    server = serve()
    board = await after_job(server, await keeping(server, copy, "finished"))
    shutil.rmtree(Path(copy, ".tb-hpc"))  # as the first release left its copies
    assert "does not record whether" in (await serve().reviewed(board)).warnings[1]
    (tmp_path / "kept").rename(tmp_path / "moved")
    gone = await serve().reviewed(board)
    assert gone.copy_state == "incomplete" and "No such file" in gone.warnings[1]
