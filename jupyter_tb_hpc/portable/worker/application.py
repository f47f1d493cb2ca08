"""Builds the real TensorBoard web app around one of the two loaders."""

from __future__ import annotations

import argparse
import contextlib
import io
import mimetypes
import sys
from collections.abc import Iterable
from typing import Any, Callable

from tensorboard import program
from tensorboard.backend import application
from tensorboard.plugins import base_plugin

from ..events.series import EXACT_POINTS
from ..logtree.sources import LogSources
from ..wire import Here, Launch, Status, encode
from . import plugins
from .assets import Assets
from .errors import LaunchError
from .loader import RunLoader
from .provider import Provider
from .server import App
from .stock_loader import start_stock_loader, stock_ingester, why_not_our_reader


class AppBuilder:
    """Does in its constructor all that a spare worker can do before it knows its board."""

    def __init__(self) -> None:
        # The system's table of types is slow to read, and on some machines wrong about scripts.
        mimetypes.knownfiles.clear()
        mimetypes.add_type("text/javascript", ".js")
        mimetypes.add_type("font/woff2", ".woff2")
        self._assets = Assets()
        self._specs, self._warnings = plugins.find()

    def build(self, launch: Launch, report: Callable[[Status], None]) -> App:
        tensorboard = program.TensorBoard(self._specs, self._assets.index_only)
        flags = parse_flags(tensorboard, launch.args)
        scratch = launch.place.directory if isinstance(launch.place, Here) else None
        sources = LogSources(launch.logdirs, launch.names, launch.allowed_roots, scratch)
        flags.logdir, flags.logdir_spec = sources.plugin_logdir, ""
        reason = why_not_our_reader(launch)
        loader, multiplexer, loaders = None, None, tensorboard.plugin_loaders
        if reason is None:
            loader = RunLoader(
                sources, dict(flags.samples_per_plugin), flags.reload_interval, report
            )
            loader.notes = self._warnings
            provider = Provider(loader, ", ".join(launch.logdirs))
            flags.samples_per_plugin.setdefault("scalars", EXACT_POINTS)
            loaders = plugins.made_gentle(loaders, loader.features)
        else:
            ingester = stock_ingester(flags, sources, reason)
            provider, multiplexer = ingester.data_provider, ingester.deprecated_multiplexer
            start_stock_loader(ingester, reason, self._warnings, report)
        # Plugins ask for this many points, and would take 0 to mean none.
        flags.samples_per_plugin = {
            k: n or sys.maxsize for k, n in flags.samples_per_plugin.items()
        }
        app = application.TensorBoardWSGIApp(
            flags, loaders, provider, self._assets.index_only, multiplexer
        )
        if loader is not None:
            loader.start()
        return self._assets.around(refreshing(app, loader))


def parse_flags(tensorboard: program.TensorBoard, args: list[str]) -> argparse.Namespace:
    complaint = io.StringIO()
    try:
        with contextlib.redirect_stderr(complaint):
            tensorboard.configure(["tensorboard", "--logdir=.", *args])
    except (SystemExit, base_plugin.FlagsError) as error:
        last_line = (complaint.getvalue().strip() or str(error)).splitlines()[-1]
        cause = last_line.partition("error: ")[2] or last_line
        raise LaunchError(
            f"TensorBoard refused its flags: {cause.rstrip('.')}. See `tensorboard --help`."
        ) from error
    flags: argparse.Namespace = tensorboard.flags
    if any(count < 0 for count in flags.samples_per_plugin.values()):
        raise LaunchError("--samples_per_plugin takes counts of 0 (keep all) or more.")
    return flags


def refreshing(app: App, loader: RunLoader | None) -> App:
    """Let requests for data drive the reading, and add a route that does only that."""

    def serve(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        if loader is not None and ("/data/" in path or path == "/_hpc/refresh"):
            loader.freshen()
        if path != "/_hpc/refresh":
            return app(environ, start_response)
        start_response("200 OK", [("Content-Type", "application/json")])
        return [encode(loader.status() if loader else Status())]

    return serve
