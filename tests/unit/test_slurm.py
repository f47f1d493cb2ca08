"""What is asked of Slurm's commands, and read from them, where a test cluster cannot show it."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from jupyter_tb_hpc.errors import RefusedError
from jupyter_tb_hpc.schedulers.slurm import Slurm, parse_jobs
from jupyter_tb_hpc.schedulers.slurm_words import FIELD, ROW, STATES, expand_hosts
from jupyter_tb_hpc.schedulers.steps import STATUS_LINE, harmless

from ..support.system import REPOSITORY, script


def row(job="7", state="RUNNING", name="train", nodes="cn1", first="cn1"):
    return (
        FIELD.join([job, "7", "5", state, nodes, "1:00", "N/A", "None", name, "/w", first])
        + f"{ROW}\n"
    )


def test_only_schedulers_knows_slurms_words():
    states = "|".join(STATES)
    words = re.compile(rf"""(?i:slurm|\b(squeue|srun|sacct|sbatch|scancel)\b)|["']({states})["']""")
    package = REPOSITORY / "jupyter_tb_hpc"
    sources = [*package.rglob("*.py"), *(REPOSITORY / "labextension/src").rglob("*.ts*")]
    # `keep` and the worker run on a node, without the rest. The API's types are generated.
    exempt = {"schedulers", "portable", "openapi.d.ts"}
    lines = {
        line.strip()
        for path in sources
        if exempt.isdisjoint(path.relative_to(REPOSITORY).parts)
        for line in path.read_text().splitlines()
        if words.search(line)
    }
    assert lines == {
        "slurm = Bool(",  # the option, and the wiring that reads it
        "from .schedulers.slurm import Slurm",
        "scheduler = Slurm(options.slurm, variables)",
        "self._memory = JobMemory(Slurm(True, os.environ.copy), suffices=suffices)",
    }


@pytest.mark.parametrize(
    ("state", "phase"),
    [
        ("PENDING", "waiting"),
        ("RUNNING", "running"),
        ("SUSPENDED", "paused"),
        ("COMPLETING", "ending"),
        ("TIMEOUT", "ended"),
        ("REVOKED", "ended"),
    ],
)
def test_a_job_keeps_slurms_state_and_gets_a_neutral_phase(state, phase):
    (job,) = parse_jobs(row(state=state))
    assert (job.state, job.phase.value, job.reason) == (state, phase, "")


def test_host_lists_expand():
    assert expand_hosts("cn[08-10,7],gpu1,r[1-2]n[1]") == [
        "cn08",
        "cn09",
        "cn10",
        "cn7",
        "gpu1",
        "r1n1",
        "r2n1",
    ]
    assert expand_hosts("") == []


def test_a_job_name_may_hold_any_printable_character():
    (job,) = parse_jobs(row("7_1", "PENDING", "a|b\nCLUSTER: c"))
    assert (job.id, job.number, job.name, job.cluster) == ("7_1", None, "a|b\nCLUSTER: c", "")


@pytest.mark.parametrize(("first", "nodes"), [("cn3", "cn3 cn1 cn2"), ("login", "cn1 cn2 cn3")])
def test_the_node_that_runs_the_script_comes_first(first, nodes):
    (job,) = parse_jobs(row(nodes="cn[1-3]", first=first))
    assert job.nodes == tuple(nodes.split())


@pytest.mark.anyio
async def test_a_job_is_looked_for_on_the_right_cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    script(tmp_path / "srun", "")
    script(tmp_path / "squeue", 'printf %s "$ROWS"')
    script(tmp_path / "sacct", 'case "$*" in *"-M gpu"*) echo TIMEOUT;; *) echo COMPLETED;; esac')
    variables = {"PATH": str(tmp_path), "SLURM_CLUSTERS": "gpu"}
    slurm = Slurm(True, lambda: variables)
    assert (await slurm.find("7")).state == "TIMEOUT"
    variables["ROWS"] = row(state="REVOKED") + row()
    assert (await slurm.find("7")).is_running


def test_a_step_goes_to_its_jobs_cluster_with_what_it_needs_to_get_there():
    jobs = parse_jobs(f"CLUSTER: cpu\n{row()}\nCLUSTER: gpu\n{row('8')}{row('9')}")
    assert [(job.id, job.cluster) for job in jobs] == [("7", "cpu"), ("8", "gpu"), ("9", "gpu")]
    needed = {"SLURM_JWT": "a", "SLURM_SACK_SOCKET": "b", "SLURM_CONF": "c"}
    env = {**needed, "SLURM_CLUSTERS": "cpu,gpu", "SLURM_CLUSTER_NAME": "cpu", "SLURM_JOB_ID": "1"}
    env |= {"_SLURM_SPANK_OPTION_pyxis_container_image": "lab.sqsh", "PYXIS_CONTAINER_NAME": "lab"}
    assert Slurm(True, dict).step(jobs[2], ["cn1"], [], env)[1] == needed | {
        "SLURM_CLUSTERS": "gpu"
    }


@pytest.mark.anyio
async def test_steps_are_refused_before_22_05_and_keep_is_offered(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    script(tmp_path / "squeue", "")
    script(tmp_path / "srun", 'echo "$VERSION"')

    def slurm(version):
        return Slurm(True, lambda: {"PATH": str(tmp_path), "VERSION": version})

    for version in ("slurm-wlm 22.05.8", "slurm 24.11.0"):
        assert await slurm(version).why_no_steps() is None
    with pytest.raises(RefusedError, match=r"Slurm 21\.08.*block its training.*tb-hpc keep"):
        await slurm("slurm 21.08.8-2").check_steps()


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("cat", None),
        ("cat; exit 3", "3"),
        ("cat; kill -KILL $$", "137"),
        ("cat; kill -USR1 $PPID $$", None),
        ("cat; exit 127", "127"),
    ],
)
def test_a_step_always_exits_with_0_and_prints_the_real_status(text, status):
    command, env = harmless(["sh", "-c", text], {"PATH": "/usr/bin:/bin"})
    result = subprocess.run(command, env=env, input="in", capture_output=True, text=True, timeout=9)
    assert (result.returncode, result.stdout) == (0, "in")
    assert STATUS_LINE.findall(result.stderr) == ([status] if status else [])


@pytest.mark.parametrize("shell", ["/bin/sh", "/bin/bash"])
def test_a_step_passes_on_a_sigterm_that_comes_as_it_starts(shell):
    text = "trap 'kill -KILL $!; exit 5' TERM; sleep 60 >/dev/null 2>&1 & kill $PPID; wait"
    command, env = harmless(["sh", "-c", text], {"PATH": "/usr/bin:/bin"})

    def outcome(_):
        options = {"executable": shell, "env": env, "input": "", "timeout": 50}
        result = subprocess.run(command, capture_output=True, text=True, **options)
        return result.returncode, *STATUS_LINE.findall(result.stderr)

    # Many at once, since the signal is early only where the shell has to wait for a core.
    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(outcome, range(40))) == {(0, "5")}
