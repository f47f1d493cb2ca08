"""Keeping the logs of a real Slurm's jobs, by a board and by `keep`, however the job ends."""

import contextlib
import json
import os
import shutil
import signal
from pathlib import Path

import psutil
import pytest

from .support import envs
from .support.cluster import slurm_cluster
from .support.events import append, curve, write_run
from .support.jupyter import PAGE_LOAD
from .support.system import as_user, script, wait_until

pytestmark = pytest.mark.site

SCRATCH = "/lscratch/$SLURM_JOB_ID"
WAYS = ["board", "keep"]
ENDINGS = {
    "completed": "COMPLETED",
    "failed": "FAILED",
    "cancelled": "CANCELLED",
    "time limit": "TIMEOUT",
    "requeued": "COMPLETED",
    "cleaning": "COMPLETED",
    "requeued and cancelled": "CANCELLED",
}


@pytest.fixture(scope="module")
def cluster():
    with slurm_cluster() as cluster:
        shutil.copy(Path(__file__).parent / "support/trainer.py", cluster.folder)
        yield cluster


@pytest.fixture(scope="module")
def shared_server(cluster):
    with cluster.jupyter({"max_boards": 20}) as server:
        yield server


class Training:
    """A job that trains on its node's own disk, and whose logs are kept in one of the two ways."""

    def __init__(self, cluster, jupyter, way, name, *options, cleans=False, starter="exec"):
        self.cluster, self.jupyter, self.way = cluster, jupyter, way
        self.notes = Path(cluster.user.pw_dir) / f"{way}-{name}".replace(" ", "-")
        cluster.slurm("mkdir", self.notes)
        programs = envs.site() / "bin"
        command = f"{programs}/python {cluster.folder}/trainer.py {SCRATCH}/logs {self.notes}"
        # A shell between `keep` and the trainer dies of SIGTERM before the trainer has flushed.
        if cleans or name == "cancelled":
            command = f"sh -c '{command}; rm -r {SCRATCH}'"
        if way == "keep":
            command = f"{programs}/jupyter tb-hpc keep {SCRATCH} {self.notes}/copy -- {command}"
        wipe = f"rm -rf {SCRATCH}"  # as a site does between two starts of a job
        self.job = cluster.submit(f"--wrap={wipe}; {starter} {command}", "--time=10", *options)
        self.copy = self.notes / "copy"
        if way == "board":
            self.board = jupyter.open(SCRATCH, job=self.job, mirror=str(self.notes))
            self.copy = Path(self.board.model()["mirror"])

    def wait_for_start(self, number=0):
        wait_until((self.notes / f"began-{100_000 * number}").exists, 120)
        wait_until(lambda: len(list(self.copy.glob("logs/events*"))) > number, 60)

    def requeue_and_hold(self):
        """A board must then wait for the job, as it does for one that has yet to start."""
        self.cluster.slurm("scontrol", "requeuehold", self.job)
        if self.way == "board":
            wait_until(lambda: self.board.model()["waiting"], 60)
        wait_until(lambda: self.cluster.state(self.job) == "PENDING", 60)

    def end(self, status=0):
        (self.notes / "status").write_text(str(status))
        (self.notes / "status").rename(self.notes / "end")

    def written(self):
        return list(map(int, (self.notes / "written").read_text().split()))

    def board_after_job(self):
        wait_until(lambda: self.cluster.state(self.job) not in ("RUNNING", "COMPLETING"), 120)
        if self.way == "keep":
            self.board = self.jupyter.open(self.copy)
        else:
            self.job_ending = wait_until(lambda: self.board.model()["job_ending"], 60)
        return self.board


@pytest.fixture(scope="module")
def ended(cluster, shared_server):
    """All the endings at once, since Slurm is slow to time out and to requeue."""
    trainings = {}
    for ending in sorted(ENDINGS, key=lambda ending: ending not in ("time limit", "requeued")):
        pair = [
            Training(cluster, shared_server, way, ending, cleans=ending == "cleaning")
            for way in WAYS
        ]
        for training in pair:
            trainings[ending, training.way] = training
            training.wait_for_start()
            if ending == "time limit":
                cluster.as_root("scontrol", "update", f"JobId={training.job}", "EndTime=now+1")
            elif ending == "requeued":
                cluster.slurm("scontrol", "requeue", training.job)
            elif ending == "requeued and cancelled":
                training.requeue_and_hold()
                cluster.slurm("scancel", training.job)
            elif ending == "cancelled":
                cluster.slurm("scancel", training.job)
            else:
                training.end(3 if ending == "failed" else 0)
    for way in WAYS:
        trainings["requeued", way].wait_for_start(1)
        trainings["requeued", way].end()
    for training in trainings.values():
        training.board_after_job()
    return trainings


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("ending", ENDINGS)
def test_the_copy_has_every_point_that_the_trainer_wrote(ended, ending, way):
    training = ended[ending, way]
    assert training.cluster.state(training.job) == ENDINGS[ending]
    assert training.board.steps("logs") == training.written()
    assert training.board.after_a_refresh()["mirror_state"] == "complete"
    assert training.board.warnings() == ""
    facts = training.cluster.slurm("scontrol", "-d", "show", "job", training.job)
    assert "DerivedExitCode=0:0" in facts and (" ExitCode=3:0" in facts) == (ending == "failed")


