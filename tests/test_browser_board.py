"""The tile, the magic and a board's tab, in Chromium with a cookie login."""

import os
import re
import signal
import sys
from urllib.parse import unquote

import numpy as np
import pytest
from playwright.sync_api import expect

from .support import envs
from .support.browser import MAGIC, expect_chart, write_notebook
from .support.events import append, curve, many_scalars, write_run
from .support.system import PROMISED_SECONDS, family, script, suspended

# Makes reads slow, and holds those past the third megabyte until a file appears.
SLOW_DISK = """
import os, time
def readv(descriptor, buffers, real=os.readv):
    time.sleep(0.3)
    while os.lseek(descriptor, 0, os.SEEK_CUR) > 3e6 and not os.path.exists({gate!r}):
        time.sleep(0.1)
    return real(descriptor, buffers)
os.readv = readv
"""


@pytest.fixture
def jupyter(empty_jupyter):
    return empty_jupyter


def test_tile_magic_and_hparams_on_real_logs_from_an_installed_wheel(launch, lab, real_logdirs):
    jupyter = launch(python=envs.site() / "bin/python")
    write_notebook(jupyter.root / "n.ipynb", MAGIC.format(real_logdirs / "sb3-snake"))
    lab.enter(jupyter).use_tile_and_magic(real_logdirs / "pytorch-reinforce", "n.ipynb")
    lab.picture("magic")
    lab.show_panel()
    lab.open_path(real_logdirs / "keras-hparams")
    lab.board.get_by_role("tab", name="HParams").click()
    expect(lab.board.get_by_text("num_units").first).to_be_visible()
    expect(lab.board.locator("vaadin-grid-cell-content", has_text="sgd").first).to_be_visible()
    lab.picture("hparams")
    assert lab.failures == []
    assert [
        url for url in lab.requests if url.startswith("http") and not url.startswith(jupyter.url)
    ] == []


def test_the_oldest_jupyterlab(launch, lab):
    jupyter = launch(python=envs.oldest_jupyter() / "bin/python")
    write_run(jupyter.root / "logs")
    write_notebook(jupyter.root / "n.ipynb", MAGIC.format("logs"))
    lab.enter(jupyter).use_tile_and_magic("logs", "n.ipynb")
    lab.file("logs").dblclick()
    lab.file("tfevents").dblclick()
    expect_chart(lab.board)


def test_notebook_7_has_a_menu_entry_and_opens_browser_tabs(launch, lab):
    jupyter = launch(app="notebook")
    write_run(jupyter.root / "logs")
    write_notebook(jupyter.root / "n.ipynb", MAGIC.format("logs"))
    lab.enter(jupyter, "tree").show_panel()
    with lab.context.expect_page() as opened:
        lab.panel.get_by_role("button", name="root/logs").click()
    expect_chart(opened.value)
    lab.picture("notebook-7")
    lab.page.bring_to_front()
    lab.visit(jupyter.url + "notebooks/n.ipynb").run_cell()
    expect_chart(lab.magic)
    lab.magic.get_by_role("link", name="Runs").click()
    expect(lab.magic.locator(".best")).to_contain_text("with the lowest loss")
    assert lab.failures == []


def test_a_saved_notebook_and_a_tab_come_back_after_a_restart(jupyter, lab):
    write_run(jupyter.root / "logs")
    write_run(jupyter.root / "other")
    write_notebook(jupyter.root / "n.ipynb", MAGIC.format("logs"))
    lab.enter(jupyter).use_tile_and_magic("other", "n.ipynb")
    lab.save_notebook(jupyter.root / "n.ipynb")
    workspaces = jupyter.home / ".jupyter/lab/workspaces"
    lab.wait_until(
        lambda: any('"current":"notebook' in p.read_text() for p in workspaces.glob("*"))
    )
    lab.page.goto("about:blank")
    jupyter.restart()
    lab.enter(jupyter)
    expect_chart(lab.magic)
    assert {b["title"]: b["state"] for b in jupyter.boards()} == {
        "root/logs": "running",
        "other": "asleep",
    }
    lab.page.get_by_role("tab", name="other").click()
    expect_chart(lab.board)


