"""The Runs dashboard and its snapshots, in Chromium."""

import re
import socket
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from .support import envs
from .support.browser import MAGIC, expect_chart, runs_dashboard, write_notebook
from .support.events import append, curve, hyperparameters, many_scalars
from .support.sweeps import BEST, DEAD, DIVERGED, write_sweep
from .support.system import run

STRONGEST_BLUE_IN_TOP_THIRD = """canvas => {
    const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height / 3);
    let most = 0;
    for (let at = 0; at < data.length; at += 4)
        most = Math.max(most, data[at + 2] - data[at] > 100 ? data[at + 3] / 255 : 0);
    return most;
}"""


def expect_verdicts(runs):
    expect(runs.locator(".best strong")).to_have_text(BEST)
    expect(runs.locator(".trouble strong")).to_have_text([DEAD, *DIVERGED])
    expect(runs.get_by_role("img")).to_have_accessible_name("val/loss by step. Curves: 30.")


def names(runs):
    return runs.locator("tbody th")


def test_one_click_names_the_best_run_and_the_bad_ones(jupyter, lab):
    write_sweep(jupyter.root / "sweep")
    lab.enter(jupyter, "lab/workspaces/sweep").open_panel()
    lab.open_path("sweep")
    expect_chart(lab.board)
    runs = runs_dashboard(lab.board)
    expect_verdicts(runs)
    expect(names(runs).first).to_have_text(BEST)
    expect(runs.locator("thead")).to_contain_text("lrmodelseed")
    expect(runs.locator("thead")).not_to_contain_text("epochs")
    dead = runs.locator("tbody tr", has_text=DEAD).locator(".status")
    expect(dead).to_have_attribute("title", re.compile("stopped at step 1,199.* reach 1,999"))
    expect(dead).to_have_text("probably failed")
    lab.pictures("runs")
    runs.get_by_role("button", name=BEST, exact=True).click()
    expect(runs.locator(".details")).to_contain_text(re.compile("HParams records in /.*epochs10"))
    runs.get_by_role("button", name=BEST, exact=True).press("Enter")
    expect(runs.locator(".details")).to_have_count(0)

    runs.get_by_label("Tag", exact=True).select_option("val/accuracy")
    expect(runs.locator(".best")).to_contain_text(f"{BEST}, with the highest val/accuracy")
    runs.get_by_label("Best is").select_option("lowest")
    expect(runs.locator(".best")).to_contain_text("passes over 2 runs that scored better, but")
    expect(runs.locator(".best .status")).to_have_count(0)
    runs.get_by_label("Add a tag").select_option("train/loss")
    runs.get_by_label("Group seeds").check()
    runs.get_by_label("Log scale").check()
    expect(runs.get_by_role("img")).to_have_accessible_name(re.compile("Curves: 10"))
    expect(runs.locator(".caption")).to_contain_text("the mean is of the others")
    lab.picture("runs-grouped")
    runs.get_by_label("Filter runs").fill("model=deep seed=1")
    runs.get_by_role("button", name="lr", exact=True).press("Enter")
    runs.get_by_label("Chart lr=0.001_deep_seed1").focus()
    for key in ("ArrowDown", "Space", "ArrowDown", "Space"):
        lab.page.keyboard.press(key)

    def expect_choices():
        expect(names(runs)).to_have_text(
            [f"lr={r}_deep_seed1" for r in (0.001, 0.003, 0.01, 0.03, 0.1)]
        )
        expect(runs.get_by_role("img")).to_have_accessible_name("val/accuracy by step. Curves: 3.")
        expect(runs.locator("thead")).to_contain_text("Lowest train/loss")

    expect_choices()
    lab.use_theme("Dark")
    expect(runs.locator("html")).to_have_class("dark")
    lab.use_theme("Light")
    lab.page.reload()
    expect_choices()
    assert lab.failures == []
    assert all(url.startswith(jupyter.url) for url in lab.requests if url.startswith("http"))


