"""A board's page keeps its view, leaves the user's hand alone, and says what is true."""

import re
import shutil
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from .support.browser import expect_chart
from .support.cluster import stand_in_slurm
from .support.events import append, curve, image, png, record, write_run

DARK = re.compile("dark-mode")
in_both_versions = pytest.mark.parametrize("empty_jupyter", ["oldest", "newest"], indirect=True)


@pytest.fixture
def jupyter(empty_jupyter):
    return empty_jupyter


def is_saved(folder, text):
    """Whether a board's record or a workspace in that folder holds the text."""
    files = [*folder.glob("*.json"), *folder.glob("*.jupyterlab-workspace")]
    return any(text in file.read_text() for file in files)


def tick(page, run):
    return page.locator(f"runs-table [data-id$='/{run}'] input[type=checkbox]")


def expect_chart_in_any_version(page):
    expect(page.locator("scalar-card line-chart").first).to_be_visible()
    page.get_by_label("Enable step selection").check(force=True)  # in 2.14 it starts off
    expect_chart(page)


def write_seven_runs(folder):
    for name in ("other", *(f"run_{number}" for number in range(6))):
        write_run(folder / name)
    return folder


def save_view(board, place):
    """As a page of that board does."""
    board.client.post(f"{board.url}_hpc/view", data=place).raise_for_status()


def filter_and_untick(page, *runs):
    page.locator("input[placeholder^='Filter tags']").first.fill("lo")
    page.locator("input[placeholder^='Filter runs']").first.press_sequentially("run")
    expect(tick(page, "other")).to_have_count(0)
    for run in runs:
        tick(page, f"run_{run}").locator("..").click()


def address_of(page):
    return page.locator("body").evaluate("() => location.href")


def expect_view(page):
    expect(page.locator("input[placeholder^='Filter tags']").first).to_have_value("lo")
    expect(page.locator("input[placeholder^='Filter runs']").first).to_have_value("run")
    expect(tick(page, "run_3")).to_be_checked()
    for run in (0, 1, 2, 4, 5):
        expect(tick(page, f"run_{run}")).not_to_be_checked()
    assert "/steps=5..15/" in address_of(page)


@pytest.mark.parametrize("empty_jupyter", ["oldest"], indirect=True)
def test_the_view_outlasts_a_new_range_and_a_theme_and_goes_with_its_link(jupyter, lab):
    """The next test restores this view in the newest TensorBoard."""
    write_seven_runs(jupyter.root / "logs")
    lab.enter(jupyter).open_panel()
    lab.open_path("logs")
    expect_chart_in_any_version(lab.board)
    tick(lab.board, "run_0").locator("..").click()
    lab.wait_until(lambda: "runTicks" in address_of(lab.board))
    lab.tab.get_by_label("From step").fill("5")
    lab.tab.get_by_label("To step").fill("15")
    with lab.page.expect_event("framenavigated", lambda frame: "steps=" in frame.url):
        lab.page.keyboard.press("Enter")
    expect_chart_in_any_version(lab.board)
    expect(tick(lab.board, "run_0")).not_to_be_checked()
    filter_and_untick(lab.board, 1, 2, 4, 5)
    lab.wait_until(lambda: "run_5" in address_of(lab.board))

    lab.board.locator("body").evaluate("() => { window.marker = 1 }")
    lab.use_theme("Dark")
    expect(lab.board.locator("body")).to_have_class(DARK)
    assert lab.board.locator("body").evaluate("() => window.marker") == 1
    lab.picture("view-dark")
    lab.context.grant_permissions(["clipboard-read"])
    lab.action("Copy link").click()
    link = lab.page.evaluate("navigator.clipboard.readText()")
    assert "darkMode" not in link and "token" not in link
    lab.page.goto(link)
    expect_view(lab.page)


def test_a_tabs_view_outlasts_a_reload_and_a_night_whatever_other_pages_save(jupyter, lab):
    board = jupyter.open(write_seven_runs(jupyter.root / "logs"))
    workspaces = jupyter.home / ".jupyter/lab/workspaces"
    other_view = "experiment/steps=1..2/#timeseries"
    save_view(board, "experiment/steps=5..15/#timeseries")
    lab.enter(jupyter).open_panel()
    lab.open_path("logs")
    filter_and_untick(lab.board, 0, 1, 2, 4, 5)
    lab.wait_until(lambda: is_saved(workspaces, "run_5"))
    lab.board.get_by_role("tab", name="Scalars").click()
    lab.wait_until(lambda: is_saved(jupyter.records, "#scalars"))

    save_view(board, other_view)
    lab.page.reload()
    expect(lab.board.locator("tf-scalar-card").first).to_be_visible()
    expect(lab.tab.get_by_label("To step")).to_have_value("15")
    lab.wait_until(lambda: is_saved(jupyter.records, "tagFilter=lo"))
    lab.wait_until(lambda: is_saved(workspaces, "#scalars"))
    lab.board.get_by_role("tab", name="Time Series").click()
    expect_view(lab.board)
    lab.wait_until(lambda: is_saved(workspaces, "#timeseries"))

    lab.page.close()
    jupyter.restart()
    save_view(board, other_view)
    lab.use_new_page()  # It has none of the old one's session storage.
    expect_view(lab.enter(jupyter).board)


