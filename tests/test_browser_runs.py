"""The Runs page, the ways to it, and what it saves, in Chromium."""

import json
import re
import socket
import time
from urllib.parse import quote
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

from .support import envs
from .support.browser import MAGIC, expect_chart, expect_settled, write_notebook
from .support.events import append, curve, hyperparameters, many_scalars
from .support.sweeps import BEST, DEAD, DIVERGED, write_sweep
from .support.system import run

BEST_SETTING = "lr=0.01, model=wide"


@pytest.fixture
def jupyter(empty_jupyter):
    return empty_jupyter


def expect_verdicts(runs):
    expect(runs.locator(".best strong")).to_have_text(BEST_SETTING)
    expect(runs.locator(".trouble button")).to_have_text([DEAD, *DIVERGED])
    expect(runs.get_by_role("img")).to_have_accessible_name(re.compile("val/loss by step"))


def names(runs):
    return runs.locator("tbody th")


def button(runs, name):
    return runs.get_by_role("button", name=name, exact=True)


def open_runs(lab, jupyter, folder):
    lab.log_in(jupyter).page.goto(jupyter.open(folder).runs_url)
    expect_settled(lab.page)
    return lab.page


def test_one_click_names_the_best_setting_and_the_tab_keeps_both_views(jupyter, lab):
    write_sweep(jupyter.root / "sweep")
    lab.enter(jupyter, "lab/workspaces/sweep").open_panel()
    lab.button("Runs: sweep").click()
    runs = lab.board
    expect_verdicts(runs)
    assert not [url for url in lab.requests if "data/plugins_listing" in url]
    expect(runs.locator("thead")).to_have_text("lrmodelLowest val/lossnFateseed")
    expect(runs.locator(".legend li")).to_have_count(10)
    expect(runs.locator(".legend")).to_contain_text("lr=0.1, model=wide (1 of 3)")
    expect(lab.tab.get_by_label("From step")).to_have_count(0)
    lab.pictures("runs")
    runs.locator(".trouble button").first.click()
    details = runs.locator(".details")
    expect(details).to_contain_text(re.compile("stopped at step 1,199.*HParams records in /.*"))
    expect(details).to_contain_text("epochs10")
    lab.page.keyboard.press("Enter")
    expect(details).to_have_count(0)

    runs.get_by_label("Tag", exact=True).select_option("val/accuracy")
    expect(runs.locator(".best")).to_contain_text(f"{BEST_SETTING}, with the highest val/accuracy")
    button(runs, "Group").click()
    runs.get_by_label("model", exact=True).check()
    expect(names(runs).first).to_have_text("wide")
    runs.get_by_label("Group runs").uncheck()
    runs.get_by_label("Best is").select_option("lowest")
    expect(runs.locator("header")).to_contain_text("passes over 2 runs that scored better, but")
    button(runs, "Columns").press("Enter")
    runs.get_by_label("train/loss").check()
    lab.page.keyboard.press("Escape")
    expect(button(runs, "Columns")).to_be_focused()
    runs.get_by_label("Filter runs").fill("model=deep seed=1")
    button(runs, "lr").press("Enter")
    expect_settled(runs)
    runs.get_by_label("Chart lr=0.001_deep_seed1").focus()
    for key in ("ArrowDown", "Space", "ArrowDown", "Space"):
        lab.page.keyboard.press(key)

    def expect_choices():
        rates = (0.001, 0.003, 0.01, 0.03, 0.1)
        expect(names(runs)).to_have_text([f"lr={rate}_deep_seed1" for rate in rates])
        expect(runs.get_by_role("img")).to_have_accessible_name("val/accuracy by step. Curves: 3.")
        expect(runs.locator("thead")).to_contain_text("Lowest train/loss")

    expect_choices()
    lab.use_theme("Dark")
    expect(runs.locator("html")).to_have_class("dark")
    lab.use_theme("Light")
    tag_filter = lab.show_side("TensorBoard").locator("metrics-tag-filter input")
    tag_filter.fill("accuracy")
    expect_chart(lab.board)
    lab.show_side("Runs")
    expect_choices()
    lab.page.reload()
    expect_choices()
    lab.show_side("TensorBoard")
    expect(tag_filter).to_have_value("accuracy")
    assert lab.failures == []
    assert all(url.startswith(jupyter.url) for url in lab.requests if url.startswith("http"))


def test_released_links_and_saved_views_lead_to_the_page(jupyter, lab, tmp_path):
    board = jupyter.open(write_sweep(tmp_path, steps=200))
    choices = {"tags": ["val/accuracy"], "filter": "seed=2", "sortBy": "hparam:lr", "isLog": True}
    place = f"experiment/steps=..99/#hpc_runs&runsView={quote(json.dumps(choices))}"

    def expect_released_view(runs):
        expect(runs.locator(".best")).to_contain_text("highest val/accuracy up to step 99")
        expect(names(runs)).to_have_text(10 * [re.compile("seed2$")])

    lab.log_in(jupyter).page.goto(board.url + place)
    expect_released_view(lab.page)
    lab.page.get_by_role("link", name="TensorBoard").click()
    expect_chart(lab.page)
    lab.page.get_by_role("link", name="Runs").click()
    expect_released_view(lab.page)

    jupyter.client.post(f"{board.url}_hpc/view", data=place)
    lab.enter(jupyter, "lab/workspaces/released").open_panel()
    lab.open_path(tmp_path)
    expect_released_view(lab.tab.frame_locator("iframe[title=Runs]:visible"))
    expect_chart(lab.show_side("TensorBoard"))


