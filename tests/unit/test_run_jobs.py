"""Which job wrote a run, and what its end says of the run."""

import os
import time

import pytest

from jupyter_tb_hpc.portable import jobs
from jupyter_tb_hpc.portable.jobs import JobHistory, JobRecord
from jupyter_tb_hpc.portable.keeping import on_node
from jupyter_tb_hpc.portable.keeping.marks import Mark, write_mark
from jupyter_tb_hpc.portable.overview.jobs import OwnJob
from jupyter_tb_hpc.portable.overview.jobs.output import REPORT_BEGINS, REPORT_ENDS
from jupyter_tb_hpc.portable.overview.judging import Evidence

from ..support.events import START, append, curve, hyperparameters
from ..support.judged import LATER, document, judgement_of
from ..support.libraries import falling, write
from ..support.reference import loaded

ALWAYS = ((0, 2e9),)
TRACEBACK = 'Traceback (most recent call last):\n  File "train.py"\nValueError: no\n'
REPORT = f"{REPORT_BEGINS}\n{TRACEBACK}Detected 1 oom_kill\n{REPORT_ENDS} 3.\n"
EXITS_3 = {"outcome": "failed", "cause": "it failed with exit status 3", "exit_code": 3}


def log(folder, began=10, until=100, host="cn1.site.org", steps=range(9), **hparams):
    """Times are in seconds after `START`."""
    data = hyperparameters(hparams, START + began) if hparams else b""
    data += curve(steps[:1], value=falling, wall_time=START + began)
    data += curve(steps[1:], value=falling, wall_time=START + until)
    return append(folder, data, f"events.out.tfevents.{int(START + began)}.{host}.42.0")


def job(number, outcome="killed", started=0, ended=110, task=None, **more):
    facts = {"cause": jobs.TIME_LIMIT * (outcome == "killed"), "nodes": ("cn1",), "state": "X"}
    if task is not None:
        facts |= {"array": "7000", "task": str(task)}
    name = str(number) if task is None else f"7000_{task}"
    end = None if outcome == "running" else START + ended
    return JobRecord(name, str(number), outcome, START + started, end, **facts | more)


def runs_in(folder, *records, spans=ALWAYS, **more):
    return document(folder, history=JobHistory(records, spans), **more)["runs"]


def jobs_of(folder, *records, **more):
    runs = runs_in(folder, *records, **more)
    return {name: run["job"] and run["job"]["id"] for name, run in runs.items()}


def output(path, text, at=110):
    write(path, text)
    os.utime(path, (START + at, START + at))
    return str(path)


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([job(5001)], "5001"),
        ([job(5001), job(5002)], None),
        ([job(5001), job(5002, nodes=("cn2",))], "5001"),
        ([job(5001), job(5002, started=50)], "5001"),
        ([job(5001, started=-50, ended=5), job(5002, started=6)], "5002"),
        ([job(5001, started=70, ended=170)], "5001"),  # The node's clock is a minute behind.
        ([job(5001, started=-500, ended=-200)], None),
        ([job(5001, nodes=("cn2",))], None),
    ],
)
def test_by_host_and_time(tmp_path, records, expected):
    log(tmp_path)
    assert jobs_of(tmp_path, *records) == {".": expected}


@pytest.mark.parametrize(
    ("name", "hparams", "expected"),
    [
        ("7000_0", {}, "7000_0"),
        ("7000/1", {}, "7000_1"),
        ("sweep-7000/task_0", {}, "7000_0"),
        ("run-7002", {}, "7000_1"),
        ("a", {"slurm_job_id": 7000}, "7000_2"),
        ("7000/seed0", {}, None),
        ("7000_5", {}, None),
        ("a", {"slurm_job_id": 1234}, None),
        ("seed_1", {}, None),
    ],
)
def test_tasks_that_start_in_one_second_go_by_ids(tmp_path, name, hparams, expected):
    log(tmp_path / name, **hparams)
    tasks = [job(7001, task=0), job(7002, task=1), job(7000, task=2)]
    assert jobs_of(tmp_path, *tasks) == {name: expected}


def test_the_folder_decides_unless_it_holds_the_other_jobs_too(tmp_path):
    for name in ("a/logs", "b/logs", "logs"):
        log(tmp_path / name)
    places = {5001: tmp_path / "a", 5002: tmp_path / "b", 5003: tmp_path}
    records = [job(number, workdir=str(place)) for number, place in places.items()]
    assert jobs_of(tmp_path, *records) == {"a/logs": "5001", "b/logs": "5002", "logs": None}


def test_runs_of_forgotten_jobs_do_not_fall_to_the_one_that_is_left(tmp_path):
    left = job(5001, "running", workdir=str(tmp_path))
    log(tmp_path / "a")
    (alone,) = runs_in(tmp_path, left, spans=()).values()
    assert (alone["fate"], alone["guessed"], alone["job"]["id"]) == ("stalled", True, "5001")
    log(tmp_path / "b")
    assert jobs_of(tmp_path, left, spans=()) == {"a": None, "b": None}


