"""The worker's routes for Runs: the public one, and those of the page, which Jupyter serves."""

from __future__ import annotations

import json
import time
from typing import Any, Callable, get_args

from tensorboard.backend import http_util
from werkzeug.wrappers import Request, Response

from ..events.summary import FileChangedError
from ..overview.comparison import Comparison
from ..overview.document import document_of, sources_of
from ..overview.fates.divergence import non_finite
from ..overview.judging import Evidence, Judgement
from ..overview.model import By, Goal
from ..overview.papers import FORMS
from ..overview.question import Question
from ..overview.snapshot import Snapshot
from ..overview.tags import results_among
from ..overview.view import view_of
from ..wire import RUNS_ROUTES
from .downloads import RefusalError, load_all, unreadable
from .loader import RunLoader

CONFIG_AGE = 30.0  # seconds for which an open page does not look at config files again


class RunsRoutes:
    """The page asks by POST, since the names of many runs are too long for an address."""

    def __init__(self, loader: RunLoader) -> None:
        self._loader = loader
        self._evidence = Evidence(loader.logs)
        answers = self.document, self.view, self.details, self.table, self.snapshot, self.non_finite
        self._answers: dict[str, Callable[[Request], object]] = {
            RUNS_ROUTES + answer.__name__: answer for answer in answers
        }

    def respond(self, request: Request, route: str) -> Response:
        try:
            if route not in self._answers:
                raise RefusalError(404, "Runs has no such route. Reload the page.")
            content = self._answers[route](request)
        except RefusalError as refusal:
            return refusal.response
        except (OSError, FileChangedError) as error:
            return unreadable(error)
        response: Response = http_util.Respond(request, json.dumps(content), "application/json")
        return response

    def document(self, request: Request) -> object:
        """The public route. It waits for all logs, so that no figure passes for final too soon."""
        load_all(self._loader)
        rank = request.args.get("rank") or None
        judgement = self._evidence.judged(time.time(), rank)
        if rank is not None and rank not in judgement.tags:
            raise RefusalError(400, f"No run has the scalar {rank[:200]!r}. Rank by another tag.")
        group_by = list(filter(None, request.args.getlist("group_by")))
        for key in group_by:
            if key not in judgement.sweep.keys:
                raise RefusalError(400, f"No run has {key[:200]!r}. Group by a key of `hparams`.")
        goal = choice_in(request, "goal", get_args(Goal))
        criterion = judgement.criterion(rank, goal, choice_in(request, "by", get_args(By)))
        return document_of(judgement, criterion, request.args.getlist("tags"), group_by)

    def _judged(self, question: Question) -> Judgement:
        return self._evidence.judged(time.time(), next(iter(question.tags), None), CONFIG_AGE)

    def view(self, request: Request) -> object:
        asked, question = question_in(request)
        # Later, the page's polling keeps the logs fresh, and a click need not wait for that.
        if asked.get("isFirst"):
            self._loader.freshen()
        is_loading = not self._loader.has_loaded
        view = view_of(Comparison(self._judged(question), question), time.time())
        return {**view, "is_loading": is_loading}

    def details(self, request: Request) -> object:
        """Why one training has its fate, and its whole configuration."""
        asked, question = question_in(request)
        judgement = self._judged(question)
        name = str(asked.get("run"))
        if name not in judgement.trainings:
            raise RefusalError(404, "This run is gone from the logs.")
        return {
            "sentences": [judgement.fates[name].reason, *judgement.notes_on(name)],
            "sources": sources_of(judgement.trainings[name]),
        }

    def table(self, request: Request) -> object:
        asked, question = question_in(request)
        load_all(self._loader)
        comparison = with_rows(Comparison(self._judged(question), question))
        return FORMS[asked["form"]](comparison)

    def snapshot(self, request: Request) -> object:
        asked, question = question_in(request)
        load_all(self._loader)
        snapshot = Snapshot(self._judged(question), question, [question.tags], asked["keepsNames"])
        with_rows(snapshot.comparisons[0])
        data = snapshot.as_json(time.time(), len(self._loader.logs.warnings), asked.get("look"))
        return {"data": data, "preview": snapshot.preview()}

    def non_finite(self, request: Request) -> object:
        """By id, since a new attempt takes over the name of the one before."""
        alarms = {}
        for name, training in self._evidence.logged.current().items():
            ranked_tags = results_among(training.measured)[:1] if training.non_finite else []
            if fate := non_finite(training, ranked_tags):
                alarms[training.id] = [name, fate.reason]
        return alarms


def question_in(request: Request) -> tuple[dict[str, Any], Question]:
    """Jupyter puts the ids of the board's hidden runs on a line before what the page sends."""
    hidden, _, body = request.data.partition(b"\n")
    try:
        asked = json.loads(body)
        return asked, Question.from_json(asked, json.loads(hidden))
    except (ValueError, TypeError, LookupError, AttributeError):
        raise RefusalError(400, "This is no question of the Runs page. Reload it.") from None


def with_rows(comparison: Comparison) -> Comparison:
    if not comparison.rows:
        raise RefusalError(404, "No runs are shown, so there is nothing to save. Show some first.")
    return comparison


def choice_in(request: Request, name: str, choices: tuple[str, ...]) -> Any:
    choice = request.args.get(name) or None
    if choice is not None and choice not in choices:
        raise RefusalError(400, f"{name} is {choice[:40]!r}. Give {' or '.join(choices)}.")
    return choice
