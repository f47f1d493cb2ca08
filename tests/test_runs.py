"""The `runs` route and command, `read_runs` and the `snapshot` command, through real processes."""

import json
import os
import pty
import subprocess
import sys
import time

import pytest
from wcwidth import wcswidth

from demo import train
from jupyter_tb_hpc import read_runs
from jupyter_tb_hpc.launch.launcher import worker_program

from .support import docs, envs
from .support.commands import in_this_process
from .support.events import append, curve, hyperparameters, many_scalars, write_run
from .support.jupyter import PAGE_LOAD, session
from .support.libraries import falling, write
from .support.sweeps import BEST, DEAD, DIVERGED, write_sweep
from .support.system import run, script


@pytest.fixture
def jupyter(empty_jupyter):
    return empty_jupyter


def test_the_route_gives_each_trainings_figures_from_its_first_answer(jupyter, tmp_path):
    board = jupyter.open(write_sweep(tmp_path))
    answer = jupyter.api("GET", f"boards/{board.id}/runs", params={"tags": "val/*"})
    runs = {run["name"]: run for run in answer.json()["runs"]}
    assert min(runs, key=lambda name: runs[name]["scalars"]["val/loss"]["min"]) == BEST
    assert [answer.json()[key] for key in ("rank", "goal", "best")] == ["val/loss", "min", BEST]
    bad = {name: run["status"] for name, run in runs.items() if run["status"] != "quiet"}
    assert bad == {DEAD: "ended early", **dict.fromkeys(DIVERGED, "non-finite")}
    diverged = runs[DIVERGED[0]]
    assert diverged["hparams"] == {"lr": 0.1, "model": "wide", "seed": 0, "epochs": 10}
    assert set(diverged["scalars"]) == {"val/loss", "val/accuracy"} and diverged["step"] == 1999
    figures = diverged["scalars"]["val/loss"]
    assert (figures["count"], figures["last"], figures["first_non_finite"]) == (2000, "NaN", 1500)

    def ask(**query):
        return jupyter.api("GET", f"boards/{board.id}/runs", params=query).json()

    assert ask(rank="val/accuracy")["goal"] == "max" and ask(goal="max")["best"] not in DIVERGED
    by_model = ask(by="last", group_by="model")
    assert [(each["name"], each["n"]) for each in by_model["settings"]] == [
        ("model=wide", 13),
        ("model=deep", 14),
    ]
    assert "Group by a key" in ask(group_by="typo")["message"]
    assert "Give min or max" in ask(goal="up")["message"]
    assert "No run has the scalar 'typo'" in ask(rank="typo")["message"]

    append(tmp_path / DEAD, curve([1200], "val/loss", lambda _: -1))
    later = {r["name"]: r for r in jupyter.api("GET", f"boards/{board.id}/runs").json()["runs"]}
    assert later[DEAD]["scalars"]["val/loss"]["min"] == -1


def test_keep_brings_the_configuration_and_the_exit_status_to_a_board_with_no_pyyaml(
    jupyter, tmp_path
):
    python = envs.oldest() / "bin/python"
    assert subprocess.run([python, "-c", "import yaml"], capture_output=True).returncode
    write(tmp_path / "logs/.hydra/config.yaml", "optimizer: {lr: 1e-4}")
    append(tmp_path, curve(range(9), value=falling, wall_time=time.time() + 60), "made")
    script = "mkdir logs/run; cp made logs/run/events.out.tfevents.1; exit 3"
    keep = [envs.BIN / "jupyter-tb-hpc", "keep", "logs", "copy", "--", "sh", "-c", script]
    assert subprocess.run(keep, cwd=tmp_path).returncode == 3
    board = jupyter.open(tmp_path / "copy", environment=str(python))
    (row,) = jupyter.api("GET", f"boards/{board.id}/runs").json()["runs"]
    assert (row["hparams"], row["fate"], row["guessed"]) == (
        {"optimizer.lr": 0.0001},
        "failed",
        False,
    )


