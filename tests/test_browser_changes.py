"""Whatever happens to the logs, an open page comes to draw them as they are, in the user's view."""

import itertools
import random
import re
import shutil
from urllib.parse import urlparse

import pytest
from playwright.sync_api import expect

from .support.browser import MAGIC, write_notebook
from .support.drawn import WITHOUT_WEBGL, Logs, drawn_in, glance_at, in_scalars, in_time_series
from .support.events import append, curve, histogram, hyperparameters, image, png, record

TIME_SERIES = "Time Series"
SCALARS = "Scalars"
ALL_STEPS = range(1000)
LOOK_INTERVAL = 0.25  # seconds; reading the cards more often keeps the browser from drawing
REFRESH = "plugins_listing"  # TensorBoard asks for its dashboards at each
# In 2.14, a card's table of values starts off.
WITH_TABLES = """localStorage._tb_global_settings ??= '{"stepSelectorEnabled": true}'"""


@pytest.fixture
def jupyter(empty_jupyter):
    return empty_jupyter


def is_page_load(url):
    return bool(re.search(r"/tensorboard/\d+/(experiment/[^/]*/)?$", urlparse(url).path))


class Watcher:
    """A user who has a board in view while its logs change."""

    def __init__(self, jupyter, lab, path):
        self.jupyter = jupyter
        self.lab = lab
        self.logs = Logs(path)
        self.dashboard = TIME_SERIES
        self.steps = ALL_STEPS
        self.unticked = []
        self.open_tags = ["loss", "acc"]
        lab.page.set_viewport_size({"width": 1700, "height": 1300})

    def open(self, place):
        lab = self.lab
        self.board = self.jupyter.open(self.logs.path)
        if place == "page":
            lab.page.goto(f"{self.board.url}?token={self.jupyter.token}")
            self.page = self.controls = lab.page
        elif place == "tab":
            lab.enter(self.jupyter).open_panel()
            lab.open_path(self.logs.path)
            self.page = lab.board
            self.controls = lab.tab
        else:
            notebook = f"{self.logs.path.parent.name}.ipynb"
            write_notebook(self.jupyter.root / notebook, MAGIC.format(self.logs.path))
            lab.enter(self.jupyter).run_notebook(notebook)
            self.page = self.controls = lab.magic
        self.bar = self.controls.get_by_role("group", name="Points shown")
        self.expect_the_logs()

    @property
    def frame(self):
        """The board's. To ask it directly costs the browser much less than a locator does."""
        frames = self.lab.page.frames
        return next((frame for frame in frames if is_page_load(frame.url)), frames[0])

    def wait_for_polls(self, count):
        def polls():
            return sum("_hpc/status" in url for url in self.lab.requests)

        wanted = polls() + count
        self.lab.wait_until(lambda: glance_at(self.frame) or polls() >= wanted, LOOK_INTERVAL)

    def drawn(self):
        return drawn_in(self.frame, self.dashboard)

    def expect_the_logs(self):
        every_curve = self.logs.curves(self.steps, self.unticked)
        curves = {tag: lines for tag, lines in every_curve.items() if tag in self.open_tags}
        wanted = (in_scalars if self.dashboard == SCALARS else in_time_series)(curves)
        try:
            self.lab.wait_until(lambda: self.drawn() == wanted, LOOK_INTERVAL)
        except AssertionError:
            assert self.drawn() == wanted

    def after(self, change, *arguments):
        """Make the change, and see it drawn. Returns how often the page was loaded for it."""
        start = len(self.lab.requests)
        change(*arguments)
        self.expect_the_logs()
        requests = self.lab.requests[start:]
        by_the_old_page = itertools.takewhile(lambda url: not is_page_load(url), requests)
        assert sum(REFRESH in url for url in by_the_old_page) <= 2
        return sum(map(is_page_load, requests))

    def show(self, dashboard):
        self.page.get_by_role("tab", name=dashboard).click()
        self.dashboard = dashboard

    def choose_steps(self, steps):
        self.steps = steps
        with self.lab.page.expect_request(re.compile(REFRESH)):
            if steps == ALL_STEPS:
                self.bar.get_by_role("button", name="All steps").click()
                return
            self.bar.get_by_label("From step").fill(str(steps[0]))
            self.bar.get_by_label("To step").fill(str(steps[-1]))
            self.bar.get_by_label("To step").press("Enter")

    def address(self):
        return self.frame.evaluate("location.href")


@pytest.fixture
def user(jupyter, lab, tmp_path):
    with lab.page.add_init_script(WITHOUT_WEBGL), lab.page.add_init_script(WITH_TABLES):
        yield Watcher(jupyter, lab, tmp_path / "logs")


