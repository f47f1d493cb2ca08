"""Change runs, and the way to it from a board whose flags were refused, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from .support.browser import expect_chart
from .support.events import write_run
from .support.jupyter import Board


@pytest.fixture
def jupyter(empty_jupyter):
    return empty_jupyter


class RunsDialog:
    def __init__(self, page):
        self.node = page.locator(".tbhpc-change")
        self.field = self.node.get_by_label("Log directory")
        self.flags = self.node.get_by_label("TensorBoard flags")
        self.chips = self.node.locator(".tbhpc-chips li")
        self.apply = self.node.get_by_role("button", name="Apply")

    def tick(self, name):
        return self.node.get_by_label(f"Select {name}", exact=True)


def show(lab, title):
    lab.open_panel()
    lab.panel.locator("section", has_text="Recent boards").get_by_text(title, exact=True).click()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_name_and_view_move_to_other_runs_only_when_the_change_is_finished(jupyter, lab):
    for run in ("base", "more", "typed"):
        write_run(jupyter.root / run)
    old = jupyter.open("base")
    dialog = RunsDialog(lab.page)
    show(lab.enter(jupyter), "base")
    lab.board.get_by_role("tab", name="Scalars").click()
    lab.action("Rename").click()
    with lab.page.expect_response(lambda response: response.request.method == "PATCH"):
        lab.page.locator(".jp-Dialog input").press("Enter")
    assert old.model()["name"] is None
    lab.action("Rename").click()
    lab.page.locator(".jp-Dialog input").fill("Figure <2>")
    press(lab.page, "Enter")
    lab.wait_until(lambda: "#scalars" in old.get("_hpc/start-view.js").text)

    lab.action("Change runs").click()
    dialog.tick("more").check()
    lab.page.mouse.click(5, 400)
    expect(dialog.node).to_have_count(0)
    lab.show_panel()
    lab.button("more").click()
    expect(lab.page.get_by_role("tab", name="more", exact=True)).to_be_visible()
    lab.page.get_by_role("tab", name="Figure <2>").click()

    lab.action("Change runs").click()
    expect(dialog.tick("base")).to_be_checked()
    expect(dialog.tick("more")).not_to_be_checked()
    dialog.field.fill("typed")
    dialog.apply.click()
    expect(lab.tab.get_by_role("button", name="Stop: Figure <2>")).to_be_visible()
    lab.wait_until(lambda: old.model()["state"] == "asleep")
    expect(lab.board.locator("tf-scalar-card").first).to_be_visible()
    expect(lab.page.get_by_role("tab", name="Figure <2>")).to_have_count(1)
    assert [board["title"] for board in jupyter.boards()] == ["Figure <2>", "more", "base"]
    assert (Board(jupyter, jupyter.boards()[0]).runs(), old.runs()) == (["base", "typed"], ["."])

    lab.action("Change runs").click()
    dialog.node.get_by_role("button", name="Clear").click()
    dialog.apply.click()
    expect(dialog.node.get_by_role("alert")).to_contain_text("No runs are chosen")
    dialog.node.get_by_role("button", name=re.compile("^more")).click()
    dialog.apply.click()
    lab.page.get_by_role("button", name="Back").click()
    expect(dialog.tick("more")).to_be_checked()
    dialog.apply.click()
    expect(lab.page.get_by_text("These runs already have a board")).to_be_visible()
    lab.picture("change-question")
    assert [board["title"] for board in jupyter.boards()] == ["Figure <2>", "more", "base"]
    lab.page.get_by_role("button", name="Give it this name and view").click()
    titles = ["Figure <2>", "base, typed", "base"]
    lab.wait_until(lambda: [board["title"] for board in jupyter.boards()] == titles)


def test_a_glob_and_a_link_are_ticked_and_the_keys_work(jupyter, lab, tmp_path):
    # Rows are listed newest first, then by name. Written in this order, they are so either way.
    for run in ("sweep/other", "sweep/exp_2", "sweep/exp_1"):
        write_run(jupyter.root / run)
    (jupyter.root / "linked").symlink_to(write_run(tmp_path / "far"))
    board = jupyter.open("sweep/exp_*", "linked")
    dialog = RunsDialog(lab.page)
    show(lab.enter(jupyter).without_charts(), board.model()["title"])
    lab.action("Change runs").press("Enter")
    expect(dialog.field).to_be_focused()
    expect(dialog.tick("linked")).to_be_checked()
    with lab.page.expect_response(
        lambda response: (
            response.url.split("?")[0].endswith("/boards") and response.request.method == "POST"
        )
    ):
        press(lab.page, "Enter")
    assert [listed["id"] for listed in jupyter.boards()] == [board.id]

    lab.action("Change runs").press("Enter")
    dialog.tick("sweep").focus()
    press(lab.page, "ArrowRight")
    expect(dialog.tick("exp_1")).to_be_checked()
    expect(dialog.tick("other")).not_to_be_checked()
    press(lab.page, "ArrowDown", "ArrowDown", "Space")
    expect(dialog.node).to_contain_text("exp_* is now a fixed list")
    dialog.field.press("Shift+Tab")
    expect(dialog.apply).to_be_focused()
    press(lab.page, "Tab")
    expect(dialog.field).to_be_focused()
    offers = dialog.node.get_by_role("listbox").get_by_role("option")
    lab.page.keyboard.type("swe")
    expect(offers).to_have_count(1)
    press(lab.page, "Tab")
    expect(offers).to_have_count(3)
    press(lab.page, "Escape")
    expect(offers).to_have_count(0)
    lab.page.keyboard.type("o")
    expect(offers).to_have_count(1)
    press(lab.page, "ArrowDown", "Enter", "Enter")
    expect(dialog.tick("other")).to_be_checked()
    expect(dialog.chips).to_contain_text(["exp_1", "far", "other"])
    lab.picture("change-runs")
    press(lab.page, "Escape")
    expect(lab.action("Change runs")).to_be_focused()
    assert len(jupyter.boards()) == 1


def correct_the_flag(dialog):
    expect(dialog.flags).to_have_value("--reload_intervall=9")
    expect(dialog.flags).to_be_focused()
    expect(dialog.tick("typo")).to_be_checked()
    dialog.flags.fill("--reload_interval=9")
    dialog.flags.press("Enter")


def test_a_refused_flag_is_corrected_from_the_boards_page(jupyter, lab):
    jupyter.open(write_run(jupyter.root / "typo"), args=["--reload_intervall=9"])
    show(lab.enter(jupyter).without_charts(), "typo")
    expect(lab.board.get_by_role("link", name="Options")).to_be_visible()
    lab.pictures("refused-flag")
    lab.board.get_by_role("link", name="Options").click()
    correct_the_flag(RunsDialog(lab.page))
    assert lab.shown_board(jupyter).runs() == ["."]
    expect(lab.page.get_by_role("tab", name="typo")).to_have_count(1)
    assert [board["args"] for board in jupyter.boards()] == [["--reload_interval=9"]]


def test_in_notebook_7_the_page_leads_to_options_too(launch, lab):
    jupyter = launch(app="notebook")
    refused = jupyter.open(write_run(jupyter.root / "typo"), args=["--reload_intervall=9"])
    lab.log_in(jupyter).page.goto(refused.url)
    lab.page.get_by_role("link", name="Options").click()
    dialog = RunsDialog(lab.page)
    expect(dialog.tick("typo")).to_be_visible()
    lab.picture("change-notebook-7")
    with lab.context.expect_page() as opened:
        correct_the_flag(dialog)
    expect_chart(opened.value)
    assert "tb-hpc-options" not in lab.page.url
    assert [board["args"] for board in jupyter.boards()] == [["--reload_interval=9"]]
    assert len(list(jupyter.records.iterdir())) == 1