def test_a_time_limit_is_told(ended):
    assert "reached its time limit" in ended["time limit", "board"].job_ending


@pytest.mark.parametrize("way", WAYS)
def test_warning_signals_reach_the_trainer_once_and_stop_nothing(cluster, jupyter, way):
    training = Training(cluster, jupyter, way, "warned", starter="srun")
    training.wait_for_start()
    pid = training.board.until("running")["pid"] if way == "board" else None
    cluster.slurm("scancel", "--signal=USR1", training.job)
    size = (file := next(training.copy.glob("logs/events*"))).stat().st_size
    wait_until(lambda: file.stat().st_size > size + 500)
    training.end()
    assert way == "keep" or training.board.model()["pid"] == pid
    assert training.board_after_job().steps("logs") == training.written()
    assert training.board.after_a_refresh()["mirror_state"] == "complete"
    assert (training.notes / "signals").read_text() == str(signal.SIGUSR1.value)


def test_a_monitor_that_the_script_leaves_running_neither_marks_the_job_nor_the_copy(
    cluster, jupyter
):
    training = Training(cluster, jupyter, "board", "monitored", starter="sleep 100 &")
    training.wait_for_start()
    training.end()
    assert training.board_after_job().model()["mirror_state"] == "complete"
    assert "DerivedExitCode=0:0" in cluster.slurm("scontrol", "-d", "show", "job", training.job)


@pytest.mark.parametrize("is_idle", [False, True], ids=["busy node", "idle node"])
def test_a_sigterm_that_does_not_end_the_job_ends_no_board(cluster, jupyter, is_idle):
    allocate = ["sh", "-c", "salloc --no-shell --nodelist=cn2 2>&1"]
    job = cluster.slurm(*allocate).split()[-1] if is_idle else cluster.submit()
    logs = write_run(cluster.path_on("cn2", f"/lscratch/{job}/logs"))
    board = jupyter.open(SCRATCH, job=job, node="cn2", mirror="~/kept")
    first = board.until("running")["pid"]
    cluster.slurm("scancel", "--signal=TERM", job)
    wait_until(lambda: not is_idle or board.model()["pid"] not in (None, first))
    append(logs, curve(range(20, 30)))
    copy = Path(board.model()["mirror"])
    name = "events.out.tfevents.1"
    wait_until(lambda: (copy / "logs" / name).exists())
    wait_until(lambda: (copy / "logs" / name).read_bytes() == (logs / name).read_bytes())
    wait_until(lambda: board.steps("logs") == list(range(30)))
    assert board.model()["mirror_state"] == "copying"
    cluster.slurm("scancel", job)


@pytest.mark.parametrize("way", WAYS)
def test_after_sigkill_the_board_says_up_to_when_the_copy_goes(cluster, jupyter, way):
    training = Training(cluster, jupyter, way, "killed")
    training.wait_for_start()
    wait_until(lambda: not list(training.copy.glob(".tb-hpc/awaited*")))
    (mark,) = training.copy.glob(".tb-hpc/*.json")
    wait_until(lambda: json.loads(mark.read_text())["up_to"])
    wait_until(lambda: next(training.copy.glob("logs/events*")).stat().st_size > 1000)
    keeper = psutil.Process(json.loads(mark.read_text())["pid"])
    for process in [keeper, *keeper.children()]:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    cluster.slurm("scancel", training.job)
    if way == "keep":  # with no scheduler to ask, only a minute of silence tells
        saved = json.loads(mark.read_text())
        mark.write_text(json.dumps({**saved, "written": saved["written"] - 60}))
    board = training.board_after_job()
    assert board.steps("logs")[:5] == list(range(5))
    assert board.after_a_refresh()["mirror_state"] == "incomplete"
    assert "may lack what was logged after 20" in board.warnings()


@pytest.mark.parametrize("how", ["terminate", "kill"])
def test_copying_resumes_by_itself_when_jupyter_starts_again(cluster, how):
    with cluster.jupyter() as first:
        resumed, missed = (Training(cluster, first, "board", f"{how}-{n}") for n in range(2))
        for training in (resumed, missed):
            training.wait_for_start()
        getattr(first.process, how)()
        wait_until(lambda: cluster.steps() == 0)
    missed.end()
    wait_until(lambda: cluster.state(missed.job) == "COMPLETED")
    size = (file := next(resumed.copy.glob("logs/events*"))).stat().st_size
    with cluster.jupyter() as second:
        wait_until(lambda: file.stat().st_size > size)  # with no request made
        for training in (resumed, missed):
            training.board = second.board(training.board.id)
        assert "it completed" in wait_until(lambda: missed.board.model()["job_ending"])
        assert missed.board.model()["mirror_state"] == "incomplete"
        assert "may lack what was logged after" in missed.board.warnings()
        assert "Jupyter was stopped" in missed.board.warnings()
        resumed.end()
        assert resumed.board_after_job().steps("logs") == resumed.written()
        assert resumed.board.model()["mirror_state"] == "complete"
        second.forget_all()


