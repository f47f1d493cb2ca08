"""The panel and the file browser, in Chromium."""

import json
import os
import re
import signal

import pytest
from playwright.sync_api import expect

from jupyter_tb_hpc.boards.record import Record
from jupyter_tb_hpc.boards.spec import Spec

from .support.browser import expect_chart
from .support.events import write_run
from .support.jupyter import stock_tensorboard
from .support.pool import disable_unused_extensions

# What the page leaves for an idle moment waits until the test calls `becomeIdle`.
STAY_BUSY = """() => {
    const waiting = [];
    window.requestIdleCallback = work => waiting.push(work);
    window.becomeIdle = () => waiting.splice(0).forEach(work => work({timeRemaining: () => 50}));
}"""


@pytest.fixture
def jupyter(empty_jupyter):
    return empty_jupyter


def test_a_run_on_scratch_is_two_clicks_from_the_launcher(jupyter, lab):
    write_run(jupyter.root.parent / "scratch/resnet/lightning_logs/version_0")
    lab.enter(jupyter).open_panel()
    expect(lab.panel.get_by_text("Live")).to_be_visible()
    lab.button("resnet/lightning_logs").click()
    expect_chart(lab.board)
    lab.show_panel()
    expect(lab.panel.get_by_text(re.compile(r"\d+ MB · \d+% CPU"))).to_be_visible()
    expect(lab.panel.get_by_text("Slurm")).to_have_count(0)
    lab.button("Stop").click()
    expect(lab.panel.get_by_text("Stopped")).to_be_visible()
    lab.button("Forget").click()
    expect(lab.panel.get_by_text("Forgot resnet/lightning_logs")).to_be_visible()
    assert jupyter.boards() == []


def test_the_path_field_completes_and_works_by_keyboard(jupyter, lab):
    outside = write_run(jupyter.home / "outside/<b>one")
    write_run(jupyter.home / "outside/two")
    (jupyter.root / "project").mkdir()
    lab.enter(jupyter, "lab/tree/project").without_charts().open_panel()
    expect(lab.field).to_have_value("project")
    expect(lab.field).to_be_focused()
    expect(lab.panel.get_by_text("No TensorBoard logs were found")).to_be_visible()
    lab.pictures("panel-empty")
    lab.open_path("$NOT_SET/x")
    expect(lab.panel.get_by_role("alert")).to_contain_text("$NOT_SET is not set")
    offers = lab.panel.get_by_role("listbox").get_by_role("option")
    lab.button("Search again").click()
    expect(lab.panel.get_by_role("alert")).to_have_count(0)
    lab.field.fill("~/outs")
    expect(offers).to_have_text(["outside/"])
    lab.field.press("Tab")
    expect(offers).to_have_text(["<b>one/", "two/"])
    lab.picture("completion")
    for key in ("ArrowDown", "Enter", "Enter"):
        lab.field.press(key)
    expect(lab.page.get_by_role("tab", name="<b>one")).to_be_visible()
    assert lab.shown_board(jupyter).model()["logdirs"] == [str(outside)]


def test_tab_moves_on_after_a_whole_path_which_opens_as_a_shell_spells_it(jupyter, lab):
    folder = write_run(jupyter.root / "caf\u00e9 runs/only").parent
    lab.enter(jupyter).without_charts().open_panel()
    for typed in ("cafe\u0301\\ runs/", "caf\u00e9 runs"):
        lab.field.fill(typed)
        expect(lab.panel.get_by_role("listbox").get_by_role("option")).to_have_count(1)
        lab.field.press("Tab")
        expect(lab.field).to_have_value(typed)
        expect(lab.field).not_to_be_focused()
    lab.open_path("cafe\u0301\\ runs")
    assert lab.shown_board(jupyter).model()["logdirs"] == [str(folder)]


def test_options_reach_the_file_browser_and_logs_nearby(jupyter, lab):
    write_run(jupyter.root / "project/runs")
    lab.enter(jupyter).without_charts().open_panel()
    lab.panel.get_by_text("Options").click()
    lab.panel.get_by_label("TensorBoard flags").fill("--samples_per_plugin images=7")
    lab.open_path("project/rnus")
    lab.tab.get_by_role("button", name="project/runs").click()
    expect(lab.page.get_by_role("tab", name="project/runs", selected=True)).to_be_visible()
    assert lab.shown_board(jupyter).runs() == ["."]
    lab.file("project").click(button="right")
    lab.page.get_by_role("menuitem", name="Open in TensorBoard").click()
    lab.wait_until(lambda: len(jupyter.boards()) == 3)
    assert [b["args"] for b in jupyter.boards()] == [["--samples_per_plugin=images=7"]] * 3