def test_a_spike_is_in_the_band_and_a_zoom_comes_down_to_its_step(jupyter, lab, tmp_path):
    loss = np.ones(300_000)
    loss[123_457] = 9
    append(tmp_path / "long", many_scalars(np.arange(len(loss)), {"loss": loss}))
    runs = open_runs(lab, jupyter, tmp_path / "long")
    readout = runs.locator(".readout")
    box = runs.locator(".band").bounding_box()
    assert box["height"] > 0.7 * runs.locator(".plot").bounding_box()["height"]
    x = box["x"] + box["width"] * 123_457 / 299_999
    runs.mouse.move(x - 20, box["y"] + 50)
    runs.mouse.down()
    runs.mouse.move(x + 20, box["y"] + 50, steps=4)
    runs.mouse.up()
    expect(runs.get_by_label("From step")).to_have_value(re.compile(r"11\d,\d{3}"))
    for label, step in (("From step", "123450"), ("To step", "123464")):
        runs.get_by_label(label).fill(step)
        runs.keyboard.press("Enter")
    expect(runs.locator(".best")).to_contain_text("in steps 123,450 to 123,464")
    runs.mouse.move(box["x"] + box["width"] / 2, box["y"])
    expect(readout).to_have_text("long, step 123,457: 9")
    runs.get_by_label("To step").fill("5")
    runs.keyboard.press("Enter")
    expect(runs.get_by_role("alert")).to_contain_text("Swap them")
    button(runs, "All steps").click()
    expect(runs.get_by_label("To step")).to_have_value("")


def test_nothing_moves_as_data_arrives_and_the_page_outlasts_the_network(jupyter, lab, tmp_path):
    def log(name, tag, value):
        append(tmp_path / name, curve(range(9), tag, lambda _: value, wall_time=time.time()))

    log("a", "train/loss", 2)
    log("b", "train/loss", 3)
    lab.page.set_viewport_size({"width": 500, "height": 800})
    runs = open_runs(lab, jupyter, tmp_path)

    def layout():
        first_rows = runs.locator("tbody tr").all()[:2]
        return [
            (row.bounding_box()["y"], row.locator("label svg").inner_html()) for row in first_rows
        ]

    before = layout()
    assert quote('"tags":["train/loss"]', safe="") in runs.url
    lab.context.set_offline(True)
    runs.get_by_label("Chart b").uncheck()
    expect(runs.get_by_role("alert")).to_contain_text("Jupyter does not answer")
    runs.get_by_label("Chart b").check()
    log("0_new", "train/loss", 1)
    for name in ("a", "b", "0_new"):
        log(name, "val/loss", 1)
    lab.context.set_offline(False)
    expect(runs.locator(".best")).to_contain_text("0_new, with the lowest train/loss")
    expect(runs.get_by_role("alert")).to_have_count(0)
    expect(names(runs)).to_have_text(["a", "b", "0_new"])
    expect(button(runs, "Use val/loss")).to_be_visible()
    lab.picture("runs-arrived")
    assert layout() == before
    assert runs.evaluate("document.documentElement.scrollWidth") <= 500
    button(runs, "Sort again").click()
    expect(names(runs)).to_have_text(["0_new", "a", "b"])

    button(runs, "Hide 0_new").press("Enter")
    expect(names(runs)).to_have_text(["a", "b"])
    expect(button(runs, "a")).to_be_focused()
    button(runs, "1 hidden").click()
    button(runs, "Show 0_new").click()
    expect(names(runs)).to_have_count(3)


def test_the_table_and_the_chart_go_into_a_paper(jupyter, lab, real_sweeps):
    lab.context.grant_permissions(["clipboard-read"])
    runs = open_runs(lab, jupyter, real_sweeps / "hydra")
    button(runs, "Copy LaTeX").click()
    expect(runs.get_by_role("dialog")).to_contain_text("It is on the clipboard.")
    latex = runs.evaluate("navigator.clipboard.readText()")
    assert r"16 & \textbf{0.3299 $\pm$ 0.0310} & 3 & 0 \\" in latex
    runs.keyboard.press("Escape")
    button(runs, "Chart").click()
    runs.get_by_label("X-axis").select_option("epoch")
    runs.get_by_label("Smoothing").fill("0.2")
    expect_settled(runs)
    button(runs, "Export").click()
    figure = ElementTree.fromstring(lab.download(button(runs, "Save the chart as SVG")))
    texts = {text.text for text in figure.iterfind(".//{*}text")}
    assert {"epoch", "val_mse (smoothed)", "10", "batch_size=256 (2 of 3)"} <= texts
    button(runs, "Export").click()
    assert "\n16,0.3299" in lab.download(button(runs, "Save the table as CSV"))
    runs.get_by_label("Filter runs").fill("nothing")
    button(runs, "Export").click()
    button(runs, "Save a snapshot…").click()
    expect(runs.get_by_role("alert")).to_contain_text("nothing to save")


