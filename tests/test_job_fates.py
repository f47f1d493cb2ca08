"""Each run's job, and why it died, from one command on a real Slurm."""

import json
import shutil
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from jupyter_tb_hpc.portable.overview.jobs.matching import TICK

from .support import docs, envs
from .support.browser import expect_settled
from .support.cluster import slurm_cluster
from .support.pool import lighten_jupyterlab
from .support.system import script, wait_until

pytestmark = pytest.mark.site

# By how a training goes: its fate, the state of its job, and words of its reason.
EXPECTED = {
    "finishes": ("finished", "COMPLETED", "status 0"),
    "raises": ("failed", "FAILED", "exit status 1"),
    "swallowed": ("failed", "COMPLETED", "ends in a crash"),
    "cancelled": ("failed", "CANCELLED", "it was cancelled"),
    "timeout": ("failed", "TIMEOUT", "it reached its time limit"),
    "hangs": ("stalled", "RUNNING", "still runs"),
}
WAYS = ["plain", "kept", "array", "kept-array"]
# A silence counts only after five minutes, so the logs are judged as if an hour had passed.
AN_HOUR_LATER = """
import sys
from jupyter_tb_hpc.cli.main import main
from jupyter_tb_hpc.portable.keeping import marks
from jupyter_tb_hpc.portable.overview.judging import Evidence
judged = Evidence.judged
Evidence.judged = lambda self, now, tag: judged(self, now + 3600, tag)
sys.exit(main())
"""


