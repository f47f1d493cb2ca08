"""Boards inside the jobs of a real Slurm, whose task prolog prints to stdout."""

import os
import re
import signal
import zlib
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from jupyter_tb_hpc.schedulers.slurm import UNCONFIGURED

from .support import envs
from .support.browser import expect_chart
from .support.cluster import slurm_cluster
from .support.events import append, curve, write_run
from .support.hub import jupyterhub, log_in
from .support.jupyter import PAGE_LOAD, Board
from .support.plugin import install_probe
from .support.pool import lighten_jupyterlab
from .support.system import as_user, end, script, wait_until

SCRATCH = "/lscratch/$SLURM_JOB_ID"


@pytest.fixture(scope="module")
def running_cluster():
    with slurm_cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(running_cluster):
    yield running_cluster
    running_cluster.cancel_all()


@pytest.fixture(scope="module")
def shared_server(running_cluster):
    plugins = install_probe(running_cluster.folder / "plugins")
    # As if Jupyter ran inside another, larger job.
    outer = {"SLURM_JOB_ID": "999", "SLURM_MEM_PER_NODE": "9000", "SLURM_LABELIO": "1"}
    outer |= {"SLURM_NTASKS": "4", "SRUN_CPUS_PER_TASK": "8", "SQUEUE_STATES": "PD"}
    with running_cluster.jupyter(env={"PYTHONPATH": plugins, **outer}) as server:
        yield server


def training(cluster, *options):
    """A running job, and its logs on the second node's own disk."""
    # Not the home, where an earlier test's logs may be recent enough to pass for this job's.
    workdir = cluster.folder / "empty"
    workdir.mkdir(exist_ok=True)
    job = cluster.submit(f"--chdir={workdir}", *options)
    return job, write_run(cluster.path_on("cn2", f"/lscratch/{job}/logs"))


def searched(jupyter):
    def settled():
        listing = jupyter.api("GET", "jobs?refresh=1").json()
        return listing["age"] < 1 and not listing["searching"] and listing["jobs"]

    return wait_until(settled)


def assert_no_jobs(jupyter):
    assert jupyter.api("GET", "jobs").json()["jobs"] == []
    assert "not installed here, or is switched off" in jupyter.refusal("logs", job=1)


def test_with_slurm_off_there_are_no_jobs(empty_jupyter):
    assert_no_jobs(empty_jupyter)


def test_with_slurms_commands_but_no_cluster_there_are_no_jobs(launch, tmp_path):
    (tmp_path / "setpriv").symlink_to("/usr/bin/setpriv")
    for name in ("squeue", "srun"):
        script(tmp_path / name, f"echo {name}: fatal: {UNCONFIGURED} >&2; exit 1")
    assert_no_jobs(launch({"slurm": True}, env={"PATH": tmp_path}))


def test_from_the_launcher_to_a_live_chart_of_logs_on_the_second_node(cluster, lab):
    job, logs = training(cluster, "--job-name=resnet|<b>50", "--time=90")
    cluster.submit("--job-name=sweep", "--array=1-2", "--hold", state="PENDING")
    lighten_jupyterlab(cluster.user)
    with cluster.jupyter() as jupyter:
        lab.enter(jupyter).open_panel()
        expect(lab.panel.get_by_text("resnet|<b>50")).to_be_visible()
        found = lab.panel.get_by_role("button", name=f"cn2:/lscratch/{job}/logs")
        expect(found).to_be_visible()
        expect(lab.panel.get_by_text("2 pending")).to_be_visible()
        lab.panel.get_by_role("button", name="Tasks of array").click()
        expect(lab.panel.get_by_text("JobHeldUser")).to_have_count(2)
        lab.pictures("jobs")
        cluster.submit("--job-name=latecomer", "--hold", state="PENDING")
        with lab.page.expect_response(re.compile(r"/jobs\?refresh=1")) as refreshed:
            lab.panel.get_by_role("button", name="Refresh").click()
        assert "latecomer" in refreshed.value.text()
        expect(lab.panel.get_by_text("latecomer")).to_be_visible()
        expect(lab.panel.get_by_text(re.compile(r"As of \d s ago"))).to_be_visible()
        found.click()
        expect_chart(lab.board)
        append(logs, curve([777]))
        expect(lab.board.locator("scalar-card-data-table").first).to_contain_text("777")
        assert lab.failures == []

        lab.tab.get_by_role("button", name="Keep logs").click()
        dialog = lab.page.get_by_role("dialog")
        expect(dialog).to_contain_text("This needs Jupyter.")
        expect(dialog).to_contain_text("/jupyter-tb-hpc keep /lscratch/$SLURM_JOB_ID/logs ~/")
        lab.picture("job-keep")
        dialog.get_by_role("button", name="Keep logs").click()
        expect(lab.tab).to_contain_text("Keeping a copy")
        for answer, label in (("Cancel", "Keeping a copy"), ("Stop", "Copying paused")):
            lab.tab.get_by_role("button", name="Stop").click()
            expect(dialog).to_contain_text("Stop keeping the logs?")
            lab.picture("job-stop")
            dialog.get_by_role("button", name=answer).click()
            expect(lab.tab).to_contain_text(label)
        expect(lab.board.get_by_text("are not being kept")).to_be_visible()
        lab.picture("job-paused")
        lab.action("Start").click()
        expect(lab.tab).to_contain_text("Keeping a copy")
        lab.wait_until(lambda: list(jupyter.home.glob("tensorboard-logs/*/events*")))
        expect_chart(lab.board)
        cluster.slurm("scancel", job)
        expect(lab.tab).to_contain_text("Copy complete")
        expect(lab.tab).not_to_contain_text("warning")
        expect_chart(lab.board)
        lab.picture("job-copy")
        lab.show_panel()
        expect(lab.panel).to_contain_text("Copy complete")
        expect(lab.panel.locator("section", has_text="Slurm jobs")).not_to_contain_text("resnet")
        jupyter.forget_all()


