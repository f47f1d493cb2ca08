"""The Runs dashboard, as a plugin of TensorBoard. Jupyter serves its script."""

from __future__ import annotations

import json
import time
from typing import Any, Callable

from tensorboard.backend import http_util
from tensorboard.plugins import base_plugin
from werkzeug.wrappers import Request, Response

from ..events.summary import FileChangedError
from ..overview.bands import band_of, columns_each
from ..overview.grouping import TrainingSet
from ..overview.snapshot import snapshot_of
from ..overview.status import non_finite_reason
from ..overview.table import document_of, table_of, tags_in
from ..wire import RUNS_PLUGIN, Steps
from .downloads import RefusalError, load_all, unreadable
from .loader import RunLoader
from .server import App

COLUMNS_IN_A_CHART = 40_000
FEWEST_COLUMNS = 60


class RunsLoader(base_plugin.TBLoader):
    def __init__(self, loader: RunLoader) -> None:
        self._loader = loader

    def load(self, context: Any) -> Any:
        return RunsPlugin(self._loader)

    def among(self, loaders: list[Any]) -> list[Any]:
        """Right after Time Series, which is active whenever this is, and so stays the default."""
        names = [getattr(getattr(one, "plugin_class", None), "plugin_name", "") for one in loaders]
        place = names.index("timeseries") + 1 if "timeseries" in names else len(loaders)
        return [*loaders[:place], self, *loaders[place:]]


class RunsPlugin(base_plugin.TBPlugin):
    """Its script asks by POST, since the names of many runs are too long for an address."""

    plugin_name = RUNS_PLUGIN

    def __init__(self, loader: RunLoader) -> None:
        self._loader = loader
        self._trainings = TrainingSet(loader.logs)

    def is_active(self) -> bool:
        return False  # TensorBoard shows it once there is data for `data_plugin_names`

    def data_plugin_names(self) -> tuple[str, ...]:
        return ("scalars",)

    def frontend_metadata(self) -> Any:
        return base_plugin.FrontendMetadata(
            tab_name="Runs", es_module_path="/../../../_hpc/runs.js"
        )

    def get_plugin_apps(self) -> dict[str, App]:
        answers = self.runs, self.table, self.bands, self.non_finite, self.snapshot
        return {f"/{answer.__name__}": route_to(answer) for answer in answers}

    def runs(self, request: Request) -> object:
        """The public route. It waits for all logs, so that no figure passes for final too soon."""
        load_all(self._loader)
        trainings = self._trainings.current()
        rank = request.args.get("rank") or None
        goal: Any = request.args.get("goal") or None
        if goal not in (None, "min", "max"):
            raise RefusalError(400, f"goal is {goal[:40]!r}. Give min or max.")
        if rank is not None and rank not in tags_in(trainings):
            raise RefusalError(400, f"No run has the scalar {rank[:200]!r}. Rank by another tag.")
        return document_of(trainings, time.time(), request.args.getlist("tags"), rank, goal)

    def table(self, request: Request) -> object:
        self._loader.freshen()
        is_loading = not self._loader.has_loaded
        table = table_of(self._trainings.current(), json.loads(request.data)["tags"], time.time())
        return {**table, "is_loading": is_loading}

    def bands(self, request: Request) -> object:
        asked = json.loads(request.data)
        ends = {end: asked[end] for end in ("start", "stop") if asked.get(end) is not None}
        steps = Steps(**ends).intersection(Steps())
        trainings = self._trainings.current()
        curves = {
            name: trainings[name].scalars[asked["tag"]].curve
            for name in asked["runs"]
            if name in trainings and asked["tag"] in trainings[name].scalars
        }
        columns = columns_each(len(curves), COLUMNS_IN_A_CHART, FEWEST_COLUMNS)
        return {name: band_of(curve, steps, columns) for name, curve in curves.items()}

    def non_finite(self, request: Request) -> object:
        """By folder and start, since a new attempt takes over the name of the one before."""
        broken = ((name, t) for name, t in self._trainings.current().items() if t.non_finite)
        return {f"{t.folder} {t.start_time}": [name, non_finite_reason(t)] for name, t in broken}

    def snapshot(self, request: Request) -> object:
        load_all(self._loader)
        asked, warnings = json.loads(request.data), len(self._loader.logs.warnings)
        trainings = self._trainings.current()
        names = list(trainings) if asked["runs"] is None else asked["runs"]
        return snapshot_of(trainings, names, time.time(), warnings, asked["choices"])


def route_to(answer: Callable[[Request], object]) -> App:
    def respond(request: Request) -> Response:
        try:
            content = answer(request)
        except RefusalError as refusal:
            return refusal.response
        except (OSError, FileChangedError) as error:
            return unreadable(error)
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        response: Response = http_util.Respond(request, body, "application/json")
        return response

    return Request.application(respond)
