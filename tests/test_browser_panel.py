"""The panel and the file browser, in Chromium."""

import os
import re

import pytest
from playwright.sync_api import expect

from .support.browser import expect_chart
from .support.events import write_run
from .support.jupyter import Board, stock_tensorboard


def button(lab, name):
    return lab.panel.get_by_role(
        "button", name=re.compile("^" + re.escape(name).replace("/", r"\/"))
    )


@pytest.fixture
def jupyter(launch, tmp_path):
    return launch(env={"SCRATCH": tmp_path / "scratch"})


def test_a_run_on_scratch_is_two_clicks_from_the_launcher(jupyter, lab, tmp_path):
    write_run(tmp_path / "scratch/resnet/lightning_logs/version_0")
    lab.enter(jupyter).open_panel()
    expect(lab.panel.get_by_text("Live")).to_be_visible()
    button(lab, "resnet/lightning_logs").click()
    expect_chart(lab.board)
    lab.show_panel()
    expect(lab.panel.get_by_text(re.compile(r"\d+ MB · \d+% CPU"))).to_be_visible()
    expect(lab.panel.get_by_text("Slurm")).to_have_count(0)
    button(lab, "Stop").click()
    expect(lab.panel.get_by_text("Stopped")).to_be_visible()
    button(lab, "Forget").click()
    expect(lab.panel.get_by_text("Recent boards")).to_have_count(0)
    assert jupyter.boards() == []


def test_ticked_runs_are_compared_with_the_flags_given(launch, lab, real_logdirs):
    jupyter = launch(env={"SCRATCH": real_logdirs})
    write_run(jupyter.root / "live/runs/today")
    jupyter.open(real_logdirs / "sb3-snake").runs()
    jupyter.open("live", args=["--oops"]).until("failed")
    lab.enter(jupyter).open_panel()
    button(lab, "Runs of PPO").click()
    lab.panel.get_by_label("Select PPO_MassiveMIMO_lr=0.0050").check()
    lab.panel.get_by_label("Select live/runs").check()
    lab.panel.get_by_text("Options").click()
    lab.panel.get_by_label("TensorBoard flags").fill("--window_title 'two words'")
    lab.pictures("panel-full")
    button(lab, "Compare 2 selected").click()
    expect_chart(lab.board)
    model = jupyter.boards()[0]
    assert model["args"] == ["--window_title=two words"]
    assert Board(jupyter, model).runs() == ["PPO_MassiveMIMO_lr=0.0050", "runs/today"]


def test_the_path_field_completes_and_works_by_keyboard(jupyter, lab):
    outside = write_run(jupyter.home / "outside/<b>one")
    write_run(jupyter.home / "outside/two")
    (jupyter.root / "project").mkdir()
    lab.enter(jupyter, "lab/tree/project").open_panel()
    expect(lab.field).to_have_value("project")
    expect(lab.field).to_be_focused()
    expect(lab.panel.get_by_text("No TensorBoard logs were found")).to_be_visible()
    lab.pictures("panel-empty")
    lab.open_path("$NOT_SET/x")
    expect(lab.panel.get_by_role("alert")).to_contain_text("$NOT_SET is not set")
    offers = lab.panel.get_by_role("listbox").get_by_role("option")
    lab.field.fill("~/outs")
    expect(offers).to_have_text(["outside/"])
    lab.field.press("Tab")
    expect(offers).to_have_text(["<b>one/", "two/"])
    lab.picture("completion")
    for key in ("ArrowDown", "Enter", "Enter"):
        lab.field.press(key)
    expect_chart(lab.board)
    expect(lab.page.get_by_role("tab", name="<b>one")).to_be_visible()
    assert jupyter.boards()[0]["logdirs"] == [str(outside)]


def test_boards_open_from_the_file_browser_and_the_palette(jupyter, lab):
    for name in ("menu", "clicked", "palette"):
        write_run(jupyter.root / name)

    def expect_board(name):
        expect(lab.page.get_by_role("tab", name=name, selected=True)).to_be_visible()
        expect_chart(lab.board)

    lab.enter(jupyter).file("menu").click(button="right")
    lab.page.get_by_role("menuitem", name="Open in TensorBoard").click()
    expect_board("menu")
    lab.visit(jupyter.url + "lab/tree/clicked").file("tfevents").dblclick()
    expect_board("clicked")
    assert os.listdir(jupyter.root / "clicked") == ["events.out.tfevents.1"]
    lab.visit(jupyter.url + "lab/workspaces/fresh/tree/palette")
    expect(lab.file("tfevents")).to_be_visible()
    lab.menu("View", "Activate Command Palette")
    lab.page.keyboard.type("current folder in tensorboard")
    lab.page.locator(".lm-CommandPalette-item", has_text="Current Folder").click()
    expect_board("palette")


def test_a_stock_tensorboard_gets_a_warning_and_an_offer(jupyter, lab, tmp_path):
    with stock_tensorboard(write_run(tmp_path / "exposed")) as stock:
        lab.enter(jupyter).open_panel()
        notice = lab.panel.locator(".tbhpc-notice", has_text=f"port {stock.port}")
        expect(notice).to_contain_text("Other users of this node can read it")
        lab.picture("stock")
        notice.get_by_role("button", name="Open a private board").click()
        expect_chart(lab.board)
        assert stock.process.poll() is None
        lab.show_panel()
        notice.get_by_role("button", name="End the stock one").click()
        expect(notice).to_have_count(0)
        assert stock.process.wait(10) == 0


def test_the_panel_says_how_to_enable_a_missing_server_half(launch, lab):
    jupyter = launch(config={"ServerApp": {"jpserver_extensions": {"jupyter_tb_hpc": False}}})
    lab.enter(jupyter).open_panel()
    expect(lab.panel).to_contain_text("jupyter server extension enable jupyter_tb_hpc")
    lab.picture("server-missing")