def test_the_worker_that_travels_into_a_job_brings_pyyaml_along():
    program = worker_program().decode().rpartition("\nstart(")
    sources = program[2].rstrip()[:-1]
    probe = f"{program[0]}\nsys.meta_path.append(SourceImporter({sources}))\n"
    probe += "from tb_hpc_portable.overview.hparams.yaml_data import YamlData\n"
    probe += "print(YamlData(b'lr: 1e-4').data)"
    assert run(envs.oldest() / "bin/python", "-", input=probe, cwd="/") == "{'lr': 0.0001}\n"


def test_the_demo_has_runs_that_diverge_and_one_that_dies(jupyter, tmp_path):
    train.train(tmp_path, train.HEAD_START)
    runs = jupyter.api("GET", f"boards/{jupyter.open(tmp_path).id}/runs").json()["runs"]
    statuses = sorted(run["status"] for run in runs)
    assert statuses == ["ended early", *11 * ["live"], *3 * ["non-finite"]]


def test_the_page_is_behind_the_login_and_hidden_runs_are_saved_with_the_board(jupyter, tmp_path):
    logs = write_sweep(tmp_path / "logs", steps=20)
    files = sorted(logs.rglob("*"))
    board = jupyter.open(logs)
    assert "runs.js" in jupyter.client.get(board.runs_url, headers=PAGE_LOAD).text
    assert session().get(board.runs_url, allow_redirects=False).status_code in (302, 403)
    assert session().post(f"{board.url}_hpc/runs/view", json={}).status_code == 403

    def view():
        jupyter.api("GET", f"boards/{board.id}/runs")  # which waits until all is read
        return board.client.post(f"{board.url}_hpc/runs/view", json={"groupsSeeds": False}).json()

    best = view()["rows"][0]
    assert board.client.post(f"{board.url}_hpc/hide", json={"ids": 1}).status_code == 400
    board.client.post(f"{board.url}_hpc/hide", json={"ids": best["ids"], "isHidden": True})
    jupyter.restart()
    assert [run["name"] for run in view()["options"]["hidden"]] == [BEST]
    assert view()["run_count"] == 29 and sorted(logs.rglob("*")) == files


@pytest.mark.parametrize(
    ("logs", "output", "message"),
    [("typo", "runs.html", "typo"), ("logs", "no/runs.html", "no/runs.html")],
)
def test_a_snapshot_that_cannot_be_made_says_why_and_harms_no_file(tmp_path, logs, output, message):
    write_run(tmp_path / "logs")
    (tmp_path / "runs.html").write_text("earlier")
    result = in_this_process("snapshot", tmp_path / logs, "-o", tmp_path / output)
    assert result.returncode == 1 and message in result.stderr
    assert (tmp_path / "runs.html").read_text() == "earlier"


def command(*words, **options):
    program = [envs.BIN / "jupyter-tb-hpc", "runs", *words]
    return subprocess.run(program, capture_output=True, text=True, check=False, **options)


def test_the_command_and_pandas_give_what_the_route_does(jupyter, real_sweeps):
    logs = real_sweeps / "hydra"
    query = {"rank": "val_mse", "by": "last", "group_by": "seed"}
    answer = jupyter.api("GET", f"boards/{jupyter.open(logs).id}/runs", params=query).json()
    result = command(logs, "--rank=val_mse", "--by=last", "--group-by=seed", "--json", "--check")
    assert (json.loads(result.stdout), result.returncode) == (answer, 3)
    frame = read_runs(logs, **query)
    assert frame.name[0] == answer["best"] and sorted(set(frame["data.batch_size"])) == [
        16,
        64,
        256,
    ]
    assert dict(zip(frame.name, frame.score, strict=True)) == {
        r["name"]: r["score"] for r in answer["runs"]
    }
    with pytest.raises(ValueError, match="Rank by another tag: 'val_mse'"):
        read_runs(logs, rank="typo")


@pytest.mark.parametrize("name", ["trainer", "hydra", "sb3", "cleanrl", "all-crashed"])
def test_the_table_of_a_real_sweep_fits_a_terminal(real_sweeps, name):
    result = command(real_sweeps / name)
    assert (result.returncode, result.stderr) == (0, "")
    assert max(map(wcswidth, result.stdout.splitlines())) <= 80 and "Fate" in result.stdout
    assert ("▁" in result.stdout) == (name != "all-crashed")


