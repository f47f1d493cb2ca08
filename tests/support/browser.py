"""Chromium, and the things a user does in JupyterLab."""

import contextlib
import json
import os
import re
import shutil
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from .system import need, wait_until

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
    "--enable-unsafe-swiftshader",
    # To the browser, hub.test and its subdomains are plain-HTTP origins that are not loopback.
    "--host-resolver-rules=MAP *hub.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
WINDOW = {"width": 1360, "height": 860}
MAGIC = "%load_ext tensorboard\n%tensorboard --logdir {}"
# The question would cover the corner of every view, and the animation takes time to draw.
HIDE_NEWS_QUESTION_AND_SPLASH = """addEventListener('DOMContentLoaded', () => {
    const style = '<style>.Toastify, #jupyterlab-splash * {display: none}</style>';
    if (window === top) document.head.insertAdjacentHTML('beforeend', style);
})"""
expect.set_options(timeout=40_000)


def find_chromium():
    return shutil.which("chromium-headless-shell") or shutil.which("chromium")


def chromium_program():
    return need(find_chromium(), "needs chromium-headless-shell or chromium")


def new_browser(browser_type):
    return browser_type.launch(executable_path=chromium_program(), args=FLAGS)


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright, new_browser(playwright.chromium) as browser:
        yield browser


def write_notebook(path, code):
    cell = {"cell_type": "code", "source": code, "id": "a", "metadata": {}, "outputs": []}
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    cells = [{**cell, "execution_count": None}]
    path.write_text(
        json.dumps({"cells": cells, "metadata": kernel, "nbformat": 4, "nbformat_minor": 5})
    )


def expect_chart(frame):
    """A scalar card with its line drawn, and its table of last values filled."""
    card = frame.locator("scalar-card").first
    expect(card.locator("line-chart canvas, line-chart svg path").first).to_be_visible()
    expect(card.locator("tb-data-table-content-row").first).to_contain_text(re.compile(r"\d"))


def expect_settled(runs):
    """The Runs page shows the answer to all that was chosen."""
    expect(runs.locator("main")).to_have_attribute("aria-busy", "false")


