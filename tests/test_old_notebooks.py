"""Notebooks that were written for stock TensorBoard's ports, or that run where Jupyter is not."""

import json
import re
import sys

import pytest

from .support import envs
from .support.browser import MAGIC, write_notebook
from .support.events import write_run
from .support.jupyter import PAGE_LOAD, Kernel, session
from .support.system import free_port, run, started, wait_until


@pytest.fixture
def jupyter(empty_jupyter):
    return empty_jupyter


def runs_at(jupyter, path):
    return jupyter.client.get(f"{jupyter.url}{path}/data/runs").json()


@pytest.fixture
def kernel(jupyter):
    for name in "ab":
        write_run(jupyter.root / name / f"run of {name}")
    with Kernel(jupyter) as kernel:
        yield kernel


def test_a_port_leads_to_the_board_that_was_last_asked_for_with_it(jupyter, kernel):
    for name in "abab":
        board = kernel.board(f"--logdir {name}")
        for path in ("tensorboard/6006", "proxy/6006", "proxy/absolute/6006", f"proxy/{board.id}"):
            assert runs_at(jupyter, path) == [f"run of {name}"], path
    kernel.board("--logdir a --port=6789")
    assert runs_at(jupyter, "proxy/6789") == ["run of a"]
    assert runs_at(jupyter, "proxy/6006") == ["run of b"]
    listed = kernel.run("from tensorboard import notebook; notebook.list()")
    assert f"{jupyter.root}/a" in listed and f"{jupyter.root}/b" in listed
    assert session().get(f"{jupyter.url}proxy/6006/", allow_redirects=False).status_code == 302
    unknown = jupyter.client.get(f"{jupyter.url}tensorboard/6790/", headers=PAGE_LOAD)
    assert unknown.status_code == 404 and "cell again" in unknown.text


def test_a_real_service_on_that_port_is_still_reached(jupyter, kernel, tmp_path):
    port = free_port()
    kernel.board(f"--logdir a --port {port}")
    (tmp_path / "mine").write_text("my own service")
    with started(sys.executable, "-m", "http.server", "-b", "127.0.0.1", port, cwd=tmp_path):
        wait_until(lambda: jupyter.client.get(f"{jupyter.url}proxy/{port}/mine").ok)
        assert jupyter.client.get(f"{jupyter.url}proxy/{port}/mine").text == "my own service"
    assert runs_at(jupyter, f"proxy/{port}") == ["run of a"]


@pytest.mark.parametrize(
    "code",
    [
        "%env TENSORBOARD_PROXY_URL={base}proxy/%PORT%/\n" + MAGIC.format("{logs}"),
        MAGIC.format("{logs}") + "\nimport tensorboard.notebook as n\n"
        "n.display(port=6006, height=700)",
    ],
    ids=["its own address", "display"],
)
def test_the_frame_of_a_guides_notebook_leads_to_the_board(jupyter, kernel, tmp_path, code):
    logs = write_run(tmp_path)
    shown = kernel.run(code.format(base=jupyter.base_url, logs=logs))
    address = json.loads(re.findall(r"new URL\((.*), window", shown)[-1])
    (board,) = jupyter.boards()
    assert address != board["url"]
    as_a_frame = {**PAGE_LOAD, "Referer": f"{jupyter.url}lab"}
    page = jupyter.cookie_client().get(jupyter.origin + address, headers=as_a_frame)
    assert page.url == jupyter.origin + board["url"] and "<tb-webapp>" in page.text


def test_in_a_batch_job_with_no_jupyter_the_notebook_runs_and_opens_no_port(launch, tmp_path):
    jupyter = launch()
    with Kernel(jupyter) as kernel:
        kernel.run("import json, os; json.dump(dict(os.environ), open('variables', 'w'))")
    jupyter.stop()
    variables = {**json.loads((jupyter.root / "variables").read_text()), "TMPDIR": str(tmp_path)}
    del variables["JPY_PARENT_PID"]
    children = (
        "print('ports', [c for p in psutil.Process().children(True) for c in p.net_connections()])"
    )
    code = (
        f"{MAGIC.format('logs')}\nimport psutil, tensorboard.notebook as n\nn.display()\n{children}"
    )
    write_notebook(jupyter.root / "n.ipynb", code)
    run(envs.BIN / "jupyter-execute", "--inplace", "n.ipynb", cwd=jupyter.root, env=variables)
    shown = json.dumps(json.loads((jupyter.root / "n.ipynb").read_text())["cells"][0]["outputs"])
    assert f"open {jupyter.root}/logs with the TensorBoard tile" in shown and "ports []" in shown
    wait_until(lambda: not list(tmp_path.glob(".tensorboard-info/*")))