@in_both_versions
def test_the_horizontal_axes_outlast_a_new_range_and_stay_in_the_link(jupyter, lab):
    board, page = jupyter.open(write_run(jupyter.root / "run")), lab.log_in(jupyter).page
    page.goto(f"{board.url}experiment/steps=1..18/")
    page.locator(".x-axis-type mat-select").click()
    page.get_by_role("option", name="Relative").last.click()
    page.get_by_label("Close side pane").click()
    page.get_by_role("tab", name="Scalars").click()
    page.locator("paper-button#wall_time").click()
    lab.wait_until(lambda: is_saved(jupyter.records, "=wall"))

    def axes_in_link():
        return sorted(re.findall(r"\w+Axis=[^&]*", address_of(page)))

    chosen = axes_in_link()
    assert len(chosen) == 2
    page.get_by_label("To step").fill("15")
    with page.expect_request(re.compile(r"steps=1\.\.15.*plugins_listing")):
        page.keyboard.press("Enter")
    expect(page.locator("paper-button#wall_time")).to_have_class(re.compile("selected"))
    page.get_by_role("tab", name="Time Series").click()
    expect(page.locator("scalar-card line-chart-axis[axis=x]")).to_contain_text(
        re.compile("ms|sec")
    )
    expect(page.locator(".x-axis-type")).to_have_count(0)
    page.get_by_role("tab", name="Scalars").click()
    lab.wait_until(lambda: is_saved(jupyter.records, "steps=1..15") and axes_in_link() == chosen)


@in_both_versions
def test_a_narrow_page_shows_its_charts(jupyter, lab):
    board = jupyter.open(write_run(jupyter.root / "run"))
    page = lab.page
    page.set_viewport_size({"width": 440, "height": 800})
    page.goto(f"{board.url}?token={jupyter.token}")
    expect(page.locator("scalar-card line-chart")).to_be_in_viewport(ratio=1)
    expect(page.locator("metrics-scalar-column-editor *:visible")).to_have_count(0)
    expect(tick(page, ".").locator("..")).to_be_in_viewport()
    lab.picture("narrow")
    page.get_by_label("Toggle settings side pane").click()
    expect(page.locator(".x-axis-type")).to_be_visible()
    page.get_by_role("tab", name="Scalars").click()
    expect(page.locator("vz-line-chart2")).to_be_in_viewport(ratio=1)


@in_both_versions
def test_refreshing_waits_for_a_slider_a_menu_and_a_pause(jupyter, lab):
    run = write_run(jupyter.root / "run")
    append(run, b"".join(record(image("picture", step, png(8, step))) for step in range(5)))
    page = lab.log_in(jupyter).page
    page.goto(jupyter.open(run).url)
    expect_chart_in_any_version(page)
    button, table = page.locator("#tb-hpc-pause"), page.locator("scalar-card").first

    def expect_held(step):
        append(run, curve([step]) + record(image("picture", step, png(8, step))))
        expect(button).to_have_text("Show new data")
        expect(table).not_to_contain_text(str(step))

    slider = page.locator("image-card").get_by_role("slider").first
    slider.press("Home")
    expect_held(777)
    expect(page.locator("image-card")).to_contain_text("Step 0")
    lab.picture("holding")
    slider.press("End")
    expect(table).to_contain_text("777")
    table.get_by_label("More line chart options").click()
    expect_held(888)
    page.keyboard.press("Escape")
    expect(table).to_contain_text("888")

    button.click()
    append(run, curve([999]))
    for _ in range(3):
        page.wait_for_event("response", lambda response: "_hpc/status" in response.url)
    expect(table).not_to_contain_text("999")
    page.get_by_role("button", name="Resume").click()
    expect(table).to_contain_text("999")


def test_a_refused_or_forgotten_board_says_so_and_recovers(launch, lab):
    jupyter = launch({"max_boards": 1})
    board = jupyter.open(write_run(jupyter.root / "a"))
    other = jupyter.open(write_run(jupyter.root / "b"))  # The first falls asleep to make room.
    other.runs()
    lab.log_in(jupyter).page.goto(board.url)
    expect(lab.page.get_by_text("The board cannot open")).to_be_visible()
    other.act("stop")
    expect_chart(lab.page)
    jupyter.api("DELETE", f"boards/{board.id}")
    expect(lab.page.get_by_text("No such board")).to_be_visible()
    jupyter.open("a")
    expect_chart(lab.page)