def slow_double_click(lab, button, result):
    button.click()
    expect(result).to_be_visible()
    lab.page.mouse.down(click_count=2)
    lab.page.mouse.up(click_count=2)


def test_rows_stay_under_the_pointer_and_the_focus_stays_in_its_row(jupyter, lab):
    boards = [jupyter.open(write_run(jupyter.root / name)) for name in "abcd"]
    for board in boards:
        board.until("running")
    lab.enter(jupyter)
    # A notice of another test's stock TensorBoard would move the rows.
    lab.page.route("**/api/tensorboard/stock*", lambda route: route.fulfill(json={"stock": []}))
    lab.open_panel()
    expect(lab.button("Stop")).to_have_count(3)
    place = lab.button("Forget: b").bounding_box()
    slow_double_click(lab, lab.button("Stop: b"), lab.button("Start: b"))
    slow_double_click(lab, lab.button("Forget: d"), lab.button("Undo: d"))
    lab.button("Stop: c").press("Enter")
    expect(lab.button("Start: c")).to_be_focused()
    lab.button("Forget: c").press("Enter")
    expect(lab.button("Undo: c")).to_be_focused()
    assert lab.button("Forget: b").bounding_box() == place
    states = {board["title"]: board["state"] for board in jupyter.boards()}
    assert states == {"a": "running", "b": "stopped"}
    lab.picture("forgotten")
    for name in "dc":
        lab.button(f"Undo: {name}").click()
        expect(lab.button(f"Forget: {name}")).to_be_visible()
    lab.button("Start: b").click()
    os.kill(boards[1].until("running")["pid"], signal.SIGKILL)
    lab.button("Restart: b").click()
    expect(lab.button("Stop: b")).to_be_visible()

    lab.page.get_by_role("tab", name="Running Terminals and Kernels").click()
    running = lab.page.locator("#jp-running-TensorBoards")
    items = running.locator(".jp-RunningSessions-item")
    expect(items).to_have_text(["b", "a"])
    items.first.hover()
    slow_double_click(lab, items.first.get_by_title("Stop"), lab.button("Start: b"))
    lab.button("Start: b").click()
    expect(lab.button("Stop: b")).to_be_visible()
    assert boards[0].model()["state"] == "running"


def test_the_filter_finds_a_board_and_opening_it_puts_it_first(jupyter, lab):
    jupyter.records.mkdir(parents=True, exist_ok=True)
    for number in range(12):
        spec = Spec((str(jupyter.root / f"sweep4/{number}"),))
        record = Record(spec, opened=number, name=f"Figure {number}")
        (jupyter.records / f"{spec.id}.json").write_text(json.dumps(record.as_json()))
    lab.enter(jupyter).without_charts().open_panel()
    names = lab.panel.locator("section", has_text="Recent boards").locator(".tbhpc-name")
    lab.panel.get_by_label("Filter your logs").fill("figure 4")
    expect(names).to_have_text(["Figure 4"])
    names.click()
    expect(lab.page.get_by_role("tab", name="Figure 4", selected=True)).to_be_visible()
    lab.show_panel()
    lab.panel.get_by_label("Filter your logs").clear()
    expect(names).to_have_text(["Figure 4", "Figure 11", "Figure 10"])


def test_a_request_that_fails_says_why_and_what_to_do(jupyter, lab):
    jupyter.open(write_run(jupyter.root / "a")).until("running")
    lab.enter(jupyter).open_panel()
    expect(lab.panel.get_by_label("Select a")).to_be_visible()
    lab.page.route(re.compile("api/tensorboard/(logdirs|.*/stop)"), lambda route: route.abort())
    remedy = "Jupyter cannot be reached. Check that it still runs"
    lab.button("Search again").click()
    expect(lab.panel.get_by_role("alert")).to_contain_text(f"The search failed. {remedy}")
    lab.button("Stop").click()
    expect(lab.page.locator(".jp-Dialog")).to_contain_text(remedy)
    lab.page.keyboard.press("Escape")
    lab.page.unroute_all()
    expect(lab.panel.get_by_role("alert")).to_have_count(0)


