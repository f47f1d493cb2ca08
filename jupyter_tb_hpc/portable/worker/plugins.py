"""Finds TensorBoard's plugins, and holds back the costly ones until their data is seen.

The debugger and the projector import TensorFlow and probe every run just to say whether they
are active. PyTorch's profiler imports pandas and walks the log tree for ever. Our reader sees
every file name anyway, so it tells them when they have something to show.
"""

from __future__ import annotations

import functools
import threading
import traceback
from collections.abc import Iterable
from importlib import metadata
from typing import Any, Callable

from tensorboard import default, errors
from tensorboard.plugins import base_plugin

from ..events.logset import LogSet
from ..logtree.files import Feature
from .projector import Projector
from .server import App
from .xprof import PACKAGES, XprofLoader


def find() -> tuple[list[Any], list[str]]:
    """Return the plugins, and a warning for each one that cannot be imported."""
    specs = default.get_static_plugins()
    warnings = []
    entry_points: Any = metadata.entry_points()
    group = "tensorboard_plugins"
    entries = (
        entry_points.select(group=group)
        if hasattr(entry_points, "select")
        else entry_points.get(group, ())
    )
    for entry in dict.fromkeys(entries):
        if entry.value.startswith("torch_tb_profiler."):
            specs.append(TorchProfilerLoader(entry))
            continue
        if entry.value.startswith(PACKAGES):
            if not any(isinstance(spec, XprofLoader) for spec in specs):  # it has had two names
                specs.append(XprofLoader(entry))
            continue
        try:
            specs.append(entry.load())
        except Exception as error:
            traceback.print_exc()
            warnings.append(
                f"The plugin {entry.name} is left out: {error}. Reinstall it, or remove it."
            )
    return specs, warnings


def missing_for(specs: list[Any]) -> dict[Feature, str]:
    """What to tell the user on seeing traces that no plugin here can show."""
    needs = {
        Feature.PROFILE: (XprofLoader, "xprof"),
        Feature.TORCH_TRACE: (TorchProfilerLoader, "torch-tb-profiler"),
    }
    return {
        feature: "There are profiler traces here, which this environment cannot show. Run "
        f"`pip install {package}` in it and restart the board, or pick one that has that package."
        for feature, (loader, package) in needs.items()
        if not any(isinstance(spec, loader) for spec in specs)
    }


class GentleLoader(base_plugin.TBLoader):
    """Loads a plugin so that it is active only once the files that it needs have been seen."""

    def __init__(self, loader: Any, logs: LogSet) -> None:
        self._loader = loader
        self._logs = logs

    def load(self, context: Any) -> Any:
        plugin = self._loader.load(context)
        features = self._logs.features
        name = getattr(plugin, "plugin_name", None)
        if name == "debugger-v2":
            is_active = plugin.is_active
            plugin.is_active = lambda: Feature.DEBUGGER in features and is_active()
        elif name == "pytorch_profiler":
            plugin.is_active = lambda: Feature.TORCH_TRACE in features
        elif name == "timeseries":
            fail_cards_without_their_run(plugin)
        elif name == "projector":
            return Projector(self._loader, context, self._logs).plugin()
        return plugin


def fail_cards_without_their_run(time_series: Any) -> None:
    """Make Time Series answer with an error where an image or histogram card's run is missing.

    After an empty answer the card would wait for ever. After an error it asks again.
    """
    answer_to = getattr(time_series, "_get_time_series", None)
    if answer_to is None:
        return

    def checked_answer_to(*request: Any) -> Any:
        answer = answer_to(*request)
        if "run" in answer and answer.get("runToSeries") == {}:
            del answer["runToSeries"]
            answer["error"] = "This run has no such values."
        return answer

    time_series._get_time_series = checked_answer_to


class TorchProfilerLoader(base_plugin.TBLoader):
    """Loads the stand-in for torch-tb-profiler, without importing that package."""

    def __init__(self, entry: metadata.EntryPoint) -> None:
        self._entry = entry

    def load(self, context: Any) -> Any:
        return TorchProfiler(lambda: self._entry.load()(context))


class TorchProfiler(base_plugin.TBPlugin):
    """Takes the place of torch-tb-profiler until its dashboard is opened."""

    plugin_name = "pytorch_profiler"

    def __init__(self, create: Callable[[], Any]) -> None:
        self._routes = functools.cache(lambda: create().get_plugin_apps())
        self._lock = threading.Lock()

    def is_active(self) -> bool:
        return True

    def frontend_metadata(self) -> Any:
        return base_plugin.FrontendMetadata(es_module_path="/index.js", disable_reload=True)

    def get_plugin_apps(self) -> dict[str, App]:
        return {"/*": self._serve}

    def _serve(self, environ: dict[str, Any], respond: Callable[..., Any]) -> Iterable[bytes]:
        route = environ["PATH_INFO"].partition(self.plugin_name)[2]
        with self._lock:
            app: App | None = self._routes().get(route)
        if app is None:
            raise errors.NotFoundError(route)
        return app(environ, respond)
