"""Serves xprof, TensorFlow's and JAX's profiler, from a folder of links to the traces.

By itself it passes over linked folders, writes caches beside its traces, and walks the whole tree
each time that the plugins are listed.
"""

from __future__ import annotations

import copy
import os
import shutil
import threading
from collections.abc import Iterable
from importlib import metadata
from typing import Any, Callable

from tensorboard import errors
from tensorboard.plugins import base_plugin
from werkzeug.wrappers import Request

from ..logtree.files import PROFILE_ENDINGS
from ..logtree.sources import passing_over_closed
from .server import App

PACKAGES = ("xprof.", "tensorboard_plugin_profile.")
OTHER_FOLDERS = {"session_path", "run_path"}  # arguments that lead it to the logs themselves


class LinkedTraces:
    """A folder of links to traces. It links no caches, since xprof would write through those."""

    def __init__(
        self,
        folders: Callable[[], dict[str, str]],
        allows: Callable[[str], bool],
        scratch: Callable[[], str],
    ) -> None:
        self.folders = folders
        self._allows = allows
        self._scratch = scratch
        self._linked: dict[str, list[tuple[str, int, int]]] = {}

    @property
    def root(self) -> str:
        return os.path.join(self._scratch(), "profiles")

    def update(self) -> None:
        """Make the links match the traces that there are now."""
        wanted = {place_of(path, name): self._traces(path) for path, name in self.folders().items()}
        os.makedirs(self.root, exist_ok=True)
        for place in wanted.keys() | self._linked.keys():
            if wanted.get(place) != self._linked.get(place):
                folder = os.path.join(self.root, place)
                shutil.rmtree(folder, ignore_errors=True)  # with the caches of older traces
                for path, _, _ in wanted.get(place, []):
                    os.makedirs(folder, exist_ok=True)
                    os.symlink(path, os.path.join(folder, os.path.basename(path)))
        self._linked = wanted

    def _traces(self, folder: str) -> list[tuple[str, int, int]]:
        traces = []
        with passing_over_closed(), os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.endswith(PROFILE_ENDINGS) and self._allows(os.path.realpath(entry)):
                    with passing_over_closed():
                        traces.append((entry.path, entry.stat().st_size, entry.stat().st_mtime_ns))
        return sorted(traces)


def place_of(path: str, name: str) -> str:
    """Where to link a folder of traces. xprof sees only paths like RUN/plugins/profile/SESSION."""
    *run, session = ["__" if part == ".." else part for part in name.split("/") if part]
    for known in ("profile", "plugins"):
        run = run[:-1] if run[-1:] == [known] else run
    session = os.path.basename(path) if session == "." else session
    return os.path.join(*run, "plugins", "profile", session)


class XprofLoader(base_plugin.TBLoader):
    """Loads the stand-in for xprof, without importing that package."""

    def __init__(self, entry: metadata.EntryPoint) -> None:
        self._entry = entry
        self.traces: LinkedTraces | None = None  # None for logs at a URL

    def define_flags(self, parser: Any) -> None:
        parser.add_argument("--master_tpu_unsecure_channel", default="")

    def load(self, context: Any) -> Any:
        if self.traces is None:
            return self._entry.load()().load(context)
        return Xprof(self._entry, context, self.traces)


class Xprof(base_plugin.TBPlugin):
    """Takes the place of xprof, which is imported when its dashboard is opened."""

    plugin_name = "profile"

    def __init__(self, entry: metadata.EntryPoint, context: Any, traces: LinkedTraces) -> None:
        self._entry = entry
        self._context = context
        self._traces = traces
        self._routes: dict[str, App] | None = None
        self._lock = threading.Lock()

    def is_active(self) -> bool:
        return bool(self._traces.folders())

    def frontend_metadata(self) -> Any:
        return base_plugin.FrontendMetadata(es_module_path="/index.js", disable_reload=True)

    def get_plugin_apps(self) -> dict[str, App]:
        return {"/*": self._serve}

    def _load(self) -> dict[str, App]:
        context = copy.copy(self._context)
        context.logdir = self._traces.root
        context.hide_capture_profile_button = True
        plugin = self._entry.load()().load(context)
        if plugin is None:
            raise ImportError("xprof cannot load its own library")
        return dict(plugin.get_plugin_apps())

    def _serve(self, environ: dict[str, Any], respond: Callable[..., Any]) -> Iterable[bytes]:
        route = environ["PATH_INFO"].partition(f"/plugin/{self.plugin_name}")[2]
        if route == "/capture_profile" or OTHER_FOLDERS & Request(environ).args.keys():
            raise errors.PermissionDeniedError(
                "a board writes nothing into logs. Capture profiles from your program, and open "
                "their directory as a board."
            )
        with self._lock:
            if self._routes is None or route == "/runs":
                self._traces.update()
            self._routes = self._routes or self._load()
        if route not in self._routes:
            raise errors.NotFoundError(route)
        return self._routes[route](environ, respond)