def change_at_random(user, chance, kind):
    """Make one change of that kind, and see it drawn."""
    logs = user.logs
    run = chance.choice(sorted(logs.folders))
    new_name = f"run{logs.trainings}-{len(user.lab.requests)}"
    steps = chance.randrange(8, 30)
    if kind == "append":
        assert user.after(logs.extend, run, steps) == 0
    elif kind == "new run":
        assert user.after(logs.start, new_name, steps, ["loss", "acc"]) == 0
    elif kind == "fresh start":
        user.after(logs.start, run, steps, logs.folders[run][-1].tags)
    elif kind == "replace":
        tags = chance.choice([["loss"], ["loss", "acc"]])
        user.after(lambda: (logs.delete(run), logs.start(run, steps, tags)))
    elif kind == "rename":
        user.after(logs.rename, run, new_name)
    elif kind == "move":
        user.after(logs.move)
        user.after(logs.move)
    elif kind == "delete":
        user.after(logs.delete, chance.choice([run, None]))
        user.after(logs.start, run, steps)
    elif kind == "range":
        if not user.bar.count():  # a notebook has the controls once there is something to say
            change_at_random(user, chance, "fresh start")
        start = chance.randrange(0, 6)
        is_set = user.steps != ALL_STEPS
        user.after(user.choose_steps, ALL_STEPS if is_set else range(start, start + steps))
    else:
        user.after(user.show, SCALARS if user.dashboard == TIME_SERIES else TIME_SERIES)


KINDS = ["append", "new run", "fresh start", "replace", "rename", "move", "delete", "range"]


def follow_a_series(user, place, seed):
    """Each kind of change once, some in Time Series and the rest in Scalars."""
    chance = random.Random(seed)
    user.logs.start("a", tags=["loss", "acc"])
    user.logs.start("b", 20)
    user.open(place)
    kinds = chance.sample(KINDS, len(KINDS))
    for kind in [*kinds[:3], "dashboard", *kinds[3:7], "dashboard", *kinds[7:]]:
        print(kind)
        change_at_random(user, chance, kind)


@pytest.mark.parametrize(
    ("empty_jupyter", "place", "seed"),
    [("newest", "tab", 4), ("oldest", "magic", 2)],
    indirect=["empty_jupyter"],
)
def test_a_seeded_series_of_changes_is_drawn_as_it_is(user, place, seed):
    follow_a_series(user, place, seed)


@pytest.mark.parametrize(
    ("empty_jupyter", "place"), [("oldest", "tab"), ("newest", "magic")], indirect=["empty_jupyter"]
)
def test_logs_that_are_deleted_or_moved_come_back_in_the_same_view(user, place):
    logs = user.logs
    logs.start("run", 30)
    logs.start("other")
    user.open(place)
    user.page.locator("runs-table [data-id$='/other'] mat-checkbox").click()
    user.unticked = ["other"]
    user.page.get_by_label("Pin card").click()
    user.lab.wait_until(lambda: "runTicks" in user.address() and "pinned" in user.address())
    user.after(logs.delete)
    user.after(lambda: (logs.start("run"), logs.start("other")))
    expect(user.page.locator("metrics-pinned-view scalar-card")).to_have_count(1)
    user.after(logs.move)
    user.after(logs.move)
    user.after(logs.extend, "run", 5)

    user.unticked = []  # Scalars has ticks of its own
    user.after(user.show, SCALARS)
    user.after(logs.delete)
    user.after(logs.start, "run")
    assert user.after(logs.extend, "run", 40) == 0


def test_a_range_that_runs_have_not_reached(user):
    user.logs.start("long", 30)
    user.logs.start("short", 10)
    user.open("tab")
    user.after(user.choose_steps, range(15, 60))
    assert user.after(user.logs.extend, "short", 10) == 0
    user.page.get_by_label("More line chart options").click()
    user.lab.page.keyboard.press("Escape")
    notice = user.bar.get_by_text("No points in these steps")
    expect(notice).to_be_hidden()

    user.after(lambda: (user.logs.delete(), user.logs.start("long", 5)))
    expect(notice).to_be_visible()
    expect(user.page.get_by_text("Infinity")).to_have_count(0)
    user.lab.picture("no-points")
    user.lab.page.goto(user.board.url)  # the saved range
    user.page = user.lab.page
    user.bar = user.page.get_by_role("group", name="Points shown")
    expect(user.bar).to_contain_text(re.compile(r"All steps\s*No points"), use_inner_text=True)
    user.bar.get_by_role("button", name="Export range").click()
    expect(user.bar.get_by_role("alert")).to_contain_text("no scalar points in these steps")
    assert user.after(user.logs.extend, "long", 15) == 0
    expect(user.bar.get_by_text("No points in these steps")).to_be_hidden()


