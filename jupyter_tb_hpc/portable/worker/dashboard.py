"""The Runs dashboard, as a plugin of TensorBoard. Jupyter serves its script."""

from __future__ import annotations

import json
import time
from typing import Any, Callable, get_args

from tensorboard.backend import http_util
from tensorboard.plugins import base_plugin
from werkzeug.wrappers import Request, Response

from ..events.summary import FileChangedError
from ..overview.bands import band_of, columns_each
from ..overview.fates.divergence import non_finite
from ..overview.judging import Evidence
from ..overview.model import By, Goal, Trainings
from ..overview.ranking import criterion_for
from ..overview.snapshot import snapshot_of
from ..overview.table import document_of, sources_of, table_of, tags_in
from ..overview.tags import results_among
from ..wire import RUNS_PLUGIN, Steps
from .downloads import RefusalError, load_all, unreadable
from .loader import RunLoader
from .server import App

COLUMNS_IN_A_CHART = 40_000
FEWEST_COLUMNS = 60
CONFIG_AGE = 30.0  # seconds for which an open page does not look at config files again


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
        self._evidence = Evidence(loader.logs)

    def is_active(self) -> bool:
        return False  # TensorBoard shows it once there is data for `data_plugin_names`

    def data_plugin_names(self) -> tuple[str, ...]:
        return ("scalars",)

    def frontend_metadata(self) -> Any:
        return base_plugin.FrontendMetadata(
            tab_name="Runs", es_module_path="/../../../_hpc/runs.js"
        )

    def get_plugin_apps(self) -> dict[str, App]:
        answers = self.runs, self.table, self.bands, self.sources, self.non_finite, self.snapshot
        return {f"/{answer.__name__}": route_to(answer) for answer in answers}

    def runs(self, request: Request) -> object:
        """The public route. It waits for all logs, so that no figure passes for final too soon."""
        load_all(self._loader)
        trainings = self._evidence.trainings()
        rank = request.args.get("rank") or None
        if rank is not None and rank not in tags_in(trainings):
            raise RefusalError(400, f"No run has the scalar {rank[:200]!r}. Rank by another tag.")
        group_by = list(filter(None, request.args.getlist("group_by")))
        for key in group_by:
            if not any(key in training.hparams for training in trainings.values()):
                raise RefusalError(400, f"No run has {key[:200]!r}. Group by a key of `hparams`.")
        goal = choice_in(request, "goal", get_args(Goal))
        criterion = criterion_for(trainings, rank, goal, choice_in(request, "by", get_args(By)))
        judgement = self._evidence.judged(trainings, time.time(), criterion)
        return document_of(judgement, request.args.getlist("tags"), group_by)

    def _trainings(self) -> Trainings:
        return self._evidence.trainings(CONFIG_AGE)

    def table(self, request: Request) -> object:
        self._loader.freshen()
        is_loading = not self._loader.has_loaded
        trainings = self._trainings()
        tags = json.loads(request.data)["tags"]
        ranked = (
            criterion_for(trainings, tags[0]) if tags and tags[0] in tags_in(trainings) else None
        )
        table = table_of(self._evidence.judged(trainings, time.time(), ranked), tags)
        return {**table, "is_loading": is_loading}

    def sources(self, request: Request) -> object:
        """One training's whole configuration."""
        training = self._trainings().get(json.loads(request.data)["run"])
        return sources_of(training) if training else []

    def bands(self, request: Request) -> object:
        asked = json.loads(request.data)
        ends = {end: asked[end] for end in ("start", "stop") if asked.get(end) is not None}
        steps = Steps(**ends).intersection(Steps())
        trainings = self._trainings()
        curves = {
            name: trainings[name].scalars[asked["tag"]].curve
            for name in asked["runs"]
            if name in trainings and asked["tag"] in trainings[name].scalars
        }
        columns = columns_each(len(curves), COLUMNS_IN_A_CHART, FEWEST_COLUMNS)
        return {name: band_of(curve, steps, columns) for name, curve in curves.items()}

    def non_finite(self, request: Request) -> object:
        """By folder and start, since a new attempt takes over the name of the one before."""
        alarms = {}
        for name, training in self._evidence.logged.current().items():
            ranked_tags = results_among(training.measured)[:1] if training.non_finite else []
            if fate := non_finite(training, ranked_tags):
                alarms[f"{training.folder} {training.start_time}"] = [name, fate.reason]
        return alarms

    def snapshot(self, request: Request) -> object:
        load_all(self._loader)
        asked = json.loads(request.data)
        trainings = self._evidence.trainings()
        names = list(trainings) if asked["runs"] is None else asked["runs"]
        judgement = self._evidence.judged(trainings, time.time())
        return snapshot_of(judgement, names, len(self._loader.logs.warnings), asked["choices"])


def choice_in(request: Request, name: str, choices: tuple[str, ...]) -> Any:
    choice = request.args.get(name) or None
    if choice is not None and choice not in choices:
        raise RefusalError(400, f"{name} is {choice[:40]!r}. Give {' or '.join(choices)}.")
    return choice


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