def test_boards_open_from_the_file_browser_and_the_palette(jupyter, lab):
    for name in ("menu", "clicked", "palette"):
        write_run(jupyter.root / name)

    def expect_board(name):
        expect(lab.page.get_by_role("tab", name=name, selected=True)).to_be_visible()
        assert lab.shown_board(jupyter).model()["logdirs"] == [str(jupyter.root / name)]

    lab.enter(jupyter).without_charts().file("menu").click(button="right")
    lab.page.get_by_role("menuitem", name="Open in TensorBoard").click()
    expect_board("menu")
    lab.file("clicked").dblclick()
    lab.file("tfevents").dblclick()
    expect_board("clicked")
    assert os.listdir(jupyter.root / "clicked") == ["events.out.tfevents.1"]
    lab.page.get_by_role("tab", name="clicked").locator(".lm-TabBar-tabCloseIcon").click()
    lab.file("tfevents").click(button="right")
    lab.page.get_by_role("menuitem", name="Open", exact=True).click()
    expect_board("clicked")
    lab.page.locator(".jp-BreadCrumbs-home").click()
    lab.file("palette").dblclick()
    expect(lab.file("tfevents")).to_be_visible()
    lab.menu("View", "Activate Command Palette")
    lab.page.keyboard.type("current folder in tensorboard")
    lab.page.locator(".lm-CommandPalette-item", has_text="Current Folder").click()
    expect_board("palette")


def test_a_stock_tensorboard_gets_a_warning_and_an_offer(jupyter, lab, tmp_path):
    with stock_tensorboard(write_run(tmp_path / "exposed")) as stock:
        lab.enter(jupyter).without_charts().open_panel()
        notice = lab.panel.locator(".tbhpc-notice", has_text=f"port {stock.port}")
        expect(notice).to_contain_text("Other users of this node can read it")
        lab.picture("stock")
        notice.get_by_role("button", name="Open a private board").click()
        assert lab.shown_board(jupyter).model()["logdirs"] == [str(tmp_path / "exposed")]
        assert stock.process.poll() is None
        lab.show_panel()
        notice.get_by_role("button", name="End the stock one").click()
        expect(notice).to_have_count(0)
        assert stock.process.wait(10) == 0


def test_on_a_busy_page_the_path_field_takes_the_focus_from_jupyter_but_not_the_user(jupyter, lab):
    lab.enter(jupyter).page.evaluate(STAY_BUSY)
    lab.forbid_reuse()
    in_panel = lab.panel.get_by_label("Filter your logs")
    outside = lab.page.locator(".jp-BreadCrumbs-home")

    def open_panel_and_meanwhile(move_the_focus):
        lab.show_panel()
        expect(lab.panel.locator(":focus")).to_have_count(1)
        move_the_focus()
        lab.page.evaluate("becomeIdle()")

    open_panel_and_meanwhile(in_panel.click)
    expect(in_panel).to_be_focused()
    open_panel_and_meanwhile(outside.click)
    expect(outside).to_be_focused()
    open_panel_and_meanwhile(outside.focus)  # as a reload or a closing palette does
    expect(lab.field).to_be_focused()


def test_ticked_runs_are_compared_with_the_flags_given(launch, lab, real_logdirs):
    jupyter = launch(env={"SCRATCH": real_logdirs})
    write_run(jupyter.root / "live/runs/today")
    jupyter.open(real_logdirs / "sb3-snake").runs()
    jupyter.open("live", args=["--oops"]).until("failed")
    disable_unused_extensions(jupyter)
    lab.enter(jupyter).without_charts().open_panel()
    lab.panel.get_by_label("Filter your logs").fill("lr=0.005")
    lab.panel.get_by_label("Select PPO_MassiveMIMO_lr=0.0050").check()
    lab.panel.get_by_label("Filter your logs").clear()
    lab.panel.get_by_label("Select live/runs").check()
    lab.panel.get_by_text("Options").click()
    lab.panel.get_by_label("TensorBoard flags").fill("--window_title 'two words'")
    lab.pictures("panel-full")
    lab.button("Compare 2 selected").click()
    board = lab.shown_board(jupyter)
    assert board.model()["args"] == ["--window_title=two words"]
    assert board.runs() == ["PPO_MassiveMIMO_lr=0.0050", "runs/today"]


def test_the_panel_says_how_to_enable_a_missing_server_half(launch, lab):
    jupyter = launch(config={"ServerApp": {"jpserver_extensions": {"jupyter_tb_hpc": False}}})
    disable_unused_extensions(jupyter)
    lab.enter(jupyter).open_panel()
    expect(lab.panel).to_contain_text("jupyter server extension enable jupyter_tb_hpc")
    lab.picture("server-missing")