def test_a_board_on_the_scratch_of_a_job_that_runs_keep_opens_its_copy_afterwards(cluster, jupyter):
    training = Training(cluster, jupyter, "keep", "watched")
    training.wait_for_start()
    board = jupyter.open(f"{SCRATCH}/logs", job=training.job)
    saved = jupyter.records / f"{board.id}.json"
    wait_until(lambda: "script_copies" in saved.read_text())
    training.end()
    wait_until(lambda: board.model()["job_ending"], 60)
    assert board.steps() == training.written()
    assert (board.after_a_refresh()["mirror_state"], board.warnings()) == ("complete", "")


@pytest.mark.parametrize("task", ["", "_2"], ids=["job", "task of an array"])
def test_a_job_that_is_cancelled_before_it_runs_is_said_never_to_have_run(cluster, jupyter, task):
    job = cluster.submit("--hold", *(["--array=1-3"] if task else []), state="PENDING")
    board = jupyter.open(SCRATCH, job=job + task, mirror="~/never")
    wait_until(lambda: board.model()["waiting"])
    cluster.slurm("scancel", job + task)
    model = board.until("failed")
    assert model["error"].endswith("never ran.")
    assert (model["warnings"], model["mirror_state"], model["can_restart"]) == ([], None, False)
    page = board.get(headers=PAGE_LOAD).text
    assert "never ran" in page and "<button" not in page
    cluster.slurm("scancel", job)


def test_two_servers_that_share_a_home_make_one_copy(cluster, jupyter):
    training = Training(cluster, jupyter, "board", "twice")
    training.wait_for_start()
    with cluster.jupyter() as other:
        there = other.open(SCRATCH, job=training.job, mirror=str(training.notes))
        there.runs()
        wait_until(lambda: there.model()["mirror_state"] == "copying" and cluster.steps() == 2)
        assert there.act("stop").json()["mirror_state"] == "copying"
    training.end()
    board = training.board_after_job()
    assert (board.runs(), board.steps("logs")) == (["logs"], training.written())
    assert board.model()["mirror_state"] == "complete"


def test_a_folder_that_the_node_cannot_write_is_told_and_can_be_chosen_again(cluster, jupyter):
    job = cluster.submit()
    logs = write_run(cluster.path_on("cn2", f"/lscratch/{job}/logs"))
    other = append(jupyter.home / "small/logs", b"precious")
    os.chown(jupyter.home / "small", cluster.user.pw_uid, cluster.user.pw_gid)
    size = ["mount", "-t", "tmpfs", "-o", "size=16k", "tmpfs", jupyter.home / "small"]
    cluster.as_root(*size, node="cn2")
    board = jupyter.open(SCRATCH, job=job, mirror="~/small")
    wait_until(lambda: "No such file" in board.warnings())  # the node does not share it
    assert board.model()["mirror_state"] == "paused"
    cluster.as_root(*as_user(cluster.user), "mkdir", board.model()["mirror"], node="cn2")
    append(logs, curve(range(20, 1000)))
    wait_until(lambda: "No space left" in board.warnings())
    assert board.steps("logs") == list(range(1000))
    cluster.as_root("mount", "-o", "remount,size=1m", jupyter.home / "small", node="cn2")
    wait_until(lambda: board.warnings() == "")
    copy = cluster.path_on("cn2", board.model()["mirror"]) / "logs/events.out.tfevents.1"
    assert copy.read_bytes() == (logs / copy.name).read_bytes()

    board.act("mirror", directory="~/shared")
    wait_until(lambda: board.model()["mirror_state"] == "copying")
    cluster.slurm("scancel", job)
    wait_until(lambda: board.model()["job_ending"])
    assert board.steps("logs") == list(range(1000)) and other.read_bytes() == b"precious"
    assert jupyter.open(SCRATCH, job=job).id == board.id


def test_several_tasks_on_several_nodes_keep_into_one_place(cluster):
    home, event = (
        Path(cluster.user.pw_dir),
        write_run(cluster.folder / "made") / "events.out.tfevents.1",
    )
    task = f"mkdir -p {SCRATCH}/all; cp {event} {SCRATCH}/all/tfevents.$SLURM_PROCID"
    # A node's two tasks must not both write this file, or `keep` would see it start over.
    task += f"; hostname >{SCRATCH}/host.$SLURM_PROCID"
    task += f"; ln {SCRATCH}/host.$SLURM_PROCID {SCRATCH}/all/tfevents.same-name || true"
    keep = f"{envs.site()}/bin/jupyter-tb-hpc keep {SCRATCH} {home}/ranks --"
    wrap = f"--wrap=srun {keep} {script(cluster.folder / 'task', task)}"
    cluster.submit(wrap, "--nodes=2", "--nodelist=login,cn2", "--ntasks=4", state="COMPLETED")
    kept = {path.name: path.read_bytes() for path in (home / "ranks/all").iterdir()}
    assert [kept.pop(f"tfevents.{rank}") for rank in range(4)] == [event.read_bytes()] * 4
    assert sorted(kept.values()) == [b"cn2\n", b"login\n"]
