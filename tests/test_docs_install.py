"""The README's and the admin guide's ways to install, into one standard venv."""

import json
import os
import shutil
import subprocess

import pytest

from .support import docs, envs
from .support.browser import MAGIC, write_notebook
from .support.events import write_run
from .support.jupyter import PLAIN_PATH, Jupyter
from .support.pool import disable_unused_extensions
from .support.system import REPOSITORY, run, script

BUILT = ["jupyter_tb_hpc/labextension", "jupyter_tb_hpc/built"]


class Site:
    """A venv with JupyterLab, beside a clone of this repository, on a machine without Node.js."""

    def __init__(self, folder):
        self.folder = folder
        self.venv = envs.standard_venv(folder / "jupyter", "jupyterlab", "tensorboard", "hatchling")
        self.clone = folder / "jupyter-tb-hpc"
        listed = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=REPOSITORY)
        for name in filter(None, listed.split("\0")):
            if (REPOSITORY / name).exists():
                (self.clone / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(REPOSITORY / name, self.clone / name)
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
            run("git", *command, cwd=self.clone)
        # Git ignores these, so only the install from its URL spends a minute on building them.
        for name in BUILT:
            shutil.copytree(REPOSITORY / name, self.clone / name)
        for name in ("node", "npm", "npx"):
            script(folder / "bin" / name, "exit 127")

    def install(self, line):
        """Run a line in the clone, with the venv active and this machine's settings for pip."""
        env = {**os.environ, "PATH": f"{self.folder}/bin:{self.venv}/bin:{PLAIN_PATH}"}
        env["PIP_COMPILE"] = "0"  # most of pandas and pyarrow is never imported
        shown = run("bash", "-c", line, cwd=self.clone, env=env)
        envs.remove_excluded(self.venv)
        return shown

    def as_new_user(self, line):
        """Run a line with an empty home, and neither the venv nor anybody's Slurm on PATH."""
        env = {"HOME": str(self.folder / "home"), "PATH": f"{self.folder}/bin"}
        command = ["/bin/bash", "-c", line]
        return subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)

    def activated(self, line):
        return self.as_new_user(f"source {self.venv}/bin/activate; {line}")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    places = {"/opt/jupyter": site.venv, "./jupyter-tb-hpc": f"git+file://{site.clone}"}
    installing, site.doctor = docs.commands(docs.block("docs/admin.md", "pip install", places))
    site.install(installing)
    yield site
    shutil.rmtree(site.folder)


def test_it_installs_from_a_git_url_without_node_and_the_doctor_is_content(site):
    extension = site.venv / "share/jupyter/labextensions/jupyter-tb-hpc"
    entry = json.loads((extension / "package.json").read_text())["jupyterlab"]["_build"]["load"]
    assert (extension / entry).exists()
    (dashboard,) = site.venv.glob("lib/*/site-packages/jupyter_tb_hpc/built/runs.js")
    assert "D3" in dashboard.read_text()
    result = site.as_new_user(site.doctor)
    assert result.returncode == 0 and "All is well" in result.stdout, result


def test_the_remedy_for_a_disabled_server_half(site):
    enabling = docs.inline("docs/troubleshooting.md", "jupyter server extension enable")
    panel = (REPOSITORY / "labextension/src/lab/panel/panel.tsx").read_text()
    assert enabling in panel
    site.activated(enabling.replace("enable", "disable"))
    assert "jupyter_tb_hpc.json, or ask" in site.as_new_user(site.doctor).stdout
    site.activated(enabling)
    switch = site.venv / "etc/jupyter/jupyter_server_config.d/jupyter_tb_hpc.json"
    assert json.loads(switch.read_text())["ServerApp"]["jpserver_extensions"]["jupyter_tb_hpc"]


def test_the_readme_with_the_admin_guides_options_and_no_port_proxy(site, lab, tmp_path):
    installing, starting = docs.commands(docs.block("README.md", "pip install"))
    assert starting == docs.inline("docs/admin.md", "jupyter lab")
    site.install(installing)
    site.as_new_user(docs.block("docs/admin.md", "extension disable", {"/opt/jupyter": site.venv}))

    env = {"SCRATCH": tmp_path / "scratch", "USER": "ann"}
    jupyter = Jupyter(tmp_path, python=site.venv / "bin/python", env=env, base_url="/")
    # Not through --config, which would keep Jupyter from reading its usual files.
    config = jupyter.home / ".jupyter"
    config.mkdir()
    disable_unused_extensions(jupyter)
    jupyter.config_path.rename(config / "jupyter_config.json")
    options = docs.block("docs/admin.md", "max_boards", {"/projects": tmp_path / "projects"})
    (config / "jupyter_server_config.py").write_text(options)
    jupyter.command = ["bash", "-c", f"exec {starting} --no-browser"]
    for folder in (jupyter.root / "logs", tmp_path / "projects/ann/shared-sweep"):
        write_run(folder)
    write_notebook(jupyter.root / "n.ipynb", MAGIC.format("logs"))
    with jupyter:
        proxied = jupyter.client.get(f"{jupyter.url}proxy/{jupyter.port}{jupyter.base_url}api")
        assert proxied.status_code == 404
        lab.enter(jupyter).use_tile_and_magic("logs", "n.ipynb")
        assert "shared-sweep" in jupyter.api("GET", "logdirs").text
        assert "is ignored" not in jupyter.log()


def test_the_extras_and_the_remedies_for_missing_ones(site):
    write_run(site.folder / "logs")
    reading = "python -c 'import jupyter_tb_hpc; jupyter_tb_hpc.read_scalars(\"logs\")'"
    exporting = "jupyter tb-hpc export logs -o out.parquet"
    for_pandas = docs.block("docs/points.md", "read_scalars").splitlines()[0].partition("# ")[2]
    for_parquet = docs.inline("docs/points.md", "pip install")
    for line, extra in ((reading, for_pandas), (exporting, for_parquet)):
        remedy = docs.offered(site.activated(line).stderr.splitlines()[-1])
        package = remedy.split()[-1]
        planned = site.install(f"{extra} --dry-run --no-build-isolation")
        would_install = planned.partition("Would install")[2]
        assert f" {package}-" in would_install
        site.install(remedy)
        assert site.activated(line).returncode == 0


def test_a_wheel_for_machines_without_a_network(site):
    site.install(docs.inline("docs/admin.md", "pip wheel"))
    (wheel,) = site.clone.glob("*.whl")
    site.install(f"pip install --no-index --no-deps --force-reinstall {wheel}")
    assert (site.venv / "share/jupyter/labextensions/jupyter-tb-hpc/package.json").exists()
    assert site.activated("jupyter tb-hpc --version").returncode == 0
