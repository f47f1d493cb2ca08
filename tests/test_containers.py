"""The magic in kernels that run under a real Apptainer."""

import json
import subprocess
import sys

import pytest

from .support import envs
from .support.events import write_run
from .support.jupyter import Jupyter, Kernel
from .support.system import family, script

pytestmark = pytest.mark.site


def add_kernel(jupyter, image, name, options, before=""):
    """A kernel whose container has neither this package nor Jupyter's Python."""
    python = envs.users_own() / "bin/python"
    binds = ["/usr", envs.users_own(), python.resolve().parent.parent, jupyter.home, jupyter.root]
    apptainer = envs.site_program("apptainer")
    command = f"{before} {apptainer} exec --userns {options} -B {','.join(map(str, binds))} {image}"
    text = f'exec {command} {python} -m ipykernel -f "$1"'
    launcher = script(jupyter.home / f"{name}.sh", f"PATH=$PATH:{apptainer.parent}; {text}")
    folder = jupyter.home / ".local/share/jupyter/kernels" / name
    folder.mkdir(parents=True)
    spec = {
        "argv": [str(launcher), "{connection_file}"],
        "display_name": name,
        "language": "python",
    }
    (folder / "kernel.json").write_text(json.dumps(spec))


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    image = tmp_path_factory.mktemp("image")
    for name in ("usr", "etc", "tmp", "proc", "sys", "dev", "var/tmp", "workspace"):
        (image / name).mkdir(parents=True)
    for name in ("bin", "lib", "lib64"):
        (image / name).symlink_to(f"usr/{name}")
    with Jupyter(tmp_path_factory.mktemp("jupyter")) as server:
        write_run(server.root / "logs")
        add_kernel(server, image, "clean", "--cleanenv")
        add_kernel(server, image, "contained", "--containall")
        add_kernel(server, image, "mended", "--containall --bind /tmp")
        add_kernel(server, image, "bare", "--cleanenv", before='env -i PATH="$PATH"')
        scratch = write_run(tmp_path_factory.mktemp("bound") / "my scratch/logs/first").parents[1]
        add_kernel(server, image, "renamed", f"-e -B '{scratch}:/workspace' --pwd /workspace")
        yield server


def tensorboards(jupyter):
    return [p for p in family(jupyter.process.pid) if p.name() == "tensorboard"]


@pytest.mark.parametrize("name", ["clean", "mended"])
def test_the_magic_is_private(jupyter, name):
    with Kernel(jupyter, name) as kernel:
        assert "False" in kernel.run(f"import os; os.path.exists({sys.executable!r})")
        board = kernel.board(f"--logdir {jupyter.root}/logs")
        assert board.runs() == ["."] and tensorboards(jupyter) == []
    assert board.id == jupyter.open("logs").id


def test_a_folder_that_is_bound_under_another_name_is_found_on_the_node(jupyter):
    with Kernel(jupyter, "renamed") as kernel:
        for flags in ("--logdir logs", "--logdir /workspace/logs", "--logdir_spec first:logs/f*t"):
            board = kernel.board(flags)
            assert [run.split("/")[0] for run in board.runs()] == ["first"], flags
            assert "/my scratch/logs" in board.model()["logdirs"][0]
        assert "does not share /opt/logs" in kernel.board("--logdir /opt/logs").warnings()


def test_a_kernel_that_cannot_reach_us_starts_nothing_and_points_to_the_doctor(jupyter):
    with Kernel(jupyter, "contained") as kernel:
        shown = "".join(kernel.run("%tensorboard --logdir logs").split())
        assert "run_jupyter_tb-hpc_doctor" in shown and tensorboards(jupyter) == []


def test_the_doctor_finds_such_kernels_and_gives_the_line_to_add(jupyter):
    config = jupyter.home / ".jupyter/jupyter_server_config.json"
    config.parent.mkdir(exist_ok=True)
    config.write_text(json.dumps({"TensorBoardHPC": {"slurm": False}}))
    command = [envs.BIN / "jupyter-tb-hpc", "doctor"]
    result = subprocess.run(command, env=jupyter.env, capture_output=True, text=True, timeout=200)
    lines = {
        line.split()[5].rstrip(":"): line for line in result.stdout.splitlines() if "%t" in line
    }
    kernels = jupyter.home / ".local/share/jupyter/kernels"
    assert result.returncode == 1 and lines.keys() == {path.name for path in kernels.iterdir()}
    assert lines["clean"].startswith("ok") and lines["mended"].startswith("ok")
    assert "Add `--bind /tmp`" in lines["contained"]
    assert '--env "TENSORBOARD_BINARY=$TENSORBOARD_BINARY"' in lines["bare"]
