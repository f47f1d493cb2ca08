"""Builds the real TensorBoard web app around one of the two loaders."""

from __future__ import annotations

import argparse
import contextlib
import io
import json
import mimetypes
import os
import sys
import traceback
from collections.abc import Iterable
from typing import Any, Callable

from tensorboard import program
from tensorboard.backend import application
from tensorboard.backend.event_processing import data_ingester
from tensorboard.plugins import base_plugin

from . import plugins
from .assets import Assets
from .errors import LaunchError
from .protocol import Launch
from .reader import values
from .reader.library import Library, Status
from .reader.provider import Provider
from .reader.series import EXACT_POINTS
from .reader.sources import Sources
from .server import App


class Builder:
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
        sources = Sources(launch.logdirs, launch.names, launch.allowed_roots, launch.directory)
        flags.logdir, flags.logdir_spec = sources.plugin_logdir, ""
        reason = why_not_our_reader(launch)
        library, multiplexer, loaders = None, None, tensorboard.plugin_loaders
        if reason is None:
            library = Library(
                sources, dict(flags.samples_per_plugin), flags.reload_interval, report
            )
            library.notes = self._warnings
            provider = Provider(library, ", ".join(launch.logdirs))
            # Plugins ask for this many points, and would take 0 to mean none.
            hints = {"scalars": EXACT_POINTS, **flags.samples_per_plugin}
            flags.samples_per_plugin = {name: n or sys.maxsize for name, n in hints.items()}
            loaders = plugins.made_gentle(loaders, library.features)
        else:
            ingester = stock_ingester(flags, sources, reason)
            provider, multiplexer = ingester.data_provider, ingester.deprecated_multiplexer
            note = f"TensorBoard's own Python loader reads this board, because {reason}."
            report(
                {"loader": "tensorboard", "warnings": [*self._warnings, f"{note} It is slower."]}
            )
        app = application.TensorBoardWSGIApp(
            flags, loaders, provider, self._assets.index_only, multiplexer
        )
        if library is not None:
            library.start()
        return self._assets.around(refreshing(app, library))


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


def why_not_our_reader(launch: Launch) -> str | None:
    if not all(os.path.isabs(path) for path in launch.logdirs):
        return "the logs are at a URL"
    if launch.loader == "tensorboard":
        return "the `loader` option asks for it"
    try:
        values.check_compatibility()
    except Exception:
        traceback.print_exc()
        return "the fast reader does not work with this version of TensorBoard"
    return None


def stock_ingester(flags: argparse.Namespace, sources: Sources, reason: str) -> Any:
    if sources.allowed_roots and any(os.path.isabs(path) for path in sources.patterns):
        raise LaunchError(
            f"This board needs TensorBoard's own loader, because {reason}, but that loader cannot "
            "keep to the site's `allowed_roots`. Choose another environment, or ask your admin."
        )
    found = sources.expand()
    if len(found) == 1 and not found[0][0]:
        flags.logdir = found[0][1]
    elif any("," in name + path or ":" in name for name, path in found):
        raise LaunchError(
            "TensorBoard's own loader cannot compare directories with a comma or colon in their "
            "names. Open them one at a time."
        )
    else:
        flags.logdir, flags.logdir_spec = "", ",".join(f"{name}:{path}" for name, path in found)
    flags.reload_multifile, flags.reload_multifile_inactive_secs = True, -1
    flags.reload_task = "thread"
    ingester = data_ingester.LocalDataIngester(flags)
    flags.samples_per_plugin = {k: n or sys.maxsize for k, n in flags.samples_per_plugin.items()}
    ingester.start()
    return ingester


def refreshing(app: App, library: Library | None) -> App:
    """Let requests for data drive the reading, and add a route that does only that."""

    def serve(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        if library is not None and ("/data/" in path or path == "/_hpc/refresh"):
            library.freshen()
        if path != "/_hpc/refresh":
            return app(environ, start_response)
        start_response("200 OK", [("Content-Type", "application/json")])
        return [json.dumps(library.status() if library else {}).encode()]

    return serve
