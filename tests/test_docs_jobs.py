"""The lines for jobs, submitted to a real Slurm from terminals whose login files reset PATH."""

import contextlib
import re
from pathlib import Path

import pytest

from jupyter_tb_hpc import read_scalars

from .support import docs, envs
from .support.cluster import slurm_cluster
from .support.events import write_run
from .support.jupyter import PLAIN_PATH, Board
from .support.pool import lighten_jupyterlab
from .support.system import need_program, script, wait_until
from .support.terminal import Terminal, reset_path_at_login

pytestmark = pytest.mark.site

TRAIN = """
import os, shutil, signal
logs = f"/lscratch/{os.environ['SLURM_JOB_ID']}/logs"
if os.environ.get("UNTIL_CANCELLED"):
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    open("began", "w").close()
    signal.sigwait([signal.SIGTERM])
shutil.copytree("sample", logs)
"""


@pytest.fixture(scope="module")
def cluster():
    with slurm_cluster() as cluster:
        # Debian has no `python`. Only the cluster's nodes see this one, on their default PATH.
        script(cluster.folder / "bin/python", 'exec /usr/bin/python3 "$@"')
        for node in ("login", "cn2"):
            cluster.as_root("mount", "--bind", cluster.folder / "bin", "/usr/local/bin", node=node)
        yield cluster


@contextlib.contextmanager
def jupyter_with(cluster, shell):
    options = docs.settings(docs.block("docs/jobs.md", "job_scratch"))["TensorBoardHPC"]
    with cluster.jupyter(options, {"SHELL": need_program(shell), "PATH": PLAIN_PATH}) as jupyter:
        reset_path_at_login(jupyter.home, shell, f"/usr/local/bin:{PLAIN_PATH}")
        (jupyter.root / "train.py").write_text(TRAIN)
        if not (jupyter.root / "sample").exists():
            write_run(jupyter.root / "sample")
        yield jupyter


@pytest.fixture(scope="module")
def shared_server(cluster):
    with jupyter_with(cluster, "bash") as jupyter:
        yield jupyter


@pytest.fixture(scope="module")
def dialogs_line(cluster, shared_server, warm_browser):
    """From the dialog of a board's tab."""
    job = cluster.submit()
    write_run(cluster.path_on("cn2", f"/lscratch/{job}/logs"))
    lighten_jupyterlab(cluster.user)
    with warm_browser.visit() as lab:
        lab.enter(shared_server).without_charts().open_panel()
        lab.panel.get_by_role("button", name=f"cn2:/lscratch/{job}/logs").click()
        lab.tab.get_by_role("button", name="Keep logs").click()
        line = lab.page.get_by_role("dialog").locator("pre").inner_text()
        lab.picture("keep-line")
    shared_server.forget_all()
    cluster.cancel_all()
    return line


def submit(terminal, text, sbatch="sbatch"):
    """Submit a script with this text, and return the job's number."""
    (terminal.jupyter.root / "job.sh").write_text(f"{text}\n")
    return re.search(r"Submitted batch job (\d+)", terminal.succeed(f"{sbatch} job.sh"))[1]


def assert_kept(cluster, jupyter, job, place, ending="COMPLETED"):
    wait_until(lambda: cluster.state(job) not in ("PENDING", "RUNNING", "COMPLETING"), 90)
    assert cluster.state(job) == ending, (jupyter.root / f"slurm-{job}.out").read_text()
    assert len(read_scalars(Path(jupyter.home, place, job))) == 20


@pytest.mark.parametrize("shell", ["bash", "zsh", "tcsh"])
def test_the_keep_lines_work_as_shown(cluster, shared_server, dialogs_line, shell):
    place = {"/opt/jupyter": envs.site()}
    shebang = f"#!{need_program(shell)}\n"
    sites_line = docs.block("docs/site-page.md", "keep", place)
    scripts = [
        (shebang + dialogs_line, "tensorboard-logs"),
        (shebang + sites_line, "logs"),
        (docs.block("docs/jobs.md", "#SBATCH", place), "logs"),
    ]
    short_form = docs.inline("docs/jobs.md", "jupyter tb-hpc keep")
    short_line = re.sub(r"\S+ keep", short_form, sites_line)
    server = (
        contextlib.nullcontext(shared_server) if shell == "bash" else jupyter_with(cluster, shell)
    )
    with server as jupyter, Terminal(jupyter) as terminal:
        jobs = {submit(terminal, "#!/bin/sh\n" + short_line): "logs"}
        for sbatch in ("sbatch", docs.inline("docs/jobs.md", "sbatch --export")):
            for text, folder in scripts:
                jobs[submit(terminal, text, sbatch)] = folder
        for job, folder in jobs.items():
            assert_kept(cluster, jupyter, job, folder)


def test_each_way_to_begin_the_line_keeps_what_is_logged_after_scancel(cluster, jupyter):
    line = docs.block("docs/site-page.md", "keep", {"/opt/jupyter": envs.site()})
    bare = line.removeprefix("exec ")
    trap = docs.inline("docs/jobs.md", "trap")
    with Terminal(jupyter) as terminal:
        for text in (line, f"srun {bare}", f"{trap}\n{bare}"):
            job = submit(terminal, f"#!/bin/bash\n{text}", "UNTIL_CANCELLED=1 sbatch")
            wait_until((jupyter.root / "began").exists, 60)
            (jupyter.root / "began").unlink()
            cluster.slurm("scancel", job)
            assert_kept(cluster, jupyter, job, "logs", "CANCELLED")


def test_the_lines_that_open_a_board_in_a_job(cluster, jupyter):
    job = cluster.submit()
    task = cluster.submit("--array=7") + "_7"
    for number in cluster.slurm("squeue", "-h", "-o", "%A").split():
        write_run(cluster.path_on("cn2", f"/lscratch/{number}/logs"))
    text = docs.block("docs/jobs.md", "--job", {"1234_7": task, "1234": job, "cn12": "cn2"})
    with Terminal(jupyter) as terminal:
        remedy = docs.offered(jupyter.refusal("/lscratch", job="mine"))
        assert task in terminal.succeed(remedy)
        for line in docs.commands(text):
            shown = terminal.succeed(line)
            (board,) = jupyter.boards()
            assert board["url"] in shown and Board(jupyter, board).runs() == ["logs"]
            jupyter.forget_all()
    cluster.cancel_all()