def test_jobs_are_listed_with_their_logs_and_slurm_is_asked_rarely(cluster):
    calls = Path(cluster.user.pw_dir) / "squeue-calls"
    wrapper = script(cluster.folder / "bin/squeue", f'echo >> {calls}; exec /usr/bin/squeue "$@"')
    workdir = Path(cluster.user.pw_dir) / "a|project"
    os.utime(append(workdir / "old", curve([1])), (1, 1))
    job, _ = training(cluster, f"--chdir={workdir}", "--time=5")
    write_run(workdir / "runs/one")
    array = cluster.submit("--array=1-2", "--hold", state="PENDING")
    with cluster.jupyter(env={"PATH": f"{wrapper.parent}:/usr/bin"}) as jupyter:
        assert not calls.exists()
        wait_until(lambda: not jupyter.api("GET", "jobs").json()["searching"])
        first, *rest = jupyter.api("GET", "jobs").json()["jobs"]
    assert (first["id"], first["state"], first["nodes"]) == (job, "RUNNING", ["cn2"])
    assert re.fullmatch(r"[45]:\d\d", first["time_left"])
    found = [(entry["path"], entry["in_job"]) for entry in first["logdirs"]]
    assert found == [(f"/lscratch/{job}/logs", True), (f"{workdir}/runs", False)]
    assert [task["id"] for task in rest] == [f"{array}_1", f"{array}_2"]
    assert {task["reason"] for task in rest} == {"JobHeldUser"}
    assert calls.read_text() == "\n"


def test_a_board_in_a_job_is_frugal_and_stopping_it_spares_the_job(cluster, jupyter):
    job, _ = training(cluster)
    board = jupyter.open(SCRATCH, job=int(job))
    assert board.steps("logs") == list(range(20))
    assert jupyter.open(f"/lscratch/{job}", job=job, node="cn2").id == board.id
    assert len(jupyter.api("GET", f"boards/{board.id}/scalars").text.splitlines()) == 21
    assert jupyter.api("GET", f"boards/{board.id}/runs").json()["runs"][0]["step"] == 19
    variables = board.data("plugin/probe/echo")[1]
    assert (variables["SLURMD_NODENAME"], variables["CUDA_VISIBLE_DEVICES"]) == ("cn2", "")
    worker = psutil.Process(int(variables["SLURM_TASK_PID"])).children()[0]
    assert worker.net_connections("inet") == [] and jupyter.token not in str(variables)
    assert "Welcome to the cluster" in board.log() and board.model()["memory_bytes"] > 0
    board.act("stop")
    wait_until(lambda: cluster.steps() == 0)
    assert cluster.state(job) == "RUNNING"


def test_replies_share_the_pipe_and_are_held_back(cluster, jupyter):
    board = jupyter.open(SCRATCH, job=training(cluster)[0])
    whole = board.get("data/plugin/probe/big?8").content
    assert zlib.crc32(whole) == zlib.crc32(b"".join(bytes([n]) * 2**20 for n in range(8)))
    server = psutil.Process(jupyter.process.pid)
    before = server.memory_info().rss
    with board.get("data/plugin/probe/big?300", stream=True):
        assert [board.data("plugin/probe/echo")[2] for _ in range(100)] == [1] * 100
        assert server.memory_info().rss - before < 20 * 2**20
    wait_until(lambda: board.data("plugin/probe/echo")[2] == 0)


