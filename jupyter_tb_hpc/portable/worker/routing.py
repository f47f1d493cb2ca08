"""Sends each request to our own routes, to the static files, or to TensorBoard."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Callable

from werkzeug.wrappers import Request, Response

from ..events.summary import FileChangedError
from ..logtree.failures import unanswered_warning
from ..logtree.waits import WAITS, UnansweredError
from ..wire import RUNS_ROUTES, Status, encode
from . import downloads
from .loader import RunLoader
from .runs import RunsRoutes
from .server import App
from .stock_loader import StockLoader
from .views import RANGE, View, split_path

PLUGIN_ROUTE = re.compile(r"/data/plugin/([^/]+)/")
# HParams' table describes whole runs, so it keeps its metrics under any range.
HPARAMS_TABLE = ("/data/plugin/hparams/experiment", "/data/plugin/hparams/session_groups")


def plugin_warning(plugin: str, error: Exception) -> str:
    cause = (str(error).splitlines() or [""])[0][:200]
    remedy = (
        "Often its packages do not match: run `pip install --upgrade tensorboard protobuf` in the "
        "board's environment, and restart."
    )
    return (
        f"The {plugin} dashboard failed, so it may look empty: {type(error).__name__}: {cause}. "
        f"{'Reload it.' if isinstance(error, OSError) else remedy} The board's log has more."
    )


def unanswered(error: UnansweredError) -> Response:
    return downloads.RefusalError(504, unanswered_warning(error.filename)).response


class Router:
    """Takes the view off each path. TensorBoard gets it back as the experiment's id."""

    def __init__(self, tensorboard: App, loader: RunLoader | StockLoader) -> None:
        self._tensorboard = tensorboard
        self._loader = loader
        self._runs = RunsRoutes(loader) if isinstance(loader, RunLoader) else None

    def __call__(self, environ: dict[str, Any], respond: Callable[..., Any]) -> Iterable[bytes]:
        view, route = split_path(environ["PATH_INFO"])
        if route == "/_hpc/refresh":
            response: Response | None = Response(encode(self._fresh_status(View.parse(view))))
        elif self._runs and route.startswith(RUNS_ROUTES):
            try:
                with WAITS.touching("What Runs reads"):
                    response = self._runs.respond(Request(environ), route)
            except UnansweredError as error:
                response = unanswered(error)
        else:
            ours = self._loader if isinstance(self._loader, RunLoader) else None
            response = downloads.respond(ours, Request(environ), route, View.parse(view))
        if response is not None:
            return response(environ, respond)
        if route in HPARAMS_TABLE:
            view = RANGE.sub("", view)
        environ["PATH_INFO"] = f"/experiment/{view}{route}" if view else route
        plugin_match = PLUGIN_ROUTE.match(route)
        if plugin_match is None:
            return self._tensorboard(environ, respond)
        try:
            with WAITS.touching(f"What the {plugin_match[1]} dashboard reads"):
                body = self._tensorboard(environ, respond)
        except UnansweredError as error:
            return unanswered(error)(environ, respond)
        except Exception as error:
            # The plugin's own page would not show the error.
            self._loader.note(route, plugin_warning(plugin_match[1], error))
            raise
        self._loader.note(route, None)
        return body

    def _fresh_status(self, view: View) -> Status:
        loader = self._loader
        loader.freshen()
        status = loader.status()
        if isinstance(loader, RunLoader) and loader.has_loaded:
            with contextlib.suppress(OSError, FileChangedError):  # the next refresh will tell
                runs = loader.logs.runs(view.with_superseded)
                status = replace(status, is_range_empty=view.misses_all_of(runs))
        return status
