"""The worker's routes for Runs: the public one, and those of the page, which Jupyter serves."""

from __future__ import annotations

import json
import time
from typing import Any, Callable

from tensorboard.backend import http_util
from werkzeug.wrappers import Request, Response

from ..events.summary import FileChangedError
from ..jobs import JobHistory
from ..overview.comparison import Comparison
from ..overview.document import BadQuestionError, checked_criterion, document_of, sources_of
from ..overview.fates.divergence import non_finite
from ..overview.judging import Evidence, Judgement
from ..overview.papers import FORMS
from ..overview.question import Question
from ..overview.snapshot import Snapshot
from ..overview.tags import results_among
from ..overview.view import view_of
from ..wire import RUNS_ROUTES, SERVER_HEADER
from .downloads import RefusalError, load_all, unreadable
from .loader import RunLoader

CONFIG_AGE = 30.0  # seconds for which an open page does not look at config files again


class RunsRoutes:
    """The page asks by POST, since the names of many runs are too long for an address."""

    def __init__(self, loader: RunLoader) -> None:
        self._loader = loader
        self._evidence = Evidence(loader.logs)
        answers = self.document, self.view, self.details, self.table, self.snapshot
        self._answers: dict[str, Callable[[Request], object]] = {
            RUNS_ROUTES + answer.__name__: answer
            for answer in (*answers, self.non_finite, self.jobs)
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
        rank, goal, by = (request.args.get(name) or None for name in ("rank", "goal", "by"))
        group_by = list(filter(None, request.args.getlist("group_by")))
        judgement = self._evidence.judged(time.time(), rank)
        try:
            criterion = checked_criterion(judgement, rank, goal, by, group_by)
        except BadQuestionError as error:
            raise RefusalError(400, str(error)) from None
        return document_of(judgement, criterion, request.args.getlist("tags"), group_by)

    def jobs(self, request: Request) -> object:
        """The server says how the user's jobs ran. That names files which we then read."""
        if SERVER_HEADER not in request.headers:
            raise RefusalError(403, "Only Jupyter itself may use this route.")
        self._evidence.history = JobHistory.from_json(request.data)
        return {}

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
        lack = (
            [judgement.history.lack] if judgement.history.lack and judgement.lacks_job(name) else []
        )
        return {
            "sentences": [
                judgement.fates[name].reason,
                *judgement.job_notes(name),
                *judgement.notes_on(name),
                *lack,
            ],
            "output": judgement.output_of(name),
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