def test_another_users_run_has_no_job_of_ours(tmp_path, monkeypatch):
    log(tmp_path)
    monkeypatch.setattr(os, "getuid", lambda: 54321)
    assert jobs_of(tmp_path, job(5001)) == {".": None}


def test_a_resumed_training_lists_its_jobs_and_goes_by_the_last(tmp_path):
    log(tmp_path / "5001")
    log(tmp_path / "5001", 1010, 1100, "cn2", range(9, 20))
    second = job(5002, "completed", 1000, 1110, nodes=("cn2",), exit_code=0)
    (run,) = runs_in(tmp_path, second, job(5001)).values()
    assert (run["jobs"], run["fate"]) == (["5001", "5002"], "finished")


@pytest.mark.parametrize(
    ("record", "printed", "fate", "words"),
    [
        ({"outcome": "killed"}, "", "failed", "Job 5001 ended: it reached its time limit."),
        ({"outcome": "running"}, "", "stalled", "Job 5001 still runs"),
        ({"outcome": "running", "is_session": True}, "", "unknown?", ""),
        ({"outcome": "killed", "ended": 9000}, "", "failed?", "nothing for 148 minutes"),
        ({"outcome": "killed", "ended": 9000, "is_session": True}, "", "unknown?", ""),
        ({"outcome": "completed"}, "Done\n", "finished", "exit status 0"),
        ({"outcome": "completed"}, None, "finished?", "exit status 0"),
        ({"outcome": "completed"}, TRACEBACK + "Done\n", "failed?", "ends in a crash"),
        ({"outcome": "completed"}, "job.sh: line 3: 17 Killed python", "failed?", "crash"),
        ({"outcome": "completed"}, "Exception ignored in: x\n" + TRACEBACK, "finished", ""),
        ({"outcome": "completed"}, TRACEBACK + 50 * "epoch\n", "finished", ""),
        ({"outcome": "completed"}, "error: Detected 1 oom_kill event", "failed", "out of memory"),
        ({"outcome": "completed"}, TRACEBACK + 50 * "sent a/file.pt\n", "failed?", "crash"),
        ({"outcome": "completed"}, "srun: error: cn2: task 0: Killed\nDone", "failed?", "crash"),
        ({"outcome": "failed", "cause": "a step failed", "exit_code": 0}, "", "failed?", "a step"),
        (EXITS_3, "Done\n", "failed", "status 3"),
        (EXITS_3, f"Done\n{REPORT}", "finished?", "a report"),
        (EXITS_3, REPORT.partition("\n")[2], "finished?", "a report"),
        (EXITS_3, TRACEBACK + REPORT, "failed?", "crash"),
        (EXITS_3, REPORT + "error: no data\n", "failed", "status 3"),
        ({"outcome": "forgotten"}, "Done\n", "unknown?", ""),
        (
            {"outcome": "forgotten"},
            "*** JOB 5001 ON cn1 CANCELLED AT 2023-11-14T22:15:00 DUE TO PREEMPTION ***",
            "failed",
            "it was preempted",
        ),
    ],
)
def test_the_jobs_end_settles_the_fate(tmp_path, record, printed, fate, words):
    log(tmp_path / "logs")
    path = printed is not None and output(tmp_path / "out", printed)
    (run,) = runs_in(tmp_path / "logs", job(5001, **record, output=path or None)).values()
    assert run["fate"] + "?" * run["guessed"] == fate and words in run["reason"]


def test_a_jobs_end_says_nothing_of_its_earlier_trainings_or_of_a_reached_budget(tmp_path):
    log(tmp_path / "first", 10, 40)
    log(tmp_path / "second", 50, 100)
    fates = {name: run["fate"] for name, run in runs_in(tmp_path, job(5001)).items()}
    assert fates == {"first": "unknown", "second": "failed"}
    log(tmp_path / "done/run", max_steps=9)
    assert runs_in(tmp_path / "done", job(5001))["run"]["fate"] == "finished"


def test_an_output_that_a_later_job_has_written_is_not_this_ones(tmp_path):
    log(tmp_path / "logs")
    first = job(5001, "completed", output=output(tmp_path / "train.out", TRACEBACK, at=150))
    later = job(5002, "failed", 120, 150, output=first.output)
    judgement = judgement_of(tmp_path / "logs", history=JobHistory((first, later), ALWAYS))
    assert judgement.fates["."].name == "finished" and judgement.output_of(".") is None