def test_a_page_without_the_parts_that_we_touch_still_works(jupyter, lab):
    board = jupyter.open(write_run(jupyter.root / "a"))
    errors = []
    lab.log_in(jupyter).page.on("pageerror", lambda error: errors.append(error))
    lab.without_charts().page.goto(board.url)
    append(jupyter.root / "a", curve([777]))
    for _ in range(2):
        lab.page.wait_for_event("response", lambda response: "_hpc/status" in response.url)
    assert errors == []


def ticked_runs(page):
    """A locator would take the browser long, among 500 rows."""
    rows = "[...document.querySelectorAll('runs-table [data-id]:has(input:checked)')]"
    return sorted(page.evaluate(f"{rows}.map(row => row.dataset.id.split('/')[1])"))


@in_both_versions
def test_runs_that_were_unticked_behind_the_filter_stay_so(jupyter, lab):
    for name in ("a1", "a2", "b1", "b2"):
        write_run(jupyter.root / "logs" / name)
    board, page = jupyter.open("logs"), lab.log_in(jupyter).page
    page.goto(f"{board.url}?runFilter=a#timeseries")
    field = page.locator("input[placeholder^='Filter runs']").first
    expect(field).to_have_value("a")
    tick(page, "a1").locator("..").dblclick()
    field.press("End")
    field.press("Backspace")
    expect(tick(page, "b2")).not_to_be_checked()
    write_run(jupyter.root / "logs/new")
    lab.wait_until(lambda: "b2" in page.url and "new" in board.runs())
    lab.wait_until(lambda: "b2" in board.get("_hpc/start-view.js").text.splitlines()[0])
    page.goto("about:blank")
    page.goto(board.url)  # The bare link leads to the saved view.
    lab.wait_until(lambda: ticked_runs(page) == ["a1", "new"])


def test_ticks_hold_on_both_sides_of_the_500_runs_that_tensorboard_ticks_by_itself(jupyter, lab):
    for name in "abc":
        write_run(jupyter.root / "logs" / name)
    board, page = jupyter.open("logs"), lab.log_in(jupyter).page
    # The filter spares the browser a chart of the 500.
    page.goto(f"{board.url}experiment/steps=1..9/?tagFilter=loss")
    tick(page, "b").locator("..").click()
    lab.wait_until(lambda: "runTicks" in page.url)
    link = page.url
    page.goto("about:blank")
    for number in range(500):
        write_run(jupyter.root / f"logs/z{number}", [1], "other")
    lab.wait_until(lambda: len(board.runs()) == 503)
    page.goto(link)
    lab.wait_until(lambda: ticked_runs(page)[:2] == ["a", "c"])
    tick(page, "a").locator("..").dblclick()
    lab.wait_until(lambda: page.url.endswith(quote('false],["a",true]]')))
    link = page.url.replace("experiment/steps=1..9/", "")
    page.goto("about:blank")
    # So a page sees it that opens while the logs are still being read.
    for number in range(500):
        shutil.rmtree(jupyter.root / f"logs/z{number}")
    lab.wait_until(lambda: len(board.runs()) == 3)
    page.goto(link)
    lab.wait_until(lambda: ticked_runs(page) == ["a"])

    other = jupyter.open("logs/b", "logs/c", like=board.id)
    page.goto(other.url)
    expect_chart(page)
    page.wait_for_event("response", lambda response: "_hpc/status" in response.url)
    assert ticked_runs(page) == ["b", "c"]


def test_a_page_outwaits_a_queue_that_is_longer_than_the_idle_time(launch, lab, tmp_path):
    options = {"slurm": True, "cull_inactive_timeout": 3}
    jupyter = launch(options, env=stand_in_slurm(tmp_path / "bin", "PENDING"))
    board = jupyter.open(write_run(tmp_path / "node"), job=7)
    # Only a running board serves TensorBoard's script, and a slow browser may ask too late.
    page = lab.log_in(jupyter).without_charts().page
    page.goto(board.url)
    message = page.get_by_text("Job 7 is pending. The board opens when it runs.")
    expect(message).to_be_visible()
    page.wait_for_timeout(7000)  # twice the idle time
    expect(message).to_be_visible()
    stand_in_slurm(tmp_path / "bin")
    expect(page.locator("tb-webapp")).to_be_attached()
    assert lab.wait_until(board.steps) == list(range(20))