class Sweep:
    """One job or task for each way and ending, all at once on two nodes."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.home = Path(cluster.user.pw_dir)
        self.programs = envs.site() / "bin"
        self.jobs = {}  # by way and ending
        shutil.copy(Path(__file__).parent / "support/dying.py", cluster.folder)

    def submit(self, way):
        is_array = "array" in way
        for hows in [list(EXPECTED)] if is_array else [[how] for how in EXPECTED]:
            workdir = self.home / way / ("" if is_array else hows[0])
            self.cluster.slurm("mkdir", "-p", workdir)
            options = [f"--chdir={workdir}", *[f"--array=0-{len(hows) - 1}"] * is_array]
            job = self.cluster.slurm("sbatch", "--parsable", *options, self._script(way, hows))
            ids = [f"{job}_{task}" for task in range(len(hows))] if is_array else [job]
            self.jobs |= {(way, how): each for how, each in zip(hows, ids, strict=True)}

    def _script(self, way, hows):
        # Only the name of a task without `keep` holds an id.
        name = "${SLURM_ARRAY_JOB_ID}_${SLURM_ARRAY_TASK_ID}-$how" if way == "array" else "$how"
        logs = f"/lscratch/{way}-$how/{name}" if "kept" in way else f"logs/{name}"
        train = f"{self.programs}/python {self.cluster.folder}/dying.py {logs} $how"
        keep = f"{self.programs}/jupyter-tb-hpc keep /lscratch/{way}-$how logs --" * ("kept" in way)
        text = f"""set -- {" ".join(hows)}; shift ${{SLURM_ARRAY_TASK_ID:-0}}; how=$1
            [ $how = swallowed ] && then="; true"
            exec {keep} sh -c "{train} $then" """
        return script(self.cluster.folder / f"{way}-{hows[0]}.sh", text)

    def end(self):
        wait_until(lambda: len(list(self.home.rglob("began-*"))) == len(self.jobs), 180)
        for (_, how), job in self.jobs.items():
            if how == "cancelled":
                self.cluster.slurm("scancel", job)
            elif how == "timeout":
                self.cluster.as_root("scontrol", "update", f"JobId={job}", "EndTime=now+1")
        for (_, how), job in self.jobs.items():
            wait_until(lambda job=job, how=how: self.cluster.state(job) == EXPECTED[how][1], 90)

    def runs(self, *words, data="data", path=""):
        env = [f"HOME={self.home}", f"JUPYTER_DATA_DIR={self.home}/{data}", f"PATH={path}:/usr/bin"]
        command = [self.programs / "python", "-c", AN_HOUR_LATER, "runs", self.home, *words]
        return self.cluster.slurm("env", *env, *command)


@pytest.fixture(scope="module")
def sweep():
    with slurm_cluster(has_accounts=True) as cluster:
        sweep = Sweep(cluster)
        for way in WAYS:
            sweep.submit(way)
        sweep.end()
        yield sweep


def stand_in(sweep, name, **commands):
    folder = sweep.cluster.folder / name
    for command, text in commands.items():
        script(folder / command, text)
    return folder


def check(sweep, document):
    assert len(document["runs"]) == len(sweep.jobs)
    for run in document["runs"]:
        way = run["name"].partition("/")[0]
        how = run["name"].replace("-", "/").rpartition("/")[2]
        job = run["job"] or {}
        fate, state, words = EXPECTED[how]
        assert (run["fate"], job.get("id"), job.get("state")) == (fate, sweep.jobs[way, how], state)
        assert words in run["reason"] and job["output"].endswith(f"/slurm-{job['id']}.out"), run
        assert run["guessed"] == (how == "swallowed")


def test_by_the_queue_alone(sweep):
    path = stand_in(sweep, "no-accounts", sacct="exit 1")
    check(sweep, json.loads(sweep.runs("--json", data="queue", path=path)))


def test_by_the_accounts_once_the_queue_has_forgotten(sweep):
    path = stand_in(sweep, "forgetful", squeue='exec /usr/bin/squeue "$@" --states=running')
    ended = [job for (_, how), job in sweep.jobs.items() if how != "hangs"]
    states = ["sacct", "-nXP", "-o", "State", "-j", ",".join(ended)]
    wait_until(lambda: not {"RUNNING", "PENDING"} & set(sweep.cluster.slurm(*states).split()))
    check(sweep, json.loads(sweep.runs("--json", data="accounts", path=path)))


def test_the_shell_shows_the_traceback_for_one_question_a_minute(sweep):
    calls = sweep.home / "calls"
    counting = {
        name: f'echo {name} >>{calls}; exec /usr/bin/{name} "$@"' for name in ("squeue", "sacct")
    }
    path = stand_in(sweep, "counting", **counting)
    for _ in range(2):
        text = sweep.runs(data="shell", path=path)
        assert "| RuntimeError: CUDA out of sorts" in text and "\x1b" not in text
    assert calls.read_text().split() == ["squeue", "sacct"]


def test_as_a_scripts_last_line_it_passes_no_trouble_on_to_later_jobs(sweep):
    cluster = sweep.cluster
    folder = cluster.folder / "checked"
    folder.mkdir()
    shutil.chown(folder, cluster.user.pw_uid)
    recipe = docs.block("docs/runs.md", "python train.py &&").strip()
    recipe = recipe.replace("train.py", f"{cluster.folder}/dying.py logs/$1-$SLURM_JOB_ID $1")
    hiding = recipe.replace("&&", ";")
    setup = f"export PATH={sweep.programs}:$PATH JUPYTER_DATA_DIR={folder}/data"
    for how, line in (("swallowed", hiding), ("finishes", recipe), ("raises", recipe)):
        path = script(folder / f"{how}.sh", f"{setup}\n{line}")
        job = cluster.slurm("sbatch", "--parsable", f"--chdir={folder}", "-w", "cn2", path, how)
        wait_until(lambda job=job: cluster.state(job) in ("FAILED", "COMPLETED"), 90)
        assert cluster.state(job) == "FAILED", (folder / f"slurm-{job}.out").read_text()
        # Jobs in one folder can be told apart only by the clock, which counts whole seconds.
        distinct_at = time.time() + TICK + 1
        wait_until(lambda moment=distinct_at: time.time() > moment)
    command = [sweep.programs / "jupyter-tb-hpc", "runs", folder / "logs", "--json"]
    runs = json.loads(cluster.slurm("env", f"JUPYTER_DATA_DIR={folder}/later", *command))["runs"]
    ends = {run["name"].split("-")[0]: (run["fate"], run["job"]["exit_code"]) for run in runs}
    assert ends == {
        "swallowed": ("failed", 3),
        "finishes": ("finished", 3),
        "raises": ("failed", 1),
    }


def test_the_page_shows_the_cause_and_a_snapshot_no_output(sweep, lab):
    job = sweep.jobs["plain", "raises"]
    lighten_jupyterlab(sweep.cluster.user)
    with sweep.cluster.jupyter({"search_roots": ["/nowhere"]}) as jupyter:
        board = jupyter.open(sweep.home / "plain")
        lab.log_in(jupyter).page.goto(board.runs_url)
        lab.page.get_by_label("Filter runs").fill(job)
        lab.page.locator("tbody tr", has_text=f"failed {job}").locator(".opener").click()
        expect(lab.page.locator(".details")).to_contain_text(f"Job {job} ended: it failed with")
        expect(lab.page.locator(".details pre")).to_contain_text("RuntimeError: CUDA out of sorts")
        lab.picture("runs-job")
        lab.page.get_by_role("button", name="Export").click()
        lab.page.get_by_role("button", name="Save a snapshot…").click()
        saved = lab.download(lab.page.get_by_role("button", name="Save", exact=True))
        assert "exit status 1" in saved and "CUDA" not in saved and ".out" not in saved[:3000]
        assert board.client.post(f"{board.url}_hpc/runs/jobs", data="[]").status_code == 403

        hanging = sweep.jobs["plain", "hangs"]
        lab.enter(jupyter).open_panel()
        lab.button(f"Runs: job {hanging}").click()
        expect_settled(lab.board)
        expect(lab.board.locator("tbody tr")).to_contain_text([f"running {hanging}"])