def test_the_command_line_opens_a_board_on_a_chosen_node(cluster, jupyter):
    job, _ = training(cluster, "--nodes=2", "--nodelist=login,cn2")
    command = ["env", f"HOME={jupyter.home}", envs.site() / "bin/jupyter-tb-hpc", "open", SCRATCH]
    for node, runs in (("cn2", ["logs"]), ("login", [])):
        link = cluster.slurm(*command, "--job", job, "--node", node)
        assert Board(jupyter, jupyter.boards()[0]).runs() == runs
        assert link.endswith(jupyter.boards()[0]["url"])
    assert "is not on cn9" in jupyter.refusal(SCRATCH, job=job, node="cn9")


def test_the_board_of_a_pending_array_task_opens_when_it_starts(cluster, jupyter):
    array = cluster.submit("--array=1-2", "--hold", state="PENDING")
    assert f"such as {array}_1" in jupyter.refusal(SCRATCH, job=array)
    board = jupyter.open(SCRATCH, job=f"{array}_1")
    assert "is pending (JobHeldUser)" in board.get(headers=PAGE_LOAD).text
    assert board.get("data/runs").status_code == 409
    cluster.slurm("scontrol", "release", array)
    board.until("running")
    assert "is an array" in jupyter.refusal(SCRATCH, job=array)
    number = cluster.slurm("squeue", "-h", "-o", "%A", "-j", f"{array}_1")
    write_run(cluster.path_on("cn2", f"/lscratch/{number}"))
    wait_until(lambda: board.runs() == ["."])
    assert jupyter.open(SCRATCH, job=number).id == board.id


def test_unknown_finished_and_foreign_jobs_are_refused(cluster, jupyter):
    assert "Slurm does not know job 987654" in jupyter.refusal(SCRATCH, job=987654)
    finished = cluster.submit("--wrap=true", state="COMPLETED")
    assert "ended: it completed" in jupyter.refusal(SCRATCH, job=finished)
    foreign = cluster.as_root("sbatch", "--parsable", "--hold", "--wrap=true")
    assert "another user's" in jupyter.refusal(SCRATCH, job=foreign)
    assert jupyter.boards() == []


def test_a_cancelled_job_is_told_also_after_slurm_forgets(cluster, jupyter):
    job, _ = training(cluster)
    board = jupyter.open(SCRATCH, job=job)
    board.runs()
    cluster.slurm("scancel", job)
    assert f"Job {job} ended: it was cancelled" in board.until("failed")["error"]
    with cluster.jupyter({"slurm": False}) as later:
        page = later.client.get(later.origin + board.model()["url"], headers=PAGE_LOAD)
    assert "it was cancelled" in page.text


def test_a_killed_srun_fails_the_board_and_spares_the_job(cluster, jupyter):
    job, _ = training(cluster)
    board = jupyter.open(SCRATCH, job=job)
    os.kill(board.until("running")["pid"], signal.SIGKILL)
    error = board.until("failed")["error"]
    assert "SIGKILL" in error and f"Job {job} is not affected" in error
    wait_until(lambda: cluster.steps() == 0)
    board.act("restart")
    assert board.runs() == ["logs"]


def test_a_suspended_job_frees_its_requests_says_so_and_recovers(cluster, jupyter):
    job, _ = training(cluster)
    board = jupyter.open(SCRATCH, job=job)
    board.runs()
    cluster.as_root("scontrol", "suspend", job)
    wait_until(lambda: jupyter.client.get(board.url + "data/runs", timeout=10).status_code == 504)
    assert f"Job {job} may be suspended" in wait_until(lambda: board.model()["unresponsive"])
    cluster.as_root("scontrol", "resume", job)
    wait_until(lambda: not board.model()["unresponsive"])
    assert board.runs() == ["logs"]


def test_with_the_controller_down_boards_go_on_and_new_ones_are_refused(cluster, jupyter):
    job, _ = training(cluster)
    board = jupyter.open(SCRATCH, job=job)
    board.runs()
    end(cluster.controller)
    try:
        assert "Slurm does not answer" in jupyter.refusal("/lscratch", job=job)
        assert "Slurm does not answer" in jupyter.api("GET", "jobs").json()["error"]
        assert board.runs() == ["logs"]
    finally:
        cluster.start_controller()


