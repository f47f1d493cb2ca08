"""The admin guide's environments, and the remedies for broken ones, with real conda and pip."""

import os
import shutil

import psutil
import pytest

from .support import docs, envs
from .support.events import write_run
from .support.jupyter import PLAIN_PATH, Jupyter
from .support.system import need, run

LMOD = "/usr/share/lmod/lmod/init/bash"


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """A standard one without TensorBoard. It has the packages that pip is slow to unpack."""
    path = envs.standard_venv(
        tmp_path_factory.mktemp("my venv"), "numpy", "grpcio", "pillow", "setuptools"
    )
    yield path
    shutil.rmtree(path)


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    return tmp_path_factory.mktemp("modules")


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, venv, modules):
    conda = envs.conda_with_jax()
    places = {"/opt/conda": conda, "/opt/envs/xprof": envs.with_xprof()}
    options = docs.settings(docs.block("docs/admin.md", ".environments", places))["TensorBoardHPC"]
    options["environments"] |= {
        "venv": {"setup": f"source '{venv}/bin/activate'"},
        "hook": {"setup": f"source {conda}/etc/profile.d/conda.sh && conda activate jax"},
        "strict": {"setup": f"set -e; source {conda}/bin/activate jax; python -V"},
        "looks only": {"setup": "python3 -V"},
    }
    env = {"PATH": PLAIN_PATH, "MODULEPATH": modules}
    with Jupyter(tmp_path_factory.mktemp("jupyter"), options, env=env) as server:
        write_run(server.root / "logs")
        yield server


def folder_of_python(board):
    assert board.until("running") and len(board.steps()) == 20
    worker = psutil.Process(board.model()["pid"])
    return os.path.dirname(shutil.which(worker.cmdline()[0], path=worker.environ()["PATH"]))


@pytest.mark.parametrize("name", ["jax", "hook", "strict"])
def test_condas_activate_works_as_setup(jupyter, name):
    board = jupyter.open("logs", environment=name)
    assert folder_of_python(board) == f"{envs.conda_with_jax()}/envs/jax/bin"


def test_a_setup_line_that_only_runs_a_python_does_not_choose_it(jupyter):
    assert folder_of_python(jupyter.open("logs", environment="looks only")) == str(envs.BIN)


def test_a_python_with_variables(jupyter):
    board = jupyter.open("logs", environment="profiling")
    assert folder_of_python(board) == f"{envs.with_xprof()}/bin"


def test_a_venvs_activate_works_as_setup_and_so_do_the_remedies_for_its_packages(jupyter, venv):
    def follow(remedy):
        run("bash", "-c", f"source '{venv}/bin/activate' && PIP_COMPILE=0 {remedy}")
        board.act("restart")
        assert folder_of_python(board) == f"{venv}/bin"

    board = jupyter.open("logs", environment="venv")
    follow(docs.offered(board.until("failed")["error"]))

    envs.install(venv, "--no-deps", "protobuf==3.19.6")
    board.act("restart")
    remedy = docs.offered(board.until("failed")["error"])
    assert remedy == docs.inline("docs/troubleshooting.md", "pip install --upgrade")
    follow(remedy)


@pytest.mark.site
def test_a_module_and_the_remedy_for_a_missing_one(jupyter, modules):
    need(os.path.exists(LMOD), "needs Lmod")
    (modules / "pytorch").mkdir()
    (modules / "pytorch/2.4.lua").write_text(f'prepend_path("PATH", "{envs.users_own()}/bin")')
    board = jupyter.open("logs", environment="pytorch")
    remedy = docs.inline("docs/troubleshooting.md", "module spider", {"NAME": "pytorch"})
    assert remedy.startswith(docs.offered(board.until("failed")["error"]))
    assert "pytorch/2.4" in run("bash", "-c", f". {LMOD}; {remedy} 2>&1", env=jupyter.env)

    (modules / "pytorch/2.4.lua").rename(modules / "pytorch/2.5.lua")
    board.act("restart")
    assert folder_of_python(board) == f"{envs.users_own()}/bin"