@pytest.mark.parametrize("empty_jupyter", ["oldest"], indirect=True)
def test_a_run_that_turns_non_finite_notifies_once_and_the_table_follows(jupyter, lab):
    def log(name, step, value):
        append(
            jupyter.root / "logs" / name,
            curve([step], value=lambda _: value, wall_time=time.time()),
        )

    for name, value in (("old", np.nan), ("<b>new", 1), ("sound", 2)):
        log(name, 0, value)
    write_notebook(jupyter.root / "n.ipynb", MAGIC.format("logs"))
    lab.enter(jupyter).open_panel()
    with lab.page.expect_response("**/non_finite"):
        lab.open_path("logs")
    with lab.page.expect_response("**/non_finite"):
        lab.run_notebook("n.ipynb")
    runs = lab.magic
    with lab.page.expect_response("**/non_finite"):
        runs.get_by_role("link", name="Runs").click()
    expect(runs.locator("tbody .status")).to_have_text(["running", "running", "diverged"])
    log("<b>new", 1, np.inf)
    toasts = lab.page.locator(".jp-toast-message", has_text="non-finite")
    expect(toasts).to_have_text(
        ["root/logs: <b>new turned non-finite. loss has been Infinity since step 1."]
    )
    expect(runs.locator(".trouble button")).to_have_text(["<b>new", "old"])
    with lab.page.expect_response("**/non_finite") as looked:
        lab.page.get_by_role("tab", name="root/logs").click()
    looked.value.finished()
    expect(toasts).to_have_count(1)

    # Started over in its folder, it is another training. The old one is only renamed.
    again = curve(range(3), value=lambda step: np.nan if step == 2 else 1, wall_time=time.time())
    append(jupyter.root / "logs/<b>new", again, "events.out.tfevents.2")
    expect(
        toasts.filter(has_text="new turned non-finite. loss has been NaN since step 2.")
    ).to_have_count(1)
    expect(toasts).to_have_count(2)
    lab.page.locator(".jp-toast-button", has_text="Show in Runs").first.dispatch_event("click")
    expect(lab.board.locator(".details")).to_contain_text("loss has been NaN since step 2.")


@pytest.mark.parametrize("way", ["button", "command"])
def test_a_snapshot_opens_with_no_server_and_gives_nothing_away(jupyter, lab, tmp_path, way):
    logs, page = write_sweep(tmp_path / "sweep"), tmp_path / "runs.html"
    markup = "</script><img src=x onerror=alert(1)><!--"
    private = {"data": f"{tmp_path}/cifar", "hub_token": "s3cr3t-value", "prompt": markup}
    data = hyperparameters({**private, "codename": "apollo"}) + curve([5], "other")
    append(
        logs / "Dec26_gpu-node17", data, "events.out.tfevents.1700000000.gpu-node17.site.org.9.0"
    )
    if way == "button":
        runs = open_runs(lab, jupyter, logs)
        button(runs, "Export").click()
        button(runs, "Save a snapshot…").click()
        preview = runs.get_by_role("dialog")
        expect(preview).to_contain_text("…/cifar")
        preview.get_by_label("codename").uncheck()
        lab.picture("snapshot-preview")
        page.write_text(lab.download(button(preview, "Save")))
    else:
        run(envs.BIN / "jupyter-tb-hpc", "snapshot", logs, "-o", page, "--without", "codename")
    data = page.read_text().split("\n<script>")[0]
    secrets = [tmp_path.name, "gpu-node17", "s3cr3t", "apollo", jupyter.token, socket.gethostname()]
    assert [secret for secret in secrets if re.search(rf"\b{re.escape(secret)}\b", data)] == []
    lab.context.set_offline(True)
    lab.requests.clear()
    lab.page.goto(page.as_uri())
    expect_verdicts(lab.page)
    expect(lab.page.locator("header")).to_contain_text("leaves out 1 run with no such result")
    expect(lab.page.locator(".contents")).to_contain_text("A snapshot of 31 runs")
    expect(lab.page.locator("tbody tr").last).to_contain_text(f"…/cifar(hidden){markup}")
    button(lab.page, "lr").click()
    expect(names(lab.page).first).to_have_text("0.001")
    lab.page.get_by_label(f"Chart {BEST_SETTING}").uncheck()
    expect(lab.page.locator(".legend li")).to_have_count(9)
    button(lab.page, BEST_SETTING).click()
    expect(button(lab.page, BEST)).to_be_visible()
    lab.picture(f"snapshot-{way}")
    if way == "command":
        lab.page.get_by_label("Tag", exact=True).select_option("train/loss")
        expect(lab.page.get_by_role("img")).to_have_accessible_name(re.compile("train/loss by"))
    assert [url for url in lab.requests if not url.startswith(jupyter.url)] == [page.as_uri()]
