"""What a board inside a job does as the job's state changes."""

import pytest

from jupyter_tb_hpc.errors import NotAllowedError, RefusedError
from jupyter_tb_hpc.portable import wire
from jupyter_tb_hpc.schedulers.base import ENDINGS
from jupyter_tb_hpc.schedulers.slurm import FIELD, ROW, parse_jobs

pytestmark = pytest.mark.anyio


async def test_a_pending_task_waits_and_then_reads_the_path_with_its_number(serve):
    server = serve(job_memory_limit=5, memory_limit=9)
    server.scheduler.set("7_1", "PENDING", number=None, reason="Priority")
    board = await server.open("/scratch/$SLURM_JOB_ID", job="7_1")
    assert "is pending (Priority)" in board.waiting and server.workers == []
    server.scheduler.set("7_1", "RUNNING", number="8")
    launch = (await server.until(board, lambda b: b.state == "running")).worker.launched
    assert (launch.logdirs, launch.place) == (["/scratch/8"], wire.InJob("8"))
    assert launch.memory_limit == 5


@pytest.mark.parametrize("state", ENDINGS)
async def test_each_ending_is_told_and_saved(serve, state):
    server = serve()
    server.scheduler.set("7", "RUNNING")
    board = await server.open(job="7")
    server.scheduler.set("7", state)
    await board.worker.stop()
    assert f"({state})" in (await server.until(board, lambda b: b.state == "failed")).error
    assert f"({state})" in (await server.store.load(board.id)).job_ending


async def test_after_the_job_its_copy_is_served_from_here(serve):
    server = serve()
    server.scheduler.set("7", "RUNNING")
    first = await server.open(job="7", mirror="/kept")
    assert first.worker.launched.place == wire.InJob("7", "/kept")
    server.scheduler.set("7", "COMPLETED")
    await first.worker.stop()
    board = await server.until(first, lambda b: b.worker is not first.worker)
    assert board.worker.launched.logdirs == ["/kept"] and not board.worker.is_in_job
    assert "This is the copy" in board.warnings[0]


async def test_a_requeued_job_is_followed_but_a_lost_step_is_not_retried(serve):
    server = serve()
    server.scheduler.set("7", "RUNNING", started="first")
    first = await server.open(job="7")
    server.scheduler.set("7", "RUNNING", started="second")
    await first.worker.stop()
    second = await server.until(first, lambda b: b.worker is not first.worker)
    await second.worker.stop()
    failed = await server.until(first, lambda board: board.state == "failed")
    assert "Job 7 is not affected" in failed.error and len(server.workers) == 2


async def test_a_silent_scheduler_fails_a_new_board_but_not_a_waiting_one(serve):
    server = serve()
    server.scheduler.set("7", "PENDING")
    waiting = await server.open("/a", job="7")
    server.scheduler.is_down = True
    assert "does not answer" in (await server.open("/b", job="7")).error
    await server.until(waiting, lambda board: "does not answer" in board.waiting)
    server.scheduler.is_down = False
    server.scheduler.set("7", "RUNNING")
    await server.until(waiting, lambda board: board.state == "running")


async def test_only_ones_own_jobs_can_be_named(serve):
    scheduler = serve().scheduler
    scheduler.set("7", "RUNNING", uid=12345)
    with pytest.raises(NotAllowedError, match="another user's"):
        await scheduler.own_job("7")
    for text in ("0", "--help", "7;8", ""):
        with pytest.raises(RefusedError, match="not a job id"):
            await scheduler.own_job(text)


def test_a_job_name_may_hold_any_printable_character():
    row = FIELD.join(["7_1", "7", "5", "PENDING", "", "1:00", "N/A", "None", "a|b\nc", "/w"])
    (job,) = parse_jobs(f"{row}{ROW}\n")
    assert (job.id, job.number, job.name, job.is_running) == ("7_1", None, "a|b\nc", False)
