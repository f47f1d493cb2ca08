"""The list of jobs: its age, whose logs are whose, and what looking costs a job."""

import asyncio
import os
import time
from datetime import datetime

import pytest

from jupyter_tb_hpc.jobs import listing, scratch
from jupyter_tb_hpc.jobs.listing import JobList
from jupyter_tb_hpc.logdirs.resolve import RootPolicy
from jupyter_tb_hpc.portable.keeping.keeper import Keeper
from jupyter_tb_hpc.portable.logtree.sources import LogSources
from jupyter_tb_hpc.schedulers import JOB_VARIABLE

from ..support.events import append, curve, write_run

pytestmark = pytest.mark.anyio
NOW = int(time.time())


@pytest.fixture
def server(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "REFRESHED_AGE", 0)
    server = serve()

    def run(job, ago=600, **more):
        started = datetime.fromtimestamp(NOW - ago).isoformat()
        server.scheduler.set(
            job, "RUNNING", started=started, workdir=str(tmp_path / "home"), **more
        )

    server.run = run
    policy = RootPolicy(str(tmp_path), [], job_variable=JOB_VARIABLE)
    server.list = lambda pattern="": JobList(
        server.queue, pattern, policy, lambda: dict(os.environ)
    )
    return server


def logs_by_job(answer):
    return {
        job["id"]: sorted(os.path.basename(found["path"]) for found in job["logdirs"])
        for job in answer["jobs"]
    }


async def test_logs_are_a_jobs_though_its_nodes_clock_is_behind(server, tmp_path):
    server.run("7", ago=10)
    for name, ago in (("own", 65), ("older", 600)):
        path = append(
            tmp_path / "home" / name, curve([0]), f"events.out.tfevents.{NOW - ago}.5.cn1"
        )
        os.utime(path, (NOW - 60, NOW - 60))
    assert logs_by_job(await server.list().describe()) == {"7": ["own"]}


async def test_the_list_has_an_age_and_follows_refresh_and_what_boards_learn(server):
    server.run("7")
    jobs = server.list()
    assert 0 <= (await jobs.describe())["age"] < 5
    server.scheduler.set("8", "PENDING", reason="Priority", nodes=())
    assert len((await jobs.describe())["jobs"]) == 1
    assert (await jobs.describe(refresh=True))["jobs"][1]["reason"] == "Priority"
    board = await server.open(job="7")
    server.scheduler.set("7", "CANCELLED")
    await board.worker.stop()
    await server.until(board, lambda b: b.state == "failed")
    assert [job["id"] for job in (await jobs.describe())["jobs"]] == ["8"]


async def test_refresh_right_after_a_look_shows_a_new_job_and_many_cost_one_question(
    server, monkeypatch
):
    monkeypatch.setattr(listing, "REFRESHED_AGE", 0.1)
    jobs, questions, ask = server.list(), [], server.scheduler.my_jobs
    monkeypatch.setattr(server.scheduler, "my_jobs", lambda: questions.append(1) or ask())
    assert (await jobs.describe())["jobs"] == []
    server.scheduler.set("8", "PENDING", nodes=())
    answers = await asyncio.gather(*(jobs.describe(refresh=True) for _ in range(5)))
    assert [len(answer["jobs"]) for answer in answers] == [1] * 5
    assert len(questions) == 2


async def test_jobs_that_share_a_home_get_only_their_own_logs(server, tmp_path):
    def log(run, made, host, written=NOW):
        name = f"events.out.tfevents.{made}.{host}.example.77.0"
        os.utime(append(tmp_path / "home/runs" / run, curve([1]), name), (written, written))

    server.run("1001", ago=600)
    server.run("1002", ago=300, nodes=("cn2",))
    server.run("1003", ago=100)
    server.scheduler.set("1004", "PENDING", nodes=(), workdir=str(tmp_path / "home"))
    log("yesterday", NOW - 90_000, "cn1", NOW - 80_000)
    log("first", NOW - 590, "cn1")
    log("second", NOW - 290, "cn2")
    log("version_1003", NOW - 90, "cn1")
    assert logs_by_job(await server.list().describe()) == {
        "1001": ["first"],
        "1002": ["second"],
        "1003": ["version_1003"],
        "1004": [],
    }