def test_a_new_page_waits_for_a_pause_and_keeps_the_groups_and_the_scrolling(user):
    tags = [f"group{number:02}/loss" for number in range(40)]
    for run in "abc":
        user.logs.start(run, tags=tags)
    user.open_tags = tags[:2]
    user.open("page")
    page = user.page
    for name in ("group00", "group01", "group39"):
        page.get_by_title(name, exact=True).click()
    page.locator("card-view").scroll_into_view_if_needed()
    user.open_tags = tags[39:]
    user.expect_the_logs()
    page.get_by_role("button", name="Pause").click()
    before = user.drawn()
    user.logs.delete("a")
    user.wait_for_polls(5)  # longer than a touch holds refreshing up
    assert user.drawn() == before
    assert user.after(page.locator(".reload-button").click) == 1
    expect(page.get_by_title("group39", exact=True)).to_be_in_viewport()
    user.logs.delete("b")
    assert user.after(page.get_by_role("button", name="Resume").click) == 1


def test_cards_catch_up_after_failed_requests_a_restart_and_a_time_out_of_sight(user):
    logs = user.logs
    logs.start("run")
    user.open("page")
    page = user.page
    page.route("**/timeSeries", lambda route: route.fulfill(status=500), times=1)
    assert user.after(logs.extend, "run", 5) == 0
    user.board.act("restart")
    user.board.until("running")
    assert user.after(logs.start, "new") == 0

    group = page.get_by_title("loss", exact=True).first
    group.click()
    logs.extend("run", 5)
    user.wait_for_polls(5)  # longer than a touch holds refreshing up
    assert user.after(group.click) == 0

    user.after(user.show, SCALARS)
    page.route("**/data/runs", lambda route: route.fulfill(status=500), times=8)
    logs.extend("run", 5)
    with page.expect_event("load"):
        glance_at(user.frame)
    page.unroute("**/data/runs")
    user.after(logs.start, "newer")


def test_a_zoom_in_scalars_outlasts_new_points(user):
    user.logs.start("run", 30)
    user.open("page")
    user.after(user.show, SCALARS)
    page = user.page
    box = page.locator("vz-line-chart2").bounding_box()
    page.mouse.move(box["x"] + 120, box["y"] + 30)
    page.mouse.down()
    page.mouse.move(box["x"] + 220, box["y"] + 130, steps=5)
    page.mouse.up()
    with page.expect_response(re.compile("scalars_multirun")):
        user.logs.extend("run", 5)
    user.wait_for_polls(2)
    assert user.drawn() == {}  # the line runs out of the chart
    user.after(page.get_by_title("Fit domain to data").click)


def test_images_and_histograms_of_a_deleted_training_give_way(user):
    def train(step):
        user.logs.start("run")
        values = record(image("picture", step, png(8, step))) + record(histogram("weights", step))
        append(user.logs.path / "run", values, max(p.name for p in user.logs.path.glob("run/*")))

    train(7)
    user.open("page")
    user.page.locator("metrics-tag-filter input").fill(".")
    user.page.keyboard.press("Escape")  # its open list would hold refreshing up
    expect(user.page.locator("image-card")).to_contain_text("Step 7")
    user.after(user.logs.delete)
    user.after(train, 3)
    expect(user.page.locator("image-card")).to_contain_text("Step 3")
    expect(user.page.locator("histogram-card .histogram")).to_have_count(1)
    expect(user.page.locator("card-view mat-spinner")).to_have_count(0)


def test_the_hparams_table_gains_a_new_column_and_comes_back_with_its_logs(jupyter, lab, tmp_path):
    """HParams asks for its columns only once."""

    def log(name, **values):
        append(tmp_path / "logs" / name, hyperparameters(values) + curve(range(3)))

    log("a", rate=1)
    lab.log_in(jupyter).page.goto(jupyter.open(tmp_path / "logs").url + "#hparams")
    table = lab.page.locator("tf-hparams-table-view")
    expect(table.get_by_text("rate", exact=True)).to_be_visible()
    log("b", rate=2, dropout=0.3)
    expect(table.get_by_text("dropout", exact=True)).to_be_visible()
    shutil.rmtree(tmp_path / "logs")
    expect(table.get_by_text("dropout", exact=True)).to_be_hidden()
    log("c", momentum=0.9)
    expect(table.get_by_text("momentum", exact=True)).to_be_visible()