def test_at_the_end_of_a_jobs_script_its_trainer_is_not_running(tmp_path):
    log(tmp_path / "logs")
    for printed, is_gone, fate in (
        ("", False, "running"),
        ("", True, "unknown"),
        (TRACEBACK, False, "failed"),  # It ran on another node, or its file names no process.
    ):
        own = job(5001, "running", output=output(tmp_path / "out", printed))
        more = {"now": START + 101, "own_job": OwnJob("5001", lambda _, gone=is_gone: gone)}
        assert runs_in(tmp_path / "logs", own, **more)["."]["fate"] == fate


def test_a_crash_is_not_laid_on_the_training_that_followed_it(tmp_path):
    log(tmp_path / "logs/first", 10, 40, steps=range(3))
    log(tmp_path / "logs/second", 50, 100)
    both = job(5001, "completed", output=output(tmp_path / "out", TRACEBACK + "Done\n"))
    second = runs_in(tmp_path / "logs", both)["second"]
    assert second["fate"] != "failed" and second["guessed"]


def test_seeds_below_an_arrays_number_are_not_taken_for_its_tasks(tmp_path):
    for seed in (1, 2, 3):
        log(tmp_path / f"7000/{seed}")
    tasks = [job(7001, task=0), job(7002, task=1), job(7000, task=2)]
    assert set(jobs_of(tmp_path, *tasks).values()) == {None}


def test_a_deleted_run_no_longer_casts_doubt_on_the_tasks_of_others(tmp_path):
    stray = log(tmp_path / "7000/9")
    log(tmp_path / "7000/1")
    logs = loaded(tmp_path)
    evidence = Evidence(logs)
    evidence.history = JobHistory((job(7001, task=0), job(7002, task=1)), ALWAYS)
    assert evidence.judged(LATER).ran["7000/1"].job is None
    stray.unlink()
    logs.refresh()
    assert evidence.judged(LATER).ran["7000/1"].job.id == "7000_1"


def test_a_run_that_began_after_the_last_answer_has_no_job_yet(tmp_path):
    log(tmp_path)
    earlier = job(5001, "running", workdir=str(tmp_path))
    history = JobHistory((earlier,), ((0, START + 5),), answered_at=START + 5)
    assert document(tmp_path, history=history)["runs"]["."]["job"] is None


def kept(copy, name, paths, **facts):
    lengths = {str(path.relative_to(copy)): path.stat().st_size for path in paths}
    mark = Mark("finished", START + 105, host="cn1", began=START, lengths=lengths, **facts)
    write_mark(str(copy), name, mark)


def test_keep_knows_its_job_with_no_scheduler_and_after_slurm_has_forgotten(tmp_path):
    printed = output(tmp_path / "out", "*** JOB 8 ON a CANCELLED AT 1 DUE TO TIME LIMIT ***")
    copy = tmp_path / "copy"
    kept(copy, "a", [log(copy / "a")], job="123[4].server", exit_status=3)
    kept(copy, "b", [log(copy / "b")], job="8", job_id="7_1", exit_status=-15, output=printed)
    runs = runs_in(copy)
    expected = {"id": "123[4].server", "state": None, "exit_code": 3, "output": None}
    assert runs["a"]["job"] == expected and "status 3" in runs["a"]["reason"]
    assert runs["b"]["reason"] == "Job 7_1 ended: it reached its time limit."


def test_keepers_that_share_a_source_do_not_pass_their_ends_to_each_others_runs(tmp_path):
    paths = [log(tmp_path / "5001"), log(tmp_path / "other")]
    kept(tmp_path, "a", paths, job="5001", exit_status=0)
    kept(tmp_path, "b", paths, job="5002", pid=2, exit_status=1)
    runs = runs_in(tmp_path)
    assert jobs_of(tmp_path) == {"5001": "5001", "other": None}
    assert [run["fate"] for run in runs.values()] == ["finished", "finished"]


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ("SLURM_JOB_ID=8 SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=0", "7_0"),
        ("PBS_JOBID=123[4].server", "123[4].server"),
        ("LSB_JOBID=9 LSB_JOBINDEX=0", "9"),
        ("LSB_JOBID=9 LSB_JOBINDEX=2", "9[2]"),
        ("JOB_ID=9 SGE_TASK_ID=undefined", "9"),
        ("JOB_ID=9 SGE_TASK_ID=2", "9.2"),
        ("JOB_ID=9", None),
    ],
)
def test_each_scheduler_names_its_job(monkeypatch, variables, expected):
    monkeypatch.setattr(os, "environ", dict(each.split("=") for each in variables.split()))
    assert on_node.current_job_id() == expected


def test_a_running_jobs_output_is_read_as_it_is_now(tmp_path):
    log(tmp_path / "logs")
    path = output(tmp_path / "out", "\x1b[32mone\x1b[0m\n 10%\r 99%\r\n", time.time() - START)
    history = JobHistory((job(5001, "running", output=path),), ALWAYS)
    assert judgement_of(tmp_path / "logs", history=history).output_of(".") == (
        path,
        ("one", " 99%"),
    )
