"""Builds the real TensorBoard web app around one of the two loaders."""

from __future__ import annotations

import argparse
import contextlib
import functools
import io
import mimetypes
import os
import sys
from typing import Callable

from tensorboard.backend import application
from tensorboard.plugins import base_plugin
from tensorboard.program import TensorBoard

from ..events.index import BackgroundIndex, SummaryIndex
from ..events.logset import MAX_CORES, LogSet, Reading
from ..events.series import EXACT_POINTS, Limits
from ..logtree.files import Feature
from ..logtree.sources import LogSources
from ..logtree.tree import LogTree
from ..logtree.waits import WAITS
from ..wire import STUCK_AFTER, Here, Launch, Status
from . import plugins
from .assets import Assets
from .errors import LaunchError
from .loader import RunLoader
from .provider import Provider, points_for
from .routing import Router
from .server import Server
from .stock_loader import StockLoader, why_not_our_reader
from .xprof import LinkedTraces, XprofLoader


class AppBuilder:
    """Does in its constructor all that a spare worker can do before it knows its board."""

    def __init__(self) -> None:
        # The system's table of types is slow to read, and on some machines wrong about scripts.
        mimetypes.knownfiles.clear()
        mimetypes.add_type("text/javascript", ".js")
        mimetypes.add_type("font/woff2", ".woff2")
        self.assets = Assets()
        self._specs, self._warnings = plugins.find()

    def build(
        self, launch: Launch, scratch: Callable[[], str], report: Callable[[Status], None]
    ) -> Server:
        """Build the app for a board, begin to read its logs, and return the server for it."""
        tensorboard = TensorBoard(self._specs, self.assets.index_only)
        flags = parse_flags(tensorboard, launch.args)
        sources = LogSources(launch.logdirs, launch.names, launch.allowed_roots, scratch)
        flags.logdir = sources.plugin_logdir
        flags.logdir_spec = ""
        WAITS.roots = sources.bases
        reason = why_not_our_reader(launch)
        multiplexer = None
        loaders = tensorboard.plugin_loaders
        loader: RunLoader | StockLoader
        folders_with: Callable[[Feature], dict[str, str]]
        if reason is None:
            logs = LogSet(sources, reading_for(launch, flags))
            samples = flags.samples_per_plugin
            points = functools.partial(points_for, chosen=samples.get("scalars"))
            loader = RunLoader(logs, flags.reload_interval, points, report)
            loader.hints = plugins.missing_for(self._specs)
            folders_with = logs.folders_with
            provider = Provider(loader, ", ".join(launch.logdirs), samples.get("scalars"))
            samples.setdefault("scalars", EXACT_POINTS)
            loaders = [plugins.GentleLoader(each, logs) for each in loaders]
        else:
            loader = StockLoader(flags, sources, reason, report)
            provider = loader.ingester.data_provider
            multiplexer = loader.ingester.deprecated_multiplexer
            folders_with = functools.partial(scan_for, sources)
        is_local = all(map(os.path.isabs, launch.logdirs))
        for spec in self._specs:
            if is_local and isinstance(spec, XprofLoader):
                profiles = functools.partial(folders_with, Feature.PROFILE)
                spec.traces = LinkedTraces(profiles, sources.allows, scratch)
        # Plugins ask for this many points, and would take 0 to mean none.
        flags.samples_per_plugin = {
            plugin: count or sys.maxsize for plugin, count in flags.samples_per_plugin.items()
        }
        app = application.TensorBoardWSGIApp(
            flags, loaders, provider, self.assets.index_only, multiplexer
        )
        for warning in self._warnings:
            loader.note(warning, warning)
        loader.start()
        return Server(self.assets.around(Router(app, loader)), loader.note_waits)


def scan_for(sources: LogSources, feature: Feature) -> dict[str, str]:
    """Walk the logs for folders with such files, since TensorBoard's loader does not tell us."""
    tree = LogTree(sources)
    tree.scan()
    return tree.folders_with(feature)


def reading_for(launch: Launch, flags: argparse.Namespace) -> Reading:
    index = SummaryIndex(launch.index_directory, launch.index_size)
    return Reading(
        limits=Limits(tuple(sorted(flags.samples_per_plugin.items()))),
        purge=flags.purge_orphaned_data,
        threads=launch.read_threads,
        cores=MAX_CORES if isinstance(launch.place, Here) else 1,
        patience=STUCK_AFTER,
        index=BackgroundIndex(index) if launch.index_size else None,
    )


def parse_flags(tensorboard: TensorBoard, args: list[str]) -> argparse.Namespace:
    """Have TensorBoard parse its flags, and turn its complaint into a `LaunchError`."""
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
