"""The routes that give every point: our own, and TensorBoard's CSV and JSON links.

A download has no length beforehand, so it ends with `END_OF_STREAM`. If an error leaves that out,
the proxy breaks the connection off.
"""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Callable

from werkzeug.wrappers import Request, Response

from ..events import export
from ..events.summary import FileChangedError
from ..events.values import SCALAR, Key
from ..wire import END_OF_STREAM, RUNS_ROUTES, STREAM_HEADER, Steps
from .loader import RunLoader
from .views import View

TENSORBOARD_LINKS = ("/data/plugin/scalars/scalars", "/data/plugin/custom_scalars/download_data")
YES = ("true", "1", "yes", "on")
NO = ("false", "0", "no", "off", "")
FORMATS: dict[str, tuple[Callable[[Iterable[export.Batch]], Iterator[bytes]], str]] = {
    "csv": (export.tensorboard_csv_of, "text/csv"),
    "json": (export.tensorboard_json_of, "application/json"),
}


class RefusalError(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.response = Response(
            json.dumps({"message": message}), status, mimetype="application/json"
        )


def respond(loader: RunLoader | None, request: Request, route: str, view: View) -> Response | None:
    """Answer a request for a download. Returns None for any other request."""
    try:
        if loader is None and route.startswith(("/_hpc/scalars", RUNS_ROUTES)):
            raise RefusalError(
                400,
                "This board runs on TensorBoard's own loader, which keeps only some points. Use "
                "`jupyter tb-hpc export` on the logs, or on a local copy of them.",
            )
        if loader and route == "/_hpc/scalars":
            return all_scalars(loader, request, view)
        # One JSON link names no format, and only the click on it tells it from a chart's request.
        is_click = request.headers.get("Sec-Fetch-Mode") == "navigate"
        form = request.args.get("format", "json" if is_click else "")
        if loader and route in TENSORBOARD_LINKS and form in FORMATS:
            return one_series(loader, request, view, form)
    except RefusalError as refusal:
        return refusal.response
    except (OSError, FileChangedError) as error:
        return unreadable(error)
    return None


def unreadable(error: Exception) -> Response:
    return RefusalError(424, f"The logs changed or cannot be read ({error}). Try again.").response


def load_all(loader: RunLoader) -> None:
    """Read all logs or refuse, so that a partial download cannot pass for a whole one."""
    loader.refresh_fully()
    for path, error in loader.logs.passing_failures().items():
        raise RefusalError(424, f"Cannot read {path}: {error.strerror}. Try again in a while.")


def step_in(request: Request, name: str, default: int) -> int:
    """The step that an argument of the request gives, within the range that steps can have."""
    text = request.args.get(name, "").strip()
    try:
        step = int(text) if text else default
    except ValueError:
        raise RefusalError(400, f"{name} is {text[:40]!r}. Give a whole number.") from None
    return min(max(step, Steps().start), Steps().stop)


def is_true(request: Request, name: str) -> bool:
    text = request.args.get(name, "").strip().lower()
    if text not in YES + NO:
        raise RefusalError(400, f"{name} is {text[:40]!r}. Give true or false.")
    return text in YES


def all_scalars(loader: RunLoader, request: Request, view: View) -> Response:
    """The chosen runs, tags and steps as one CSV file."""
    steps = Steps(
        step_in(request, "start", view.steps.start), step_in(request, "stop", view.steps.stop)
    )
    if steps.start > steps.stop:
        raise RefusalError(400, f"Step {steps.start} comes after {steps.stop}. Swap them.")
    is_asked = is_true(request, "superseded")
    load_all(loader)
    runs = loader.logs.runs(view.with_superseded or is_asked)
    names = request.args.getlist("runs")
    tags = request.args.getlist("tags")
    selection = export.Selection.of(runs, names, tags, steps)
    if view.has_range and next(selection.batches(), None) is None:
        raise RefusalError(404, "There are no scalar points in these steps. Choose other steps.")
    response = streamed(selection, export.csv_of, "text/csv")
    response.headers["Content-Disposition"] = 'attachment; filename="scalars.csv"'
    return response


def one_series(loader: RunLoader, request: Request, view: View, form: str) -> Response:
    """One curve, in the form that TensorBoard's own link gives."""
    load_all(loader)
    name = request.args.get("run", "")
    key = Key(request.args.get("tag", ""), "scalars", SCALAR)
    run = loader.logs.runs(view.with_superseded).get(name)
    if run is None or key not in run.curves:
        raise RefusalError(404, f"The run {name!r} has no scalar {key.tag!r}. Reload the board.")
    selection = export.Selection({name: (run, [key])}, view.steps)
    return streamed(selection, *FORMATS[form])


def streamed(
    selection: export.Selection,
    write: Callable[[Iterable[export.Batch]], Iterator[bytes]],
    kind: str,
) -> Response:
    """A response that sends the selection while it is being read."""
    batches = selection.batches()
    first = list(itertools.islice(batches, 1))  # so that an early error can still be a refusal
    body = itertools.chain(write(itertools.chain(first, batches)), [END_OF_STREAM])
    return Response(body, mimetype=kind, headers={STREAM_HEADER: "1", "Cache-Control": "no-store"})