def test_names_reach_a_terminal_as_text_and_only_a_terminal_gets_colour(tmp_path):
    for name in ("\x1b]0;title\x07a\nb", 30 * "損失"):
        append(tmp_path / name, hyperparameters({"note\x9b": name + "\x1b[2J"}) + curve([0, 1]))
    append(tmp_path / "\x1b[31mbad", b"no record at all, this")
    append(tmp_path / "nan", curve([0], value=lambda _: float("nan")))
    result = command(tmp_path)
    assert all(line.isprintable() for line in (result.stdout + result.stderr).split("\n"))
    assert max(map(wcswidth, result.stdout.splitlines())) <= 80
    reading, terminal = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run(
        [envs.BIN / "jupyter-tb-hpc", "runs", tmp_path], stdout=terminal, env=env, check=True
    )
    shown = os.read(reading, 2**16)
    assert b"\x1b[31mdiverged" in shown and b"\x1b]" not in shown and b"\x1b[2J" not in shown
    os.close(reading)
    os.close(terminal)


def test_help_imports_no_tensorboard_and_a_wrong_path_is_no_all_clear(tmp_path):
    program = "from jupyter_tb_hpc.cli.main import main; main(['runs', '--help'])"
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", program], capture_output=True
    )
    assert b"--check" in imports.stdout and b"tensorboard" not in imports.stderr
    result = in_this_process("runs", tmp_path, "--check")
    assert result.returncode == 1 and "Check the path" in result.stderr


def test_a_scheduler_that_hangs_costs_the_table_only_its_jobs(tmp_path):
    script(tmp_path / "bin/squeue", "exec sleep 600")
    script(tmp_path / "bin/srun", "")
    env = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "HOME": str(tmp_path)}
    result = command(write_run(tmp_path / "logs"), env=env)
    assert "Best run: logs" in result.stdout and "Slurm has not answered" in result.stdout


def test_a_check_gives_no_all_clear_without_the_scheduler(tmp_path):
    script(tmp_path / "bin/squeue", "echo 'Unable to contact slurm controller' >&2; exit 1")
    script(tmp_path / "bin/srun", "")
    env = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "HOME": str(tmp_path)}
    logs = append(tmp_path / "logs", curve(range(9), value=lambda step: 1 / (step + 1))).parent
    os.utime(next(logs.iterdir()), (0, 1.7e9))
    result = command(logs, "--check", env=env)
    assert result.returncode == 1 and "Not all runs could be checked" in result.stderr


def test_the_command_saves_the_summaries_that_boards_use(tmp_path):
    append(tmp_path / "logs", many_scalars(range(40_000), {"loss": range(40_000)}))
    command(tmp_path / "logs", env={**os.environ, "XDG_CACHE_HOME": str(tmp_path)})
    assert len(list(tmp_path.glob("jupyter-tb-hpc/summaries/*.summary"))) == 1


def test_the_docs_commands_for_a_shell_cron_and_pandas(tmp_path, monkeypatch):
    logs = write_sweep(tmp_path / "logs", steps=200)
    env = {"HOME": str(tmp_path), "PATH": f"{envs.BIN}:{os.environ['PATH']}"}
    line = docs.block("docs/runs.md", "jupyter tb-hpc runs logs")
    assert "Best setting: lr=0.01, model=wide" in run("sh", "-c", line, cwd=tmp_path, env=env)
    monkeypatch.chdir(tmp_path)
    *steps, last = docs.block("docs/runs.md", "import read_runs").strip().splitlines()
    exec("\n".join(steps), names := {})
    assert eval(last, names)["mean"].idxmin() == "lr=0.01, model=wide"
    cron = docs.block("docs/runs.md", "0 7 * * *").split(maxsplit=5)[5]
    cron = cron.replace("/opt/jupyter/bin", str(envs.BIN))
    assert f"{DEAD}: probably failed" in run("sh", "-c", cron, env=env)
    for name in (DEAD, *DIVERGED):
        (logs / name).rename(tmp_path / name)
    assert run("sh", "-c", cron, env=env) == ""
