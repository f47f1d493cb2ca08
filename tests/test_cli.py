"""`jupyter tb-hpc`."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from .support import envs
from .support.events import write_run
from .support.jupyter import Jupyter
from .support.terminal import Terminal


@pytest.fixture
def jupyter(empty_jupyter):
    return empty_jupyter


def cli(jupyter, *words):
    """As in an SSH shell: the user's home, and none of the server's variables."""
    command = [envs.BIN / "jupyter", "tb-hpc", *map(str, words)]
    return subprocess.run(
        command, env=jupyter.env, cwd=jupyter.home, capture_output=True, text=True
    )


def test_open_list_logs_and_stop(jupyter):
    logs = write_run(jupyter.home / "logs")
    opened = cli(jupyter, "open", "logs", "--", "--window_title", "t", "--port=1")
    board = jupyter.open(logs, args=["--window_title=t"])
    assert opened.stdout == board.url + "\n" and "Ignored --port" in opened.stderr
    assert f"{board.id}" in cli(jupyter, "list").stdout
    assert json.loads(cli(jupyter, "list", "--json").stdout)["boards"][0]["state"] == "running"
    board.get("no-such-page")
    assert "no-such-page" in cli(jupyter, "logs", board.id).stdout
    assert cli(jupyter, "stop", board.id).returncode == 0
    assert board.model()["state"] == "stopped"


def test_refusals_and_failures_exit_non_zero(jupyter):
    for words, cause in {
        ("stop", "77"): "no board 77",
        ("open", "$NOT_SET"): "is not set",
        ("open", "x", "--", "--bad"): "unrecognized arguments",
    }.items():
        result = cli(jupyter, *words)
        assert (result.returncode, result.stdout) == (1, "") and cause in result.stderr


def test_without_a_server_it_says_what_to_do(tmp_path):
    result = cli(Jupyter(tmp_path), "list")
    assert result.returncode == 1 and "Start `jupyter lab` here" in result.stderr


def test_with_two_servers_a_terminal_reaches_its_own_and_ssh_the_newest(jupyter):
    logs = jupyter.root / "logs"
    with Jupyter(jupyter.home.parent) as newest:
        with Terminal(jupyter) as terminal:
            assert jupyter.url in terminal.succeed(f"{envs.BIN}/jupyter-tb-hpc open {logs}")
        from_ssh = cli(jupyter, "open", logs)
        assert newest.url in from_ssh.stdout and "--server" in from_ssh.stderr
        assert jupyter.url in cli(jupyter, "open", logs, "--server", jupyter.process.pid).stdout


def without_slurm(tmp_path):
    """A user whose PATH has no commands of a cluster that is not ours."""
    return Jupyter(tmp_path, env={"PATH": envs.BIN})


def test_the_doctor_gives_a_remedy_for_each_problem_and_following_them_is_enough(tmp_path):
    jupyter = without_slurm(tmp_path)
    extensions = {"jupyter_tb_hpc": False, "jupyterlab_tensorboard_pro": True}
    site = {"bare": {"python": str(envs.without_tensorboard() / "bin/python")}}
    folder = jupyter.home / ".jupyter"
    (folder / "labconfig").mkdir(parents=True)
    config = {"ServerApp": {"jpserver_extensions": extensions}}
    (folder / "jupyter_server_config.json").write_text(json.dumps(config))
    options = folder / "jupyter_tb_hpc_config.json"
    options.write_text(json.dumps({"TensorBoardHPC": {"max_boards": 0, "environments": site}}))
    disabled = {"disabledExtensions": {"jupyter-tb-hpc": True}}
    (folder / "labconfig/page_config.json").write_text(json.dumps(disabled))
    result = cli(jupyter, "doctor")
    assert result.returncode == 1
    assert "Correct max_boards" in result.stdout and "pip install tensorboard" in result.stdout

    options.unlink()
    switches = re.findall(r'Set ("\S+") to (\w+) in (\S+), or', result.stdout)
    assert len(switches) == 3
    for name, value, path in switches:
        changed = re.sub(rf"{name}: \w+", f"{name}: {value}", Path(path).read_text())
        Path(path).write_text(changed)
    result = cli(jupyter, "doctor")
    assert result.returncode == 0, result.stdout
    assert "ok      a board in the environment jupyter" in result.stdout