class Lab:
    def __init__(self, browser):
        self.context = browser.new_context(viewport=WINDOW)
        self.context.set_default_timeout(45_000)
        self.context.add_init_script(HIDE_NEWS_QUESTION_AND_SPLASH)
        self.requests, self.failures = [], []
        self.context.on("request", self._note_request)
        self.context.on("response", self._note_failure)
        self.use_new_page()

    def use_new_page(self):
        self.page = self.context.new_page()
        self.panel = self.page.locator("#tbhpc-panel")
        self.field = self.page.get_by_label("Log directory")
        self.tab = self.page.locator(".tbhpc-tab:visible")
        self.board = self.page.frame_locator(".tbhpc-frame:visible")
        self.magic = self.page.frame_locator("iframe[id^=tensorboard-frame]:visible")

    def stop_listening(self):
        self.context.remove_listener("request", self._note_request)
        self.context.remove_listener("response", self._note_failure)

    def _note_request(self, request):
        self.requests.append(request.url)

    def _note_failure(self, response):
        if response.status >= 400 and re.search("tensorboard|font-roboto", response.url):
            self.failures.append((response.status, response.url))

    def log_in(self, jupyter):
        """Get the cookie, to be used alone from then on, without loading JupyterLab."""
        self.context.request.get(f"{jupyter.url}lab?token={jupyter.token}")
        return self

    def enter(self, jupyter, path="lab"):
        return self.log_in(jupyter).visit(jupyter.url + path)

    def visit(self, url):
        self.page.goto(url)
        return self.ready()

    def ready(self):
        restored = (
            "#jp-main-dock-panel .lm-TabBar-tab, #main-panel :is(.jp-DirListing, .jp-Notebook)"
        )
        expect(self.page.locator(restored).first).to_be_visible()
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)
        return self

    def without_charts(self):
        """From now on TensorBoard's own script is empty, which saves two seconds for each board.

        A route switches the browser's cache off, so call this after JupyterLab has loaded.
        """
        self.page.route("**/index.js*", lambda route: route.fulfill(body=""))
        return self

    def shown_board(self, jupyter):
        """The board whose TensorBoard page the visible tab holds, with or without charts."""
        expect(self.board.locator("tb-webapp")).to_be_attached()
        address = self.board.owner.get_attribute("src")
        return jupyter.board(re.search(r"/tensorboard/(\d+)/", address)[1])

    def open_panel(self):
        self.page.locator(".jp-LauncherCard:visible", has_text="TensorBoard").click()
        expect(self.panel).to_be_visible()

    def show_panel(self):
        self.menu("View", "TensorBoard")

    def button(self, name):
        """The panel's button whose name begins so."""
        pattern = "^" + re.escape(name).replace("/", r"\/")
        return self.panel.get_by_role("button", name=re.compile(pattern))

    def action(self, label):
        return self.tab.get_by_role("button", name=re.compile(f"^{label}"))

    def show_side(self, name):
        """Switch the board's tab to TensorBoard or Runs, and return that frame."""
        self.tab.get_by_role("button", name=name, exact=True).click()
        return self.tab.frame_locator(f"iframe[title={name}]")

    def open_path(self, path):
        self.field.fill(str(path))
        self.field.press("Enter")

    def menu(self, *labels):
        self.page.locator(".lm-MenuBar-item", has_text=labels[0]).click()
        for label in labels[1:]:
            self.page.locator(".lm-Menu-itemLabel").get_by_text(label, exact=True).click()

    def use_theme(self, name):
        self.menu("Settings", "Theme", f"JupyterLab {name}")
        expect(self.page.locator("body")).to_have_attribute(
            "data-jp-theme-name", f"JupyterLab {name}"
        )
        self.ready()

    def file(self, name):
        return self.page.locator(".jp-DirListing-item", has_text=name)

    def run_notebook(self, name):
        self.file(name).dblclick()
        self.run_cell()

    def run_cell(self):
        expect(self.page.locator(".jp-Toolbar-kernelName")).to_contain_text("ipykernel")
        expect(
            self.page.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]")
        ).to_be_attached()
        self.page.locator(".jp-Notebook:visible .jp-Cell .cm-content").first.click()
        self.page.keyboard.press("Control+Enter")

    def use_tile_and_magic(self, logdir, notebook):
        self.open_panel()
        self.open_path(logdir)
        expect_chart(self.board)
        self.run_notebook(notebook)
        expect_chart(self.magic)
        assert self.failures == []

    def fetch(self, path):
        """Call the API as JupyterLab's page would. Returns the status and the JSON."""
        call = """async path => {
            const token = JSON.parse(document.getElementById('jupyter-config-data').text).token;
            const response = await fetch(path, {headers: {Authorization: `token ${token}`}});
            return [response.status, await response.json()];
        }"""
        return self.page.evaluate(call, path)

    def download(self, link):
        """Click as a user would, and return the text of the file that the browser saves."""
        with self.page.expect_download() as started:
            link.click()
        return started.value.path().read_text()

    def save_notebook(self, path):
        self.page.keyboard.press("Control+s")
        self.wait_until(lambda: "tensorboard-frame" in path.read_text())

    def wait_until(self, probe, interval=None):
        return wait_until(probe, interval=interval, sleep=self._sleep)

    def _sleep(self, seconds):
        """Playwright delivers events only while we are inside one of its calls."""
        self.page.wait_for_timeout(1000 * seconds)

    def pictures(self, name):
        """The view in both themes, and in a narrow window."""
        if os.environ.get("TB_HPC_SCREENSHOTS"):
            size = self.page.viewport_size
            for variant in ("Dark", "narrow", "Light"):
                if variant == "narrow":
                    self.page.set_viewport_size({"width": 700, "height": size["height"]})
                else:
                    self.page.set_viewport_size(size)
                    self.use_theme(variant)
                self.page.wait_for_timeout(2500)  # for frames and animations to settle
                self.picture(f"{name}-{variant.lower()}")

    def picture(self, name):
        """Keep a screenshot for a person to look at, if TB_HPC_SCREENSHOTS names a directory."""
        if folder := os.environ.get("TB_HPC_SCREENSHOTS"):
            self.page.screenshot(path=Path(folder) / f"{name}.png")
