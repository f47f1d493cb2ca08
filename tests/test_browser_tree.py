"""The tree of logs in the panel, on a home with every layout, by mouse and by keyboard."""

import shutil

import pytest
from playwright.sync_api import expect

from .support import layouts
from .support.events import append, write_run


@pytest.fixture
def jupyter(empty_jupyter):
    layouts.home_with_every_layout(empty_jupyter.root)
    return empty_jupyter


def row(lab, name):
    tick = lab.page.get_by_label(f"Select {name}", exact=True)
    return lab.panel.locator(".tbhpc-row", has=tick)


def test_rows_count_what_they_open_and_any_can_be_ticked(jupyter, lab):
    for label in range(50):
        layouts.heap(jupyter.root / f"imagenet/n{label:02}", 2)
    write_run(jupyter.root / "imagenet/n49/probe")
    lab.enter(jupyter).without_charts().open_panel()
    counts = {"mixed/runs": "41 folders", "baseline": "1 folder", "sweep": "40 folders"}
    counts |= {"keras/logs": "30 folders", "pytorch_hparams/runs": "30 folders"}
    for name, count in {**counts, "hparams_tutorial/hparam_tuning": "40 folders"}.items():
        expect(row(lab, name).locator(".tbhpc-runs")).to_have_text(count)
    expect(lab.panel).to_contain_text("imagenet looks like a data set")
    row(lab, "baseline").get_by_role("checkbox").check()
    lab.button("Runs of hydra").click()
    row(lab, "hydra/multirun/2026-01-02/10-11-12").get_by_role("checkbox").check()
    for trial in "0123":
        row(lab, trial).get_by_role("checkbox").uncheck()
    lab.pictures("tree")
    lab.button("Runs of hydra").click()
    lab.button(f"Search {jupyter.root}/imagenet").click()
    expect(row(lab, "imagenet/n49/probe")).to_be_visible()
    shutil.rmtree(jupyter.root / "hydra/multirun/2026-01-02/10-11-12/5")
    lab.button("Search again").click()
    expect(row(lab, "hydra/multirun/2026-01-02/10-11-12")).to_contain_text("5 folders")
    lab.button("Remove 5/tensorboard").click()
    lab.button("Compare 2 selected").click()
    assert lab.shown_board(jupyter).runs() == ["4/tensorboard", "baseline"]


def test_a_folder_says_when_its_own_logs_are_not_among_the_ticked(empty_jupyter, lab):
    jupyter = empty_jupyter
    for run in ("exp", "exp/eval", "exp/probe"):
        write_run(jupyter.root / run)
    lab.enter(jupyter).open_panel()
    row(lab, "exp").get_by_role("checkbox").check()
    lab.button("Runs of exp").click()
    expect(row(lab, "exp")).not_to_contain_text("left out")
    row(lab, "probe").get_by_role("checkbox").uncheck()
    expect(row(lab, "exp")).to_contain_text("Its own logs are left out")
    lab.picture("own-logs")


def test_a_skipped_folder_is_no_longer_named_once_it_has_been_searched(empty_jupyter, lab):
    jupyter = empty_jupyter
    for label in range(50):
        layouts.heap(jupyter.root / f"data/n{label:02}", 2)
    lab.enter(jupyter).open_panel()
    lab.button(f"Search {jupyter.root}/data").click()
    expect(lab.panel.locator(".tbhpc-skipped")).to_have_count(0)


def test_runs_are_found_and_compared_by_keyboard(jupyter, lab):
    lab.enter(jupyter).without_charts().open_panel()
    expect(row(lab, "sweep")).to_be_visible()
    lab.panel.get_by_label("Filter your logs").fill("ISAAC")
    expect(lab.panel.locator(".tbhpc-tree .tbhpc-row")).to_have_count(1)
    for key in [
        "Tab",
        "Tab",
        "Tab",
        "ArrowRight",
        "ArrowDown",
        "Space",
        "ArrowDown",
        "ArrowDown",
        "Space",
        "Tab",
        "Tab",
    ]:
        lab.page.keyboard.press(key)
    expect(lab.panel.locator(":focus")).to_have_text("Runs")
    lab.page.keyboard.press("Tab")
    expect(lab.button("Compare 2 selected")).to_be_focused()
    lab.page.keyboard.press("Enter")
    assert lab.shown_board(jupyter).runs() == ["Ant/summaries", "Humanoid/summaries"]


def test_five_thousand_runs_are_drawn_a_page_at_a_time(empty_jupyter, lab):
    jupyter = empty_jupyter
    for number in range(5000):
        append(jupyter.root / f"sweep/trial_{number:04}", b"")
    lab.enter(jupyter).open_panel()
    expect(row(lab, "sweep")).to_contain_text("5000 folders")
    lab.button("Runs of sweep").click()
    lab.button("Show 200 more of 4985").press("Enter")
    expect(lab.panel.get_by_role("checkbox").nth(16)).to_be_focused()
    expect(lab.panel.locator(".tbhpc-tree .tbhpc-row")).to_have_count(216)
    lab.panel.get_by_label("Filter your logs").fill("trial_499")
    lab.button("Tick all matches").click()
    expect(lab.button("Compare 10 selected")).to_be_visible()
