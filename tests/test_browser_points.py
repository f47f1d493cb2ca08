"""What a board says of its points, its views and its downloads, in Chromium with a cookie login."""

import csv
import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from .support.browser import MAGIC, expect_chart, write_notebook
from .support.events import START, append, curve, many_scalars, opening, write_run
from .support.pool import disable_unused_extensions

DARK = re.compile("dark-mode")
INSTABILITY = range(120_000, 120_050)


@pytest.fixture
def jupyter(empty_jupyter):
    return empty_jupyter


def write_unstable_run(folder):
    """Even at its worst, the loss stays below where it began."""
    steps = np.arange(200_000)
    loss = 3 * np.exp(-steps / 30_000) + np.random.default_rng(0).normal(0.2, 0.01, len(steps))
    loss[INSTABILITY] += 2
    append(folder, many_scalars(steps, {"loss": loss}))


def write_jobs(folder, *steps_of_jobs, purge_step=None):
    for number, steps in enumerate(steps_of_jobs):
        time = START + 1000 * number
        points = curve(steps, value=lambda step, job=number: job + 9 / (9 + step), wall_time=time)
        head = opening(time, purge_step if number else None)
        append(folder, head + points, f"events.out.tfevents.{number}")


def write_restarts(folder):
    write_jobs(folder / "resumed", range(100), range(50, 58), purge_step=50)
    write_jobs(folder / "again", range(200), range(200), range(200), range(3))


def open_tab(lab, jupyter, path):
    lab.enter(jupyter).open_panel()
    lab.open_path(path)
    expect_chart(lab.board)


def bar_in(place):
    return place.get_by_role("group", name="Points shown")


def button(bar, label):
    return bar.get_by_role("button", name=re.compile(f"^{label}(:|$)"))


def type_range(bar, start, stop):
    bar.get_by_label("From step").fill(start)
    bar.get_by_label("To step").fill(stop)
    bar.get_by_label("To step").press("Enter")


def last_values(frame):
    return frame.locator("scalar-card-data-table").first


def chart_answer(lab, view=""):
    return lab.page.expect_response(re.compile(f"{view}.*/timeseries/timeSeries"))


def points_in(answer):
    (points,) = answer.value.json()[0]["runToSeries"].values()
    return {point["step"]: point["value"] for point in points}


def rows_in(text):
    return list(csv.DictReader(text.splitlines()))


def test_a_short_instability_shows_at_once_and_zooms_to_its_single_steps(jupyter, lab):
    write_unstable_run(jupyter.root / "run")
    board = jupyter.open(jupyter.root / "run")
    board.after_a_refresh()
    with chart_answer(lab) as whole:
        open_tab(lab, jupyter, "run")
    assert any(points_in(whole).get(step, 0) > 2 for step in INSTABILITY)
    bar, pid = bar_in(lab.tab), board.model()["pid"]
    expect(bar).to_contain_text(re.compile(r"Curves over [\d,]+ points are thinned"))
    expect(bar_in(lab.board)).to_have_count(0)
    lab.picture("instability")

    type_range(bar, "<b>soon", "")
    expect(lab.tab.get_by_role("alert")).to_contain_text('"<b>soon" is not a step')
    lab.picture("not-a-step")
    tag_filter = lab.board.locator("metrics-tag-filter input")
    tag_filter.fill("los")
    lab.wait_until(lambda: any("tagFilter=los" in frame.url for frame in lab.page.frames))
    with chart_answer(lab, "steps=119900") as zoomed:
        type_range(bar, "119.9k", "120,100")
    assert list(points_in(zoomed)) == list(range(119_900, 120_101))
    expect(last_values(lab.board)).to_contain_text("120,100")
    expect(tag_filter).to_have_value("los")
    expect(lab.tab.get_by_role("alert")).to_have_count(0)
    assert board.model()["pid"] == pid
    lab.pictures("zoomed")

    rows = rows_in(lab.download(button(bar, "Export range")))
    assert [int(row["step"]) for row in rows] == list(range(119_900, 120_101))
    button(bar, "All steps").click()
    expect(last_values(lab.board)).to_contain_text("199,999")
    assert len(rows_in(lab.download(button(bar, "Export")))) == 200_000
    assert lab.failures == []


def test_the_tab_tells_of_restarts_and_stays_true_to_its_frame(jupyter, lab):
    write_restarts(jupyter.root / "logs")
    open_tab(lab, jupyter, "logs")
    bar, values = bar_in(lab.tab), last_values(lab.board)
    expect(bar).to_contain_text("3 earlier attempts")
    expect(bar).to_contain_text("50 points replaced by resumed jobs")
    expect(values).to_contain_text("again (attempt 3)")
    expect(values).not_to_contain_text("superseded")
    bar.get_by_label("Show superseded").check()
    type_range(bar, "", "77")

    def expect_the_view():
        expect(values).to_contain_text(re.compile(r"resumed \(superseded\).*77"))
        expect(values).not_to_contain_text("199")
        expect(bar.get_by_label("Show superseded")).to_be_checked()
        expect(bar.get_by_label("To step")).to_have_value("77")

    expect_the_view()
    lab.pictures("restarts")
    button(lab.tab, "Stop").click()
    expect(bar).to_have_count(0)
    lab.board.get_by_role("button", name="Start").click()
    expect_the_view()

    # With no dashboard in it, the address would lead to the saved view.
    whole_board = jupyter.url + f"tensorboard/{jupyter.boards()[0]['id']}/#timeseries"
    lab.board.locator("body").evaluate("(_, url) => location.replace(url)", whole_board)
    expect(bar.get_by_label("Show superseded")).not_to_be_checked()
    expect(bar.get_by_label("To step")).to_have_value("")