@pytest.fixture
def board(jupyter, lab):
    """A board with 20 steps, showing in its tab."""
    board = jupyter.open(write_run(jupyter.root / "run"))
    lab.enter(jupyter).open_panel()
    lab.open_path("run")
    expect_chart(lab.board)
    return board


def test_a_tab_refreshes_while_seen_and_is_silent_while_hidden(board, lab):
    last_step = lab.board.locator("scalar-card-data-table").first
    append(board.jupyter.root / "run", curve([777]))
    expect(last_step).to_contain_text("777")
    lab.menu("File", "New Launcher")
    lab.page.wait_for_timeout(1000)  # requests already under way
    lab.requests.clear()
    append(board.jupyter.root / "run", curve([888]))
    lab.page.wait_for_timeout(7000)  # longer than any interval while training writes
    assert [url for url in lab.requests if "tensorboard" in url and "prewarm" not in url] == []
    lab.page.get_by_role("tab", name="run", exact=True).click()
    expect(last_step).to_contain_text("888")


def test_jupyterlab_saves_and_stops_while_a_worker_is_suspended(jupyter, board, lab):
    flood_then_save = """async ([board, file]) => {
        for (let n = 0; n < 60; n++) fetch(`${board}data/runs?${n}`);
        const token = JSON.parse(document.getElementById('jupyter-config-data').text).token;
        const body = JSON.stringify({type: 'file', format: 'text', content: 'saved'});
        const headers = {Authorization: `token ${token}`};
        await fetch(file, {method: 'PUT', body, headers, signal: AbortSignal.timeout(10000)});
    }"""
    with suspended(board.model()["pid"]):
        lab.page.evaluate(flood_then_save, [board.url, jupyter.url + "api/contents/a.txt"])
        assert (jupyter.root / "a.txt").read_text() == "saved"
        expect(lab.tab.get_by_text("Not answering")).to_be_visible()
        lab.pictures("not-answering")
        lab.tab.get_by_role("button", name=re.compile("^Stop")).click()
        board.until("stopped", PROMISED_SECONDS)


def test_the_toolbar_and_the_running_sidebar(board, lab):
    lab.action("Stop").click()
    lab.board.get_by_role("button", name="Start").click()
    expect_chart(lab.board)
    os.kill(board.model()["pid"], signal.SIGKILL)
    expect(lab.board.get_by_text("SIGKILL")).to_be_visible()
    lab.action("Restart").click()
    expect_chart(lab.board)

    lab.context.grant_permissions(["clipboard-read"])
    lab.action("Copy link").click()
    assert unquote(lab.page.evaluate("navigator.clipboard.readText()")).split("#")[0] == board.url
    with lab.context.expect_page() as opened:
        lab.action("Open in a browser tab").click()
    expect_chart(opened.value)
    opened.value.close()
    board.get("<b>missing")
    lab.action("Log").click()
    expect(lab.page.locator(".tbhpc-log")).to_contain_text("<b>missing")
    lab.page.get_by_role("button", name="Close", exact=True).click()

    lab.page.locator(".lm-TabBar-tab[data-id=jp-running-sessions]").click()
    entry = lab.page.locator("#jp-running-sessions").get_by_text("run", exact=True).last
    entry.hover()
    lab.picture("running-sidebar")
    lab.page.locator("#jp-running-sessions").get_by_title("Stop", exact=True).click()
    board.until("stopped")


def test_a_guides_notebook_with_a_fixed_port_shows_the_board(jupyter, lab, tmp_path):
    logs = write_run(tmp_path)  # so that a port which an earlier test asked for leads to no board
    address = f"%env TENSORBOARD_PROXY_URL={jupyter.base_url}proxy/6006/"
    write_notebook(jupyter.root / "n.ipynb", f"{address}\n{MAGIC.format(logs)}")
    lab.enter(jupyter).run_notebook("n.ipynb")
    expect_chart(lab.magic)
    assert lab.failures == []


