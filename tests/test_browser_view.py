"""A board's page keeps its view, leaves the user's hand alone, and says what is true."""

import re

import pytest
from playwright.sync_api import expect

from .support import envs
from .support.browser import MAGIC, expect_chart, write_notebook
from .support.events import append, curve, image, png, record, write_run

DARK = re.compile("dark-mode")


@pytest.fixture(params=["oldest", "newest"])
def jupyter(launch, request):
    python = str(getattr(envs, request.param)() / "bin/python")
    return launch({"environments": {"e": {"python": python}}, "default_environment": "e"})


def tick(page, run):
    return page.locator(f"runs-table [data-id$='/{run}'] input[type=checkbox]")


def expect_chart_in_any_version(page):
    expect(page.locator("scalar-card line-chart").first).to_be_visible()
    page.get_by_label("Enable step selection").check(force=True)  # in 2.14 it starts off
    expect_chart(page)


def expect_view(page):
    expect(page.locator("input[placeholder^='Filter tags']").first).to_have_value("lo")
    expect(page.locator("input[placeholder^='Filter runs']").first).to_have_value("run")
    expect(tick(page, "run_3")).to_be_checked()
    for run in (0, 1, 2, 4, 5):
        expect(tick(page, f"run_{run}")).not_to_be_checked()
    assert "steps=5..15" in page.locator("body").evaluate("() => location.pathname")


def test_the_view_outlasts_a_theme_a_reload_and_a_night_and_goes_with_its_link(jupyter, lab):
    for name in ("other", *(f"run_{number}" for number in range(6))):
        append(jupyter.root / "logs" / name, curve(range(2000)))
    lab.enter(jupyter).open_panel()
    lab.open_path("logs")
    expect_chart_in_any_version(lab.board)
    lab.tab.get_by_label("From step").fill("5")
    lab.tab.get_by_label("To step").fill("15")
    with lab.page.expect_event("framenavigated", lambda frame: "steps=" in frame.url):
        lab.page.keyboard.press("Enter")
    expect_chart_in_any_version(lab.board)
    lab.board.locator("input[placeholder^='Filter tags']").first.fill("lo")
    lab.board.locator("input[placeholder^='Filter runs']").first.press_sequentially("run")
    expect(tick(lab.board, "other")).to_have_count(0)
    for run in (0, 1, 2, 4, 5):
        tick(lab.board, f"run_{run}").locator("..").click()

    lab.board.locator("body").evaluate("() => { window.marker = 1 }")
    lab.use_theme("Dark")
    expect(lab.board.locator("body")).to_have_class(DARK)
    assert lab.board.locator("body").evaluate("() => window.marker") == 1
    lab.picture("view-dark")
    lab.context.grant_permissions(["clipboard-read"])
    lab.action("Copy link").click()
    link = lab.page.evaluate("navigator.clipboard.readText()")
    assert "darkMode" not in link and "token" not in link

    workspaces = jupyter.home / ".jupyter/lab/workspaces"
    lab.wait_until(lambda: any("tb-hpc-board" in p.read_text() for p in workspaces.glob("*")))
    lab.page.reload()
    expect_view(lab.board)
    lab.page.goto("about:blank")
    jupyter.restart()
    lab.enter(jupyter)
    expect_view(lab.board)
    lab.board.get_by_role("tab", name="Scalars").click()
    lab.wait_until(lambda: any("#scalars" in p.read_text() for p in jupyter.records.glob("*.json")))
    lab.page.reload()
    expect(lab.board.locator("tf-scalar-card").first).to_be_visible()
    lab.page.goto(link)
    expect_view(lab.page)


def test_refreshing_waits_for_a_slider_a_menu_and_a_pause(jupyter, lab):
    run = write_run(jupyter.root / "run")
    append(run, b"".join(record(image("picture", step, png(8, step))) for step in range(5)))
    lab.enter(jupyter).open_panel()
    lab.open_path("run")
    expect_chart_in_any_version(lab.board)
    button, table = lab.board.locator("#tb-hpc-pause"), lab.board.locator("scalar-card").first

    def expect_held(step):
        append(run, curve([step]) + record(image("picture", step, png(8, step))))
        expect(button).to_have_text("Show new data")
        expect(table).not_to_contain_text(str(step))

    slider = lab.board.locator("image-card").get_by_role("slider").first
    slider.press("Home")
    expect_held(777)
    expect(lab.board.locator("image-card")).to_contain_text("Step 0")
    lab.picture("holding")
    slider.press("End")
    expect(table).to_contain_text("777")
    table.get_by_label("More line chart options").click()
    expect_held(888)
    lab.page.keyboard.press("Escape")
    expect(table).to_contain_text("888")

    button.click()
    append(run, curve([999]))
    for _ in range(3):
        lab.page.wait_for_event("response", lambda response: "_hpc/status" in response.url)
    expect(table).not_to_contain_text("999")
    lab.board.get_by_role("button", name="Resume").click()
    expect(table).to_contain_text("999")


def test_the_magics_frame_follows_the_theme(launch, lab):
    jupyter = launch()
    write_run(jupyter.root / "logs")
    write_notebook(jupyter.root / "n.ipynb", MAGIC.format("logs"))
    lab.enter(jupyter).use_theme("Dark")
    lab.run_notebook("n.ipynb")
    expect_chart(lab.magic)
    expect(lab.magic.locator("body")).to_have_class(DARK)
    lab.use_theme("Light")
    expect(lab.magic.locator("body")).not_to_have_class(DARK)


def test_a_refused_or_forgotten_board_says_so_and_recovers(launch, lab):
    jupyter = launch({"max_boards": 1})
    board = jupyter.open(write_run(jupyter.root / "a"))
    jupyter.restart()
    other = jupyter.open(write_run(jupyter.root / "b"))
    other.runs()
    lab.enter(jupyter).page.goto(board.url)
    expect(lab.page.get_by_text("The board cannot open")).to_be_visible()
    other.act("stop")
    expect_chart(lab.page)
    jupyter.api("DELETE", f"boards/{board.id}")
    expect(lab.page.get_by_text("No such board")).to_be_visible()
    jupyter.open("a")
    expect_chart(lab.page)


def test_a_page_without_the_parts_that_we_touch_still_works(launch, lab):
    jupyter = launch()
    board = jupyter.open(write_run(jupyter.root / "a"))
    errors = []
    lab.enter(jupyter).page.on("pageerror", lambda error: errors.append(error))
    lab.page.route("**/index.js*", lambda route: route.fulfill(body=""))
    lab.page.goto(board.url)
    append(jupyter.root / "a", curve([777]))
    for _ in range(2):
        lab.page.wait_for_event("response", lambda response: "_hpc/status" in response.url)
    assert errors == []
