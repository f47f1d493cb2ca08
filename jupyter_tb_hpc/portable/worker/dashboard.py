"""The Runs dashboard, as a plugin of TensorBoard. Jupyter serves its script."""

from __future__ import annotations

import json
import time
from typing import Any, Callable

from tensorboard.backend import http_util
from tensorboard.plugins import base_plugin
from werkzeug.wrappers import Request, Response

from ..events.export import fits
from ..events.summary import FileChangedError
from ..overview.bands import band_of, columns_each
from ..overview.snapshot import snapshot_of
from ..overview.status import non_finite_reason, verdicts_on
from ..overview.table import row_of, table_of
from ..overview.trainings import Training, TrainingSet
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
        self._loader, self._set = loader, TrainingSet()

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

    def _trainings(self) -> dict[str, Training]:
        return self._set.of(self._loader.logs.runs())

    def runs(self, request: Request) -> object:
        """The public route. It waits for all logs, so that no figure passes for final too soon."""
        load_all(self._loader)
        trainings, tags = self._trainings(), request.args.getlist("tags")
        verdicts = verdicts_on(trainings, time.time())
        rows = [
            row_of(n, t, verdicts[n], lambda tag: fits(tag, tags)) for n, t in trainings.items()
        ]
        return {"runs": rows}

    def table(self, request: Request) -> object:
        self._loader.freshen()
        is_loading = not self._loader.has_loaded
        table = table_of(self._trainings(), json.loads(request.data)["tags"], time.time())
        return {**table, "is_loading": is_loading}

    def bands(self, request: Request) -> object:
        asked, trainings = json.loads(request.data), self._trainings()
        ends = {end: asked[end] for end in ("start", "stop") if asked.get(end) is not None}
        steps, tag = Steps(**ends).intersection(Steps()), asked["tag"]
        found = {n: trainings[n].curves.get(tag) for n in asked["runs"] if n in trainings}
        columns = columns_each(len(found), COLUMNS_IN_A_CHART, FEWEST_COLUMNS)
        return {name: band_of(curve, steps, columns) for name, curve in found.items() if curve}

    def non_finite(self, request: Request) -> object:
        """By folder and start, since a new attempt takes over the name of the one before."""
        broken = ((name, t) for name, t in self._trainings().items() if t.non_finite)
        return {f"{t.folder} {t.start_time}": [name, non_finite_reason(t)] for name, t in broken}

    def snapshot(self, request: Request) -> object:
        load_all(self._loader)
        asked, warnings = json.loads(request.data), len(self._loader.logs.warnings)
        trainings = self._trainings()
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