def test_starting_failed_and_empty_views(jupyter, lab, tmp_path):
    wait = f"until [ -e {tmp_path}/go ]; do sleep 0.1; done"
    jupyter.add_kernel("slow", script(tmp_path / "python", f'{wait}; exec {sys.executable} "$@"'))
    jupyter.add_kernel("bare", envs.without_tensorboard() / "bin/python")
    write_run(jupyter.root / "project/runs")
    lab.enter(jupyter).open_panel()
    lab.panel.get_by_text("Options").click()

    def open_in(environment, path):
        lab.show_panel()
        lab.panel.get_by_label("Environment").select_option(environment)
        lab.open_path(path)

    open_in("bare", "project/runs")
    expect(lab.board.get_by_text("pip install tensorboard")).to_be_visible()
    lab.pictures("failed")
    open_in("slow", "project/rnus")
    expect(lab.board.get_by_role("progressbar")).to_be_visible()
    lab.pictures("starting")
    (tmp_path / "go").touch()
    expect(lab.tab.get_by_text(f"{jupyter.root}/project/rnus does not exist")).to_be_visible()
    suggestion = lab.tab.get_by_role("button", name="project/runs")
    expect(suggestion).to_be_visible()
    lab.pictures("empty-board")
    write_run(jupyter.root / "project/rnus")
    expect(suggestion).to_be_hidden()
    expect_chart(lab.board)


def test_a_long_load_shows_progress_and_ends_in_the_whole_curve(jupyter, lab, tmp_path):
    gate = tmp_path / "go"
    (tmp_path / "sitecustomize.py").write_text(SLOW_DISK.format(gate=str(gate)))
    on_nfs = script(tmp_path / "python", f'PYTHONPATH={tmp_path} exec {sys.executable} "$@"')
    steps = np.arange(150_000)
    append(jupyter.root / "long", many_scalars(steps, {"loss": 1 / np.log(steps + 2)}))
    jupyter.add_kernel("nfs", on_nfs)
    lab.enter(jupyter).open_panel()
    lab.panel.get_by_text("Options").click()
    lab.panel.get_by_label("Environment").select_option("nfs")
    lab.open_path("long")
    expect(lab.tab.get_by_text(re.compile(r"Loading [1-9]\d%"))).to_be_visible()
    expect_chart(lab.board)
    lab.pictures("loading")
    gate.touch()
    expect(lab.board.locator("scalar-card-data-table").first).to_contain_text("149,999")
    expect(lab.tab.get_by_text("Running")).to_be_visible()


def test_a_tab_follows_the_theme_and_keeps_its_view_when_split(board, lab):
    lab.picture("board-light")
    lab.board.get_by_role("tab", name="Scalars").click()
    lab.use_theme("Dark")
    expect(lab.board.locator("body")).to_have_class(re.compile("dark-mode"))
    expect(lab.board.locator("tf-scalar-card").first).to_be_visible()
    lab.picture("board-dark")
    lab.board.locator("body").evaluate("() => { window.marker = 1 }")
    tab = lab.page.get_by_role("tab", name="run", exact=True).bounding_box()
    lab.page.mouse.move(tab["x"] + 40, tab["y"] + 10)
    lab.page.mouse.down()
    lab.page.mouse.move(1300, 450, steps=10)
    lab.page.mouse.up()
    expect(lab.panel).to_be_visible()
    assert lab.board.locator("body").evaluate("() => window.marker") == 1
    lab.picture("split-dark")


def test_people_who_never_open_the_panel_pay_nothing(launch, lab):
    jupyter = launch()
    lab.enter(jupyter)
    lab.page.wait_for_timeout(6000)  # longer than the interval at which boards are polled
    assert len([url for url in lab.requests if "api/tensorboard" in url]) == 1
    assert len(family(jupyter.process.pid)) == 1
    lab.open_panel()
    lab.wait_until(lambda: len(family(jupyter.process.pid)) == 2)
