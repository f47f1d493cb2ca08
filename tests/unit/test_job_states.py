"""What a board inside a job does as the job's state changes."""

import pytest

from jupyter_tb_hpc.boards.requests import RequestReader
from jupyter_tb_hpc.environments.catalog import EnvironmentCatalog
from jupyter_tb_hpc.errors import NotAllowedError, RefusedError
from jupyter_tb_hpc.logdirs.resolve import RootPolicy
from jupyter_tb_hpc.portable import wire
from jupyter_tb_hpc.schedulers.slurm import STATES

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


@pytest.mark.parametrize("state", [state for state, meaning in STATES.items() if meaning.cause])
async def test_each_ending_is_told_and_saved(serve, state):
    server = serve()
    server.scheduler.set("7", "RUNNING")
    board = await server.open(job="7")
    server.scheduler.set("7", state)
    await board.worker.stop()
    assert f"({state})" in (await server.until(board, lambda b: b.state == "failed")).error
    assert f"({state})" in (await server.store.load(board.id)).job_ending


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


async def test_a_job_that_is_ending_or_left_the_queue_is_told_as_such(serve):
    server = serve()
    server.scheduler.set("7", "COMPLETING")
    assert (await server.open(job="7")).waiting == "Job 7 is ending. Slurm has yet to say how."
    server.scheduler.set("8_1", "PENDING")
    board = await server.open(job="8_1")
    del server.scheduler.jobs["8_1"]
    error = (await server.until(board, lambda b: b.state == "failed")).error
    assert error.startswith("Job 8_1 left the queue before it was seen to run.")


@pytest.mark.parametrize(
    ("state", "ending", "is_saved"),
    [("TIMEOUT", "reached its time limit", True), ("UNKNOWN", "no longer says how", False)],
)
async def test_a_job_that_ended_while_jupyter_was_down_is_told(serve, state, ending, is_saved):
    first, later = serve(), serve()
    first.scheduler.set("7", "RUNNING")
    board = await first.open(job="7")
    await first.boards.close()
    later.scheduler.set("7", state)
    assert ending in (await later.reviewed(board)).record.job_ending
    assert later.workers == []
    # Another cluster on the same home knows none of this one's jobs.
    assert bool((await first.store.load(board.id)).job_ending) == is_saved


async def test_sleeping_boards_of_running_jobs_share_one_question(serve):
    first, later = serve(), serve()
    for job in "123":
        for server in (first, later):
            server.scheduler.set(job, "RUNNING")
        await first.open(job=job)
    for _ in range(5):
        await later.upkeep.review((await later.boards.listing())[0])
    assert later.scheduler.questions == 1


async def test_where_a_step_would_block_the_training_there_is_none(serve):
    server = serve()
    server.scheduler.set("7", "RUNNING")
    server.scheduler.no_steps = "Too old."
    assert (await server.open(job="7")).error == "Too old." and server.workers == []


@pytest.mark.parametrize(
    ("job", "path", "title"),
    [
        ("7", "/lscratch/7", "train (job 7)"),
        ("7", "/lscratch/job_7/logs", "train (job 7): logs"),
        ("7", "/lscratch/7/resnet70", "train (job 7): resnet70"),
        ("8_2", "/lscratch/$SLURM_JOB_ID", "train (job 8_2)"),
    ],
)
async def test_a_board_is_named_after_its_job(serve, job, path, title):
    server = serve()
    server.scheduler.set(job, "RUNNING", name="train")
    assert (await server.open(path, job=job)).describe("/")["title"] == title


@pytest.mark.parametrize(
    "text", ["/tmp/job_$SLURM_JOB_ID", "/data/8/${SLURM_JOBID}_a", "/tmp/$SLURM_ARRAY_TASK_ID"]
)
async def test_an_array_tasks_board_keeps_its_id_when_the_task_starts(serve, text):
    scheduler = serve().scheduler
    reader = RequestReader(RootPolicy("/", []), EnvironmentCatalog({}, None, None, ""), scheduler)
    scheduler.set("7_8", "PENDING", number=None)
    pending = await reader.read({"logdirs": [text], "job": "7_8"})
    scheduler.set("7_8", "RUNNING", number="8")
    assert (await reader.read({"logdirs": [text], "job": "7_8"})).spec == pending.spec
    written_out = await reader.read({"logdirs": ["/tmp/job_8/resnet8"], "job": "7_8"})
    assert written_out.spec.logdirs == ("/tmp/job_$SLURM_JOB_ID/resnet8",)
