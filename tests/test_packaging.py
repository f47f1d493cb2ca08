"""The rules on what may import what."""

import ast
import sys

from jupyter_tb_hpc.magic.install import MODULES

from .support import envs
from .support.events import write_run
from .support.plugin import install_probe
from .support.system import REPOSITORY

PACKAGE = REPOSITORY / "jupyter_tb_hpc"


def imports_of(path):
    """Top-level packages; for a relative import, its dots."""
    tree = ast.parse(path.read_text(), feature_version=(3, 9))
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "." * node.level or node.module.split(".")[0]


def test_the_worker_imports_only_what_tensorboard_brings():
    for path in (PACKAGE / "portable").rglob("*.py"):
        allowed = {
            "tensorboard",
            "numpy",
            "google",
            "werkzeug",
            ".",
            "..",
            *sys.stdlib_module_names,
        }
        assert set(imports_of(path)) <= allowed, path


def test_the_standin_imports_only_the_standard_library():
    for name in MODULES:
        assert set(imports_of(PACKAGE / "magic" / name)) <= {".", *sys.stdlib_module_names}


def test_jupyter_never_imports_numpy_tensorboard_or_tensorflow(launch, tmp_path):
    jupyter = launch(env={"PYTHONPROFILEIMPORTTIME": "1"})
    jupyter.open(write_run(tmp_path / "logs")).runs()
    for route in ("logdirs", "environments", "jobs", "stock"):
        assert jupyter.api("GET", route).ok
    imported = {line.split("|")[-1].strip() for line in jupyter.log().splitlines()}
    assert "jupyter_tb_hpc.web.proxy" in imported
    assert not imported & {"numpy", "tensorboard", "tensorflow"}


def test_jupyters_packages_are_not_on_the_path_of_another_python(launch, tmp_path):
    plugins = install_probe(tmp_path / "plugins")
    site = {"python": str(envs.users_own() / "bin/python"), "env": {"PYTHONPATH": str(plugins)}}
    jupyter = launch({"environments": {"own": site}}, python=envs.site() / "bin/python")
    path = jupyter.open("logs", environment="own").data("plugin/probe/echo")[3]
    assert str(plugins) in path
    assert [entry for entry in path if entry.startswith(str(envs.site())) or not entry] == []
