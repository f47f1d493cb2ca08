"""The magic in kernels that run under a real Apptainer."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from jupyter_client.kernelspec import KernelSpecManager

from jupyter_tb_hpc.cli.containers import container_kernels

from .support import docs, envs
from .support.events import write_run
from .support.jupyter import Jupyter, Kernel
from .support.system import family, script

pytestmark = pytest.mark.site

KERNELS = ".local/share/jupyter/kernels"
NO_VARIABLES = 'env -i PATH="$PATH"'
SEALED = {"before": NO_VARIABLES, "has_home": False}


def add_kernel(jupyter, image, name, options, before="", has_home=True):
    """A kernel whose container has neither this package nor Jupyter's Python."""
    python = envs.users_own() / "bin/python"
    home = jupyter.home if has_home else jupyter.home / ".local/share/jupyter/runtime"
    binds = ["/usr", envs.users_own(), python.resolve().parent.parent, home, jupyter.root]
    apptainer = envs.site_program("apptainer")
    command = f"{before} {apptainer} exec --userns {options} -B {','.join(map(str, binds))} {image}"
    text = f'exec {command} {python} -m ipykernel -f "$1"'
    launcher = script(jupyter.home / f"{name}.sh", f"PATH=$PATH:{apptainer.parent}; {text}")
    folder = jupyter.home / KERNELS / name
    folder.mkdir(parents=True)
    spec = {
        "argv": [str(launcher), "{connection_file}"],
        "display_name": name,
        "language": "python",
    }
    (folder / "kernel.json").write_text(json.dumps(spec))
    return folder


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    image = tmp_path_factory.mktemp("image")
    for name in ("usr", "etc", "tmp", "proc", "sys", "dev", "var/tmp", "workspace"):
        (image / name).mkdir(parents=True)
    for name in ("bin", "lib", "lib64"):
        (image / name).symlink_to(f"usr/{name}")
    return image


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, image):
    # Outside /tmp, so that binding that does not bring the home directory along.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, Jupyter(Path(folder)) as server:
        write_run(server.root / "logs")
        add_kernel(server, image, "clean", "--cleanenv")
        add_kernel(server, image, "contained", "--containall")
        bind = docs.inline("docs/admin.md", "--bind")
        add_kernel(server, image, "mended", f"--containall {bind}")
        add_kernel(server, image, "bare", "--cleanenv", before=NO_VARIABLES)
        add_kernel(server, image, "sealed", "--containall", **SEALED)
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


def doctors_lines(jupyter, only=()):
    config = jupyter.home / ".jupyter/jupyter_server_config.json"
    config.parent.mkdir(exist_ok=True)
    kernels = {"allowed_kernelspecs": list(only)}
    config.write_text(
        json.dumps({"TensorBoardHPC": {"slurm": False}, "KernelSpecManager": kernels})
    )
    command = [envs.BIN / "jupyter-tb-hpc", "doctor"]
    result = subprocess.run(command, env=jupyter.env, capture_output=True, text=True, timeout=200)
    lines = {
        line.split()[5].rstrip(":"): line for line in result.stdout.splitlines() if "%t" in line
    }
    assert result.returncode == 1
    return lines


@pytest.fixture(scope="module")
def diagnosis(shared_server):
    return doctors_lines(shared_server)


def test_the_doctor_finds_such_kernels_and_gives_the_line_to_add(jupyter, diagnosis):
    assert diagnosis.keys() == {path.name for path in (jupyter.home / KERNELS).iterdir()}
    assert diagnosis["clean"].startswith("ok") and diagnosis["mended"].startswith("ok")
    assert "Add `--bind /tmp`" in diagnosis["contained"]
    assert '--env "TENSORBOARD_BINARY=$TENSORBOARD_BINARY"' in diagnosis["bare"]


def test_the_doctors_line_is_enough_and_a_part_of_it_does_not_pass(
    jupyter, image, diagnosis, request
):
    assert diagnosis["sealed"].startswith("PROBLEM")
    line = diagnosis["sealed"].split("`")[1]
    tries = {
        "whole": line,
        "unexpanded": line.replace('"', "'"),  # as in kernel.json, which no shell reads
        "part": f"{line.partition('--bind')[0]} --bind /tmp",
    }
    for name, options in tries.items():
        folder = add_kernel(jupyter, image, name, f"--containall {options}", **SEALED)
        request.addfinalizer(lambda folder=folder: shutil.rmtree(folder))
    with Kernel(jupyter, "whole") as kernel:
        assert kernel.board(f"--logdir {jupyter.root}/logs").runs() == ["."]
    verdicts = {name: text.split()[0] for name, text in doctors_lines(jupyter, tries).items()}
    assert verdicts == {"whole": "ok", "unexpanded": "PROBLEM", "part": "PROBLEM"}


@pytest.mark.parametrize(
    ("command", "is_tried"),
    [
        ("podman-hpc run --jupyter image python", True),
        ("apptainer exec -B $HOME/.ssh image python", True),
        ("# the image of my sbatch script\nsingularity exec image python", True),
        ("/usr/bin/srun apptainer exec image python", False),
        ("# once ran under apptainer\npython", False),
    ],
)
def test_which_kernels_the_doctor_tries(tmp_path, command, is_tried):
    spec = {"argv": [str(script(tmp_path / "k/start", command))], "language": "python"}
    (tmp_path / "k/kernel.json").write_text(json.dumps(spec))
    found = container_kernels(KernelSpecManager(kernel_dirs=[str(tmp_path)]))
    assert list(found) == ["k"] * is_tried