async def test_a_scratch_that_jobs_share_shows_no_earlier_jobs_logs(server, tmp_path):
    server.run("7")
    os.utime(append(tmp_path / "local/old", curve([1])), (1, 1))
    write_run(tmp_path / "local/new")
    assert logs_by_job(await server.list(str(tmp_path / "local")).describe()) == {"7": ["new"]}


async def test_jobs_beyond_the_first_eight_are_searched_on_request(server, tmp_path):
    for job in map(str, range(1, 11)):
        server.run(job)
        write_run(tmp_path / job / f"run of {job}")
    jobs = server.list(f"{tmp_path}/$SLURM_JOB_ID")
    assert sum(map(len, logs_by_job(await jobs.describe()).values())) == 8
    assert logs_by_job(await jobs.describe(look="10"))["10"] == ["run of 10"]
    assert len(server.scheduler.steps) == 9


async def test_a_job_with_no_logs_pays_a_few_dozen_steps_at_most(server, tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "FIRST_PAUSE", 0)
    monkeypatch.setattr(scratch, "SHORTEST_PAUSE", 0)
    server.run("7")
    jobs = server.list(f"{tmp_path}/missing/$SLURM_JOB_ID")
    for _ in range(15):
        await jobs.describe()
    assert len(server.scheduler.steps) == 10
    for _ in range(30):
        (job,) = (await jobs.describe(look="7"))["jobs"]
    assert len(server.scheduler.steps) == 36
    assert (job["can_look"], job["look_error"]) == (False, None)


async def test_a_large_array_is_counted_whole_and_hides_no_other_job(server):
    for task in range(1500):
        server.scheduler.set(f"7_{task}", "PENDING", nodes=())
    server.scheduler.set("8", "PENDING", nodes=())
    answer = await server.list().describe()
    assert answer["arrays"] == [{"id": "7", "state": "PENDING", "phase": "waiting", "tasks": 1500}]
    assert (answer["jobs"][-1]["id"], answer["omitted"]) == ("8", 1300)


async def test_where_steps_would_block_a_job_none_is_made_or_offered(server, tmp_path):
    server.run("7")
    server.scheduler.no_steps = "Too old."
    answer = await server.list(str(tmp_path)).describe(look="7")
    assert (answer["notice"], answer["jobs"][0]["scratch"]) == ("Too old.", None)
    assert server.scheduler.steps == []


def run_array(server):
    """As in Slurm, the last task has the array's own number."""
    server.run("1002_1", number="1003")
    server.run("1002_2", number="1002")


@pytest.mark.parametrize(
    ("first", "second"), [("1003", "1002"), ("1002_1", "1002_2"), ("version_1003", "version_1002")]
)
async def test_tasks_of_an_array_get_the_folders_that_are_named_after_them(
    server, tmp_path, first, second
):
    run_array(server)
    for name in (first, second):
        write_run(tmp_path / "home/logs" / name)
    assert logs_by_job(await server.list().describe()) == {"1002_1": [first], "1002_2": [second]}


@pytest.mark.parametrize("copies", [("a", "b"), ("", "")], ids=["one each", "one for both"])
async def test_a_copy_belongs_to_the_job_that_keeps_it(server, tmp_path, monkeypatch, copies):
    run_array(server)
    for number, copy, run in zip(("1003", "1002"), copies, "ab", strict=True):
        monkeypatch.setenv("SLURM_JOB_ID", number)
        source = tmp_path / "node" / number
        write_run(source if copy else source / run)
        keeper = Keeper(LogSources([str(source)], [], []), f"{tmp_path}/home/logs/{copy}", print)
        assert keeper.finish(True, 10)
    assert logs_by_job(await server.list().describe()) == {"1002_1": ["a"], "1002_2": ["b"]}


async def test_a_search_that_finds_nothing_says_so_and_how_to_point_at_the_logs(server, tmp_path):
    server.run("7")
    (tmp_path / "home").mkdir()
    (job,) = (await server.list().describe(look="7"))["jobs"]
    assert (job["logdirs"], job["scratch"]) == ([], None) and job["looked"] < 60
    assert f"Only {tmp_path}/home was searched" in job["look_hint"]
    assert "`jupyter tb-hpc open PATH --job 7`" in job["look_hint"]