def test_a_spike_is_in_the_band_and_a_zoom_comes_down_to_its_step(jupyter, lab, tmp_path):
    loss = np.ones(300_000)
    loss[123_457] = 9
    append(tmp_path / "long", many_scalars(np.arange(len(loss)), {"loss": loss}))
    lab.log_in(jupyter).page.goto(jupyter.open(tmp_path / "long").url)
    runs = runs_dashboard(lab.page)
    expect(runs.locator("tbody")).to_contain_text("299,999")
    plot, readout = runs.locator(".u-over"), runs.locator(".readout")
    box = plot.bounding_box()
    across = box["width"] * 123_457 / 299_999
    expect(runs.locator("main")).to_have_attribute("aria-busy", "false")
    lab.picture("runs-spike")
    assert runs.locator("canvas").evaluate(STRONGEST_BLUE_IN_TOP_THIRD) > 0.4
    plot.hover(position={"x": across, "y": box["height"] - 10})
    expect(readout).to_contain_text("from 1 to 9")
    lab.page.mouse.move(box["x"] + across - 20, box["y"] + 50)
    lab.page.mouse.down()
    lab.page.mouse.move(box["x"] + across + 20, box["y"] + 50, steps=4)
    lab.page.mouse.up()
    expect(runs.get_by_label("From step")).to_have_value(re.compile(r"11\d,\d{3}"))
    for label, step in (("From step", "123450"), ("To step", "123464")):
        runs.get_by_label(label).fill(step)
        lab.page.keyboard.press("Enter")
    expect(runs.locator("main")).to_have_attribute("aria-busy", "false")
    plot.hover(position={"x": box["width"] / 2, "y": 10})
    expect(readout).to_have_text("., step 123,457: 9")
    lab.picture("runs-zoomed")


@pytest.mark.parametrize("empty_jupyter", ["oldest"], indirect=True)
def test_a_run_that_turns_non_finite_notifies_once_and_the_table_follows(empty_jupyter, lab):
    jupyter = empty_jupyter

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
    runs = runs_dashboard(lab.magic)
    expect(runs.locator("tbody .status")).to_have_text(["running", "running", "diverged"])
    log("<b>new", 1, np.inf)
    toasts = lab.page.locator(".jp-toast-message", has_text="non-finite")
    expect(toasts).to_have_text(
        ["root/logs: <b>new turned non-finite. loss has been Infinity since step 1."]
    )
    expect(runs.locator(".trouble strong")).to_have_text(["<b>new", "old"])
    with lab.page.expect_response("**/non_finite") as looked:
        lab.page.get_by_role("tab", name="root/logs").click()
    looked.value.finished()
    expect(runs_dashboard(lab.board).locator(".trouble strong")).to_have_count(2)
    expect(toasts).to_have_count(1)

    # Started over in its folder, it is another training. The old one is only renamed.
    again = curve(range(3), value=lambda step: np.nan if step == 2 else 1, wall_time=time.time())
    append(jupyter.root / "logs/<b>new", again, "events.out.tfevents.2")
    expect(
        toasts.filter(has_text="new turned non-finite. loss has been NaN since step 2.")
    ).to_have_count(1)
    expect(toasts).to_have_count(2)


@pytest.mark.parametrize("way", ["button", "command"])
def test_a_snapshot_opens_with_no_server_and_gives_nothing_away(jupyter, lab, tmp_path, way):
    logs, page = write_sweep(tmp_path / "sweep"), tmp_path / "runs.html"
    markup = "</script><img src=x onerror=alert(1)><!--"
    private = {"data": f"{tmp_path}/cifar", "hub_token": "s3cr3t-value", "prompt": markup}
    data = hyperparameters(private) + curve([5], "other")
    append(
        logs / "Dec26_gpu-node17", data, "events.out.tfevents.1700000000.gpu-node17.site.org.9.0"
    )
    if way == "button":
        lab.log_in(jupyter).page.goto(jupyter.open(logs).url)
        runs = runs_dashboard(lab.page)
        expect_verdicts(runs)
        page.write_text(lab.download(runs.get_by_role("button", name="Save as HTML")))
    else:
        run(envs.BIN / "jupyter-tb-hpc", "snapshot", logs, "-o", page)
    for secret in (tmp_path.name, "gpu-node17", "s3cr3t", jupyter.token, socket.gethostname()):
        assert not re.search(
            rf"\b{re.escape(secret)}\b", page.read_text().split('type="module"')[0]
        )
    lab.context.set_offline(True)
    lab.requests.clear()
    lab.page.goto(page.as_uri())
    expect_verdicts(lab.page)
    expect(lab.page.locator(".best")).to_contain_text("leaves out 1 run with no such tag")
    expect(lab.page.locator(".contents")).to_contain_text("31 runs and 4 scalar tags")
    expect(lab.page.locator("tbody tr", has_text="Dec26_host")).to_contain_text(
        f"…/cifar(hidden){markup}"
    )
    lab.picture(f"snapshot-{way}")
    lab.page.get_by_label("Tag", exact=True).select_option("train/loss")
    expect(lab.page.get_by_role("img")).to_have_accessible_name("train/loss by step. Curves: 30.")
    assert [url for url in lab.requests if not url.startswith(jupyter.url)] == [page.as_uri()]
