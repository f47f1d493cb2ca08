"""Makes TensorBoard's projector follow the logs, and import TensorFlow only if it must."""

from __future__ import annotations

import contextlib
import copy
import functools
import importlib
import importlib.util
import os
import re
import sys
import threading
import types
from collections.abc import Iterable
from typing import Any, Callable

from ..events.logset import LogSet
from ..logtree.files import PROJECTOR_CONFIG, Feature
from .server import App

TENSOR_PATH = re.compile(r'tensor_path:\s*"([^"]*)"')


@functools.cache
def has_tensorflow() -> bool:
    return importlib.util.find_spec("tensorflow") is not None


def version_of(folders: Iterable[str]) -> list[tuple[str, int, int]]:
    """Changes when a configuration in one of `folders` does, or the vectors that it names."""
    version = []
    for folder in folders:
        paths = [os.path.join(folder, PROJECTOR_CONFIG)]
        with contextlib.suppress(OSError), open(paths[0], errors="replace") as config:
            paths += [os.path.join(folder, name) for name in TENSOR_PATH.findall(config.read())]
        for path in paths:
            with contextlib.suppress(OSError):
                stat = os.stat(path)
                version.append((path, stat.st_size, stat.st_mtime_ns))
    return version


class ProjectorRuns:
    """Lists folders that hold only embeddings as runs too, since the plugin looks only in runs."""

    def __init__(self, provider: Any, logs: LogSet) -> None:
        self._provider = provider
        self._logs = logs

    def list_runs(self, *args: Any, **kwargs: Any) -> list[Any]:
        names = [run.run_name for run in self._provider.list_runs(*args, **kwargs)]
        names += self._logs.folders_with(Feature.EMBEDDINGS).values()
        return [types.SimpleNamespace(run_name=name) for name in dict.fromkeys(names)]


class Projector:
    """Makes a new plugin when the files change. An old one would give old vectors new labels."""

    def __init__(self, loader: Any, context: Any, logs: LogSet) -> None:
        context = copy.copy(context)
        context.data_provider = ProjectorRuns(context.data_provider, logs)
        self._create = functools.partial(loader.load, context)
        self._logs = logs
        self._lock = threading.Lock()
        self._version: object = None
        self._routes: dict[str, App] = {}

    def plugin(self) -> Any:
        """The plugin to give TensorBoard. Its routes lead to whichever real plugin is current."""
        plugin = self._create()
        self._module = sys.modules[type(plugin).__module__]
        routes = {
            route: functools.partial(self._serve, route) for route in plugin.get_plugin_apps()
        }
        plugin.get_plugin_apps = lambda: routes
        plugin.is_active = lambda: (
            Feature.EMBEDDINGS in self._logs.features or self._needs_tensorflow()
        )
        return plugin

    def _needs_tensorflow(self) -> bool:
        return Feature.CHECKPOINT in self._logs.features and has_tensorflow()

    def _serve(
        self, route: str, environ: dict[str, Any], start_response: Callable[..., Any]
    ) -> Iterable[bytes]:
        if self._needs_tensorflow():
            # TensorBoard chose its stand-in for TensorFlow at import, once and for all.
            vars(self._module)["tf"] = importlib.import_module("tensorflow")
        version = version_of(self._logs.folders_with(Feature.EMBEDDINGS))
        with self._lock:
            if version != self._version:
                self._routes = self._create().get_plugin_apps()
                self._version = version
        return self._routes[route](environ, start_response)
