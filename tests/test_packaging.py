"""What may import what, and what the built package holds and needs."""

import ast
import json
import os
import sys
import tarfile
import zipfile
from importlib import metadata

import psutil
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from jupyter_tb_hpc.magic.install import MODULES

from .support import envs
from .support.events import write_run
from .support.jupyter import Jupyter
from .support.plugin import install_probe
from .support.system import REPOSITORY, run

PACKAGE = REPOSITORY / "jupyter_tb_hpc"


def imports_of(path, python=(3, 9)):
    """Top-level packages; for a relative import, its dots."""
    tree = ast.parse(path.read_text(), feature_version=python)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "." * node.level or node.module.split(".")[0]


def test_the_worker_imports_only_what_tensorboard_brings_and_the_yaml_that_we_lend():
    for path in (PACKAGE / "portable").rglob("*.py"):
        depth = len(path.relative_to(PACKAGE / "portable").parts)
        within_portable = ["." * level for level in range(1, depth + 1)]
        allowed = {"tensorboard", "numpy", "google", "werkzeug", "yaml"}
        allowed.update(within_portable, sys.stdlib_module_names)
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


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    return install_probe(tmp_path_factory.mktemp("plugins"))


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, plugins):
    """From the wheel, with a user's environment beside its own."""
    own = {"python": str(envs.users_own() / "bin/python"), "env": {"PYTHONPATH": str(plugins)}}
    folder, python = tmp_path_factory.mktemp("jupyter"), envs.site() / "bin/python"
    with Jupyter(folder, {"environments": {"own": own}}, python=python) as server:
        yield server


def test_jupyters_packages_are_not_on_the_path_of_another_python(jupyter, plugins):
    path = jupyter.open("logs", environment="own").data("plugin/probe/echo")[3]
    assert str(plugins) in path
    assert [entry for entry in path if entry.startswith(str(envs.site())) or not entry] == []


def metadata_of_the_wheel():
    (folder,) = [p for p in zipfile.Path(envs.wheel()).iterdir() if p.name.endswith(".dist-info")]
    return metadata.PathDistribution(folder)


def test_every_import_is_declared():
    declared = set()
    for requirement in map(Requirement, metadata_of_the_wheel().requires):
        marker = requirement.marker
        if not marker or any(marker.evaluate({"extra": name}) for name in ("pandas", "parquet")):
            declared.add(canonicalize_name(requirement.name))
    providers = metadata.packages_distributions()
    for path in PACKAGE.rglob("*.py"):
        modules = {name for name in imports_of(path, (3, 10)) if not name.startswith(".")}
        for module in modules - sys.stdlib_module_names:
            packages = set(map(canonicalize_name, providers.get(module, [])))
            assert packages & declared, f"{path} imports {module}"


def test_the_sdist_has_the_built_front_end_and_its_sources_but_no_tools():
    (sdist,) = envs.distributions().glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert {"jupyter_tb_hpc/labextension/sources.sha256", "labextension/package.json"} <= names
    assert [name for name in names if "node_modules" in name or ".venv" in name] == []


def test_the_wheel_from_the_sdist_opens_a_board_away_from_the_checkout(jupyter, tmp_path):
    board = jupyter.open(write_run(tmp_path / "logs"))
    assert board.steps() == list(range(20))
    assert "<tb-webapp>" in board.get().text and board.get("_hpc/start-view.js").ok
    worker = " ".join(psutil.Process(board.model()["pid"]).cmdline())
    assert f"{envs.site()}/lib" in worker and str(REPOSITORY) not in worker


def test_both_halves_have_one_version_and_jupyterlab_knows_how_they_were_installed():
    version = json.loads((REPOSITORY / "labextension/package.json").read_text())["version"]
    assert metadata_of_the_wheel().version == version
    programs = envs.site() / "bin"
    assert run(programs / "jupyter-tb-hpc", "--version").strip() == version
    listed = run("sh", "-c", f"{programs}/jupyter-labextension list 2>&1")
    (line,) = [line for line in listed.splitlines() if f"jupyter-tb-hpc v{version} " in line]
    assert "OK" in line and "(python, jupyter-tb-hpc)" in line


def test_the_oldest_versions_that_are_tested_are_those_that_are_claimed():
    wheel = metadata_of_the_wheel()
    assert wheel.metadata["Requires-Python"] == f">={envs.OLDEST_PYTHON}"
    for requirement in map(Requirement, wheel.requires):
        if requirement.name == "jupyterlab":
            (lowest,) = [bound for bound in requirement.specifier if bound.operator == ">="]
            assert Version(lowest.version) == Version(envs.OLDEST_LAB)


@pytest.mark.parametrize("environment", [envs.oldest_jupyter, envs.newest_jupyter])
def test_the_unit_tests_pass_on_other_pythons(environment, tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env["HYPOTHESIS_STORAGE_DIRECTORY"] = str(tmp_path / "hypothesis")
    flags = ["-q", "-p", "no:cacheprovider", "--basetemp", tmp_path / "unit"]
    flags += ["-p", "tests.support.few_examples"]
    run(environment() / "bin/python", "-m", "pytest", *flags, "tests/unit", cwd=REPOSITORY, env=env)