def test_the_memory_cap_and_a_killed_jupyter_leave_no_step(cluster):
    job, _ = training(cluster)
    with cluster.jupyter({"job_memory_limit": 2**24}) as jupyter:
        assert "job_memory_limit" in jupyter.open(SCRATCH, job=job).until("failed")["error"]
    with cluster.jupyter() as jupyter:
        jupyter.open(SCRATCH, job=job).runs()
        assert cluster.steps() == 1
        jupyter.process.kill()
        wait_until(lambda: cluster.steps() == 0, timeout=10)
    assert cluster.state(job) == "RUNNING"


def test_a_heterogeneous_jobs_parts_open(cluster, jupyter):
    parts = "#SBATCH --nodelist=login\n#SBATCH hetjob\n#SBATCH --nodelist=cn2\nsleep 900"
    batch = script(cluster.folder / "het.sh", f"#SBATCH --output=/dev/null\n{parts}")
    job = cluster.slurm("sbatch", "--parsable", batch)
    wait_until(lambda: cluster.state(job) == "RUNNING")
    write_run(cluster.path_on("cn2", "/lscratch/het/second"))
    write_run(cluster.path_on("login", "/lscratch/het/first"))
    assert jupyter.open("/lscratch/het", job=f"{job}+1").runs() == ["second"]
    assert jupyter.open("/lscratch/het", job=job).runs() == ["first"]


def test_looks_reach_every_node_and_no_step_of_ours_marks_the_job(cluster, jupyter):
    job, _ = training(cluster, "--nodes=2", "--nodelist=login,cn2")
    without_scratch = cluster.submit()
    listed = {entry["id"]: entry for entry in searched(jupyter)}
    (found,) = listed[job]["logdirs"]
    assert (found["node"], found["path"]) == ("cn2", f"/lscratch/{job}/logs")
    assert listed[without_scratch]["looked"] is not None
    failing = jupyter.open(SCRATCH, job=without_scratch, args=["--samples_per_plugin=scalars=-1"])
    assert "takes counts of 0" in failing.until("failed")["error"]
    stopped = jupyter.open(SCRATCH, job=without_scratch)
    stopped.runs()
    stopped.act("stop")
    wait_until(lambda: cluster.steps() == 0)
    assert "DerivedExitCode=0:0" in cluster.slurm("scontrol", "-d", "show", "job", without_scratch)


def test_a_task_that_is_cancelled_in_the_queue_is_told_so(cluster, jupyter):
    array = cluster.submit("--array=1-3", "--hold", state="PENDING")
    one, other = (jupyter.open(SCRATCH, job=f"{array}_{task}") for task in (1, 2))
    wait_until(lambda: one.model()["waiting"] and other.model()["waiting"])
    cluster.slurm("scancel", f"{array}_1")
    assert "cancelled" in one.until("failed")["error"]
    cluster.slurm("scancel", array)
    assert "cancelled" in other.until("failed")["error"]


def test_jupyter_from_batchspawner_watches_another_job(cluster, lab):
    job, _ = training(cluster)
    user, site = cluster.user, envs.site()
    config = f"""
import batchspawner
c.JupyterHub.spawner_class = "batchspawner.SlurmSpawner"
# sbatch must be able to read the folder it runs in, and the Hub's is private.
c.SlurmSpawner.exec_prefix = "env --chdir=/ {" ".join(as_user(user))}"
c.SlurmSpawner.batch_script = '''#!/bin/bash
#SBATCH --nodelist=login --mem=3000 --chdir={user.pw_dir} --export=ALL
export PATH={site}/bin:$PATH HOME={user.pw_dir}
srun {{cmd}}
'''
c.Spawner.default_url = "/lab/workspaces/hub"  # without the tabs that other tests left open
c.Spawner.environment = {{"SLURM_CONF": "{cluster.env["SLURM_CONF"]}"}}
c.Spawner.args.append("--TensorBoardHPC.job_scratch=/lscratch/{job}")
"""
    where = {"prefix": cluster.on("login"), "port": cluster.forwarded_port()}
    env = {"SLURM_CONF": cluster.env["SLURM_CONF"]}
    with jupyterhub(cluster.folder / "hub", [user.pw_name], config, env=env, **where) as port:
        log_in(lab, f"http://127.0.0.1:{port}", user).open_panel()
        lab.panel.get_by_role("button", name=f"cn2:/lscratch/{job}/logs").click()
        expect_chart(lab.board)
        assert lab.failures == []
