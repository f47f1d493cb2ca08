"""A Chromium that one test after another uses as a new user, and that keeps its scripts compiled.

Loading JupyterLab and TensorBoard's page is the tests' largest cost, and part of it is fetching and
compiling the same scripts again.
"""

import contextlib
import shutil
from urllib.parse import urlsplit

from playwright.sync_api import Error as PlaywrightError

from .browser import FLAGS, WINDOW, chromium_program
from .reused_lab import ReusedLab
from .system import wait_until

THRIFTY_FLAGS = [
    "--process-per-site",  # A new page gets the process that has compiled its scripts before.
    "--blink-settings=v8CacheOptions=3",  # On disk, a script is compiled from its first use on.
    # A test's page is gone before optimising its code or collecting its garbage could pay.
    "--js-flags=--no-opt --no-maglev --single-threaded-gc "
    "--min-semi-space-size=64 --initial-old-space-size=512",
]
CACHES = {"Cache", "Code Cache"}
STORAGE = "local_storage,indexeddb,cache_storage,service_workers"


def keep_only_caches(profile):
    for path in profile.glob("Default/*"):
        if path.is_file():
            path.unlink()
        elif path.name not in CACHES:
            shutil.rmtree(path)


def end_page(page):
    """A busy page outlives `close` by seconds, and could save its workspace into the next test."""

    def is_blank():
        # The page may be reloading itself, which interrupts this. To close it then could hang.
        with contextlib.suppress(PlaywrightError):
            page.goto("about:blank")
            return True

    wait_until(is_blank, 90)
    page.close()


class WarmBrowser:
    """It has one context, and in that one user's window at a time."""

    def __init__(self, browser_type, profile):
        keep_only_caches(profile)
        self._context = browser_type.launch_persistent_context(
            profile, executable_path=chromium_program(), args=FLAGS + THRIFTY_FLAGS, viewport=WINDOW
        )
        # This empty page keeps the site's process alive. Its request never leaves the browser.
        self._keeper = self._context.pages[0]
        self._keeper.route("**/*", lambda route: route.fulfill(body="", content_type="text/html"))
        self._keeper.goto("http://127.0.0.1/")
        self._keeper.unroute_all()
        self._devtools = self._context.new_cdp_session(self._keeper)
        self._lab = None
        self._origins = set()
        self._context.on("request", self._note_origin)

    def close(self):
        self._context.close()

    @contextlib.contextmanager
    def visit(self, pooled=None):
        """A new user's window. One that shows a pooled server's JupyterLab serves the next too."""
        if not (self._lab and pooled and self._lab.has_entered(pooled)):
            self._end_visit()
            self._lab = ReusedLab(self)
        can_stay = False
        try:
            yield self._lab
            self._end_pages(but=self._lab.page)
            can_stay = pooled and self._lab.has_entered(pooled) and self._lab.hand_over()
        finally:
            self._context.clear_permissions()
            self._context.set_offline(False)
            if not can_stay:
                self._end_visit()

    def _end_visit(self):
        if self._lab:
            self._lab.stop_listening()
        self._lab = None
        self._end_pages()

    def _end_pages(self, but=None):
        for page in self._context.pages:
            if page not in (self._keeper, but):
                end_page(page)

    def new_context(self, **_):
        """What `Lab` asks of a browser: a context with nothing of an earlier user's in it."""
        self._context.clear_cookies()
        while self._origins:
            place = {"origin": self._origins.pop(), "storageTypes": STORAGE}
            self._devtools.send("Storage.clearDataForOrigin", place)
        return self._context

    def _note_origin(self, request):
        if request.is_navigation_request():
            address = urlsplit(request.url)
            self._origins.add(f"{address.scheme}://{address.netloc}")
