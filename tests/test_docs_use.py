"""The users' pages, followed under a Jupyter whose folder is on no PATH."""

import json
import re
import shlex
import shutil

import pandas
import pytest

from jupyter_tb_hpc import read_scalars

from .support import docs, envs, system
from .support.events import write_run
from .support.jupyter import PLAIN_PATH, Board, Jupyter, Kernel
from .support.system import need, run
from .support.terminal import Terminal, reset_path_at_login


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jupyter")
    env = {"SHELL": "/bin/bash", "PATH": PLAIN_PATH, "SCRATCH": folder / "scratch"}
    with Jupyter(folder, env=env) as server:
        reset_path_at_login(server.home, "bash", f"{system.without_slurm(folder)}:{PLAIN_PATH}")
        # So that the doctor asks no cluster that is not ours.
        without_slurm = docs.inline("docs/jobs.md", "slurm = ")
        config = server.home / ".jupyter/jupyter_server_config.py"
        config.parent.mkdir(exist_ok=True)
        config.write_text(f"c.TensorBoardHPC.{without_slurm}")
        for name in ("logs", "runs/a", "runs/b", "SOURCE"):
            write_run(server.root / name)
        yield server


@pytest.fixture
def terminal(jupyter):
    with Terminal(jupyter) as terminal:
        yield terminal


def with_and_without_options(usage):
    """The two commands that a usage with [options] stands for."""
    return dict.fromkeys([re.sub(r" \[.*?\]", "", usage), re.sub(r"[\[\]]", "", usage)])


def test_the_command_line(jupyter, terminal):
    opening, *others = docs.commands(docs.block("docs/use.md", "tb-hpc open", {"COMMAND": "true"}))
    shown = terminal.succeed(opening)
    board = Board(jupyter, jupyter.boards()[0])
    assert board.url in shown and board.runs() == ["a", "b"]
    assert str(board.id) in terminal.succeed(docs.inline("docs/use.md", "jupyter tb-hpc list"))
    for usage in others:
        for line in with_and_without_options(usage):
            shown = terminal.succeed(re.sub(r"\bID\b", str(board.id), line))
            assert "doctor" not in line or "Slurm" not in shown
    assert board.model()["state"] == "stopped"
    assert len(pandas.read_csv(jupyter.root / "scalars.csv")) == 40
    assert len(read_scalars(jupyter.root / "DEST")) == 20

    (jupyter.root / "runs.html").unlink()
    terminal.succeed(docs.block("docs/runs.md", "tb-hpc snapshot"))
    assert '"loss"' in (jupyter.root / "runs.html").read_text()


def test_the_usage_of_export(jupyter, terminal):
    values = {"DIR...": "runs logs", "GLOB": "'*'", "FILE": "all.parquet"}
    usage = docs.inline("docs/points.md", "jupyter tb-hpc export", values)
    plain, with_options = with_and_without_options(usage)
    assert terminal.succeed(plain).count(",loss,") == 60
    terminal.succeed(with_options)
    assert len(pandas.read_parquet(jupyter.root / "all.parquet")) == 60


def test_in_a_notebook(jupyter):
    cells = [docs.block("docs/use.md", "%tensorboard"), docs.block("docs/site-page.md", "%tens")]
    cells.append(docs.inline("README.md", "%tensorboard --logdir"))
    board = jupyter.open("logs")
    with Kernel(jupyter) as kernel:
        for cell in cells:
            assert f"/tensorboard/{board.id}/" in kernel.run(cell)
        assert board.url in kernel.run(docs.inline("docs/use.md", "!jupyter"))

        write_run(jupyter.root.parent / "scratch/runs/exp_1", tag="val/loss")
        write_run(jupyter.root.parent / "scratch/runs/exp_2", tag="train/loss")
        assert kernel.run(docs.block("docs/points.md", "read_scalars") + "\nlen(points)") == "20"
        assert kernel.run(f"len({docs.inline('README.md', 'read_scalars')})") == "40"
        call = docs.inline("docs/points.md", "read_scalars(", {"logdirs, *": "'logs'"})
        assert kernel.run(f"len({call})") == "20"


def test_the_rest_api(jupyter):
    need(shutil.which("curl"), "needs curl")
    env = {"PATH": PLAIN_PATH, "TOKEN": jupyter.token, "JUPYTER": jupyter.url.rstrip("/")}
    board = json.loads(run("bash", "-c", docs.block("docs/api.md", "logdirs"), env=env))
    env["ID"] = str(board["id"])
    runs = json.loads(run("bash", "-c", docs.block("docs/api.md", "data/runs"), env=env))
    assert sorted(runs) == ["a", "b"]


def test_a_registered_kernel_is_an_environment(jupyter, terminal):
    terminal.succeed(f"source {shlex.quote(str(envs.users_own()))}/bin/activate")
    terminal.succeed(docs.block("docs/use.md", "ipykernel install"))
    assert "pytorch_profiler" in jupyter.open("logs", environment="my-env").data("plugins_listing")