def test_the_magics_frame_follows_the_theme_and_gets_controls_when_they_are_needed(jupyter, lab):
    write_run(jupyter.root / "logs/plain")
    write_notebook(jupyter.root / "n.ipynb", MAGIC.format("logs"))
    lab.enter(jupyter).use_theme("Dark")
    lab.run_notebook("n.ipynb")
    expect_chart(lab.magic)
    expect(lab.magic.locator("body")).to_have_class(DARK)
    lab.magic.locator("body").evaluate("() => { window.marker = 1 }")
    lab.use_theme("Light")
    expect(lab.magic.locator("body")).not_to_have_class(DARK)
    assert lab.magic.locator("body").evaluate("() => window.marker") == 1
    lab.wait_until(lambda: sum("_hpc/status" in url for url in lab.requests) > 1)
    bar = bar_in(lab.magic)
    expect(bar).to_have_count(0)

    write_restarts(jupyter.root / "logs")
    expect(bar).to_contain_text("3 earlier attempts")
    box, header = bar.bounding_box(), lab.magic.locator("app-header").bounding_box()
    assert box["y"] + box["height"] <= header["y"]
    bar.get_by_label("Show superseded").click()
    expect(last_values(lab.magic)).to_contain_text("resumed (superseded)")
    type_range(bar, "9", "1")
    expect(bar.get_by_role("alert")).to_have_text("Step 9 comes after 1. Swap them.")
    type_range(bar, "60", "61")
    rows = rows_in(lab.download(button(bar, "Export range")))
    assert [row["step"] for row in rows if row["run"] == "resumed (superseded)"] == ["60", "61"]
    expect_chart(lab.magic)  # although some runs end before this range
    lab.pictures("magic-bar")
    button(bar, "All steps").click()
    expect(last_values(lab.magic)).to_contain_text("199")
    expect(bar.get_by_label("Show superseded")).to_be_checked()


def test_tensorboards_own_links_give_every_point(jupyter, lab):
    steps = np.arange(20_000)
    append(jupyter.root / "run", many_scalars(steps, {"loss": 1 / (1 + steps)}))
    page = lab.log_in(jupyter).page
    page.goto(jupyter.open("run").url)
    expect_chart(page)

    def expect_every_point(links):
        assert len(json.loads(lab.download(links.get_by_role("link", name="JSON")))) == 20_000
        assert len(rows_in(lab.download(links.get_by_role("link", name="CSV")))) == 20_000

    page.get_by_label("More line chart options").click()
    page.get_by_role("menuitem", name=re.compile("download", re.I)).click()
    dialog = page.get_by_role("dialog")
    runs = dialog.locator("select")
    expect(runs).to_be_focused()
    runs.select_option(index=1)
    runs.blur()  # TensorBoard fills in its links only at the next event
    expect_every_point(dialog)
    dialog.get_by_role("button", name="Close").click()

    page.get_by_role("tab", name="Scalars").click()
    page.get_by_text("Show data download links").click()
    links = page.locator("tf-downloader")
    links.locator("paper-dropdown-menu").click()
    links.locator("paper-item").click()
    expect_every_point(links)
    assert lab.failures == []


def test_a_page_with_much_data_refreshes_less_often(jupyter, lab):
    steps = np.arange(4000)
    for run in "ab":
        append(jupyter.root / "logs" / run, many_scalars(steps, {"loss": np.sin(steps)}))
    board = jupyter.open("logs")
    board.runs()
    lab.page.goto(f"{board.url}?token={jupyter.token}")
    expect_chart(lab.page)
    for step in (77_777, 88_888):
        append(jupyter.root / "logs/a", curve([step]))
        expect(last_values(lab.page)).to_contain_text(f"{step:,}")
    *_, earlier, later = lab.page.evaluate(
        "performance.getEntriesByType('resource').filter(e => e.name.includes('timeSeries'))"
        ".map(e => e.startTime)"
    )
    assert later - earlier > 8000  # a page with little data would have asked after 5 seconds


def test_tensorboards_own_loader_refreshes_and_gets_no_controls(launch, lab):
    jupyter = launch({"loader": "tensorboard"})
    disable_unused_extensions(jupyter)
    write_restarts(jupyter.root / "logs")
    open_tab(lab, jupyter, "logs")
    expect(lab.tab.get_by_text("Running")).to_be_visible()
    expect(bar_in(lab.tab)).to_have_count(0)
    append(jupyter.root / "logs/again", curve([777]), "events.out.tfevents.3")
    expect(last_values(lab.board)).to_contain_text("777")
    with lab.page.expect_response(re.compile("_hpc/status")):
        lab.page.goto(
            jupyter.url + f"tensorboard/{jupyter.boards()[0]['id']}/experiment/steps=1..2/"
        )
    expect_chart(lab.page)
    expect(bar_in(lab.page)).to_have_count(0)
