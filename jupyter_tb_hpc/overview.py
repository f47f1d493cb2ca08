"""What Runs concludes, with no server: for `read_runs`, and the `runs` and `snapshot` commands."""

import asyncio
import contextlib
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from .errors import RefusedError
from .logdirs.memory import summary_directory
from .portable.events.index import BackgroundIndex, SummaryIndex
from .portable.events.logset import Reading
from .portable.jobs import JobHistory
from .portable.keeping import on_node
from .portable.overview.document import BadQuestionError, checked_criterion, document_of
from .portable.overview.jobs import OwnJob
from .portable.overview.judging import Evidence, Judgement
from .portable.overview.model import Criterion
from .portable.wire import USUAL_INDEX_SIZE, Progress
from .scalars import PathText, as_builtin_errors, import_pandas, listed, load_logs, paths_in
from .schedulers.history import JobMemory
from .schedulers.slurm import Slurm

if TYPE_CHECKING:
    import pandas

SCHEDULER_PATIENCE = 3.0  # seconds, for its first answer


class Overview(NamedTuple):
    judgement: Judgement
    criterion: Criterion | None
    warnings: list[str]


class JobQuestion:
    """Asks the scheduler in a thread, while the logs are read. A notebook has a loop of its own."""

    def __init__(self, own_job: str | None, needs_answer: bool) -> None:
        def suffices(history: JobHistory) -> bool:
            is_current = own_job is None or any(job.number == own_job for job in history.jobs)
            return is_current and not (needs_answer and history.is_failing)

        self._memory = JobMemory(Slurm(True, os.environ.copy), suffices=suffices)
        self._patience = None if needs_answer else SCHEDULER_PATIENCE
        self._history = JobHistory()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._ask()), daemon=True)
        self._thread.start()

    async def _ask(self) -> None:
        self._history = await self._memory.current(self._patience)
        if not self._history.is_failing:  # It answers, so its accounts are worth the wait.
            self._history = await self._memory.current(None)

    def answer(self) -> JobHistory:
        self._thread.join()
        return self._history


def load_overview(
    logdirs: Iterable[PathText],
    rank: str | None = None,
    goal: str | None = None,
    by: str | None = None,
    group_by: Iterable[str] = (),
    on_progress: Callable[[Progress], None] = lambda _: None,
    needs_jobs: bool = False,
) -> Overview:
    """Read the logs, with the boards' saved summaries, and judge them.

    With `needs_jobs`, it waits for a slow scheduler.
    """
    number = on_node.current_job()
    question = JobQuestion(number, needs_jobs)
    index = BackgroundIndex(SummaryIndex(summary_directory(), USUAL_INDEX_SIZE))
    with contextlib.closing(index):
        logs = load_logs(logdirs, on_progress, Reading(index=index))
        # At the end of a job's script its trainer is gone, though the job still runs.
        evidence = Evidence(logs, OwnJob(number, on_node.has_left) if number else None)
        evidence.history = question.answer()
        judgement = evidence.judged(time.time(), rank)
    if not judgement.trainings:
        raise RefusedError(" ".join([*(logs.warnings or [logs.why_empty()]), "Check the path."]))
    try:
        criterion = checked_criterion(judgement, rank, goal, by, group_by)
    except BadQuestionError as error:
        raise RefusedError(str(error)) from None
    return Overview(judgement, criterion, logs.warnings)


def read_runs(
    logdirs: PathText | Iterable[PathText],
    *,
    rank: str | None = None,
    goal: str | None = None,
    by: str | None = None,
    group_by: str | Iterable[str] | None = None,
) -> "pandas.DataFrame":
    """A row for each training below `logdirs`, as Runs judges it, the best first.

    The columns are name, fate, score, setting, guessed, reason, step and job, and then one for each
    hyperparameter. One that is called like those has `hparams.` before its name.

    `rank` is a tag, `goal` is "min" or "max", `by` is "best", "last" or "final", and `group_by` has
    the keys that make a setting. Each has the page's default. What was used is in `attrs`.

    Raises `ValueError` for a bad path or argument, and `OSError` if the logs fail meanwhile.
    """
    library = import_pandas("read_runs")
    keys = listed(group_by)
    with as_builtin_errors():
        judgement, criterion, notes = load_overview(paths_in(logdirs), rank, goal, by, keys)
        document = document_of(judgement, criterion, None, keys)
    for note in [*notes, *([judgement.history.lack] if judgement.history.is_failing else [])]:
        warnings.warn(str(note), stacklevel=2)
    settings = {name: each["name"] for each in document["settings"] for name in each["runs"]}
    runs = {run["name"]: run for run in document["runs"]}
    rows = []
    for name in dict.fromkeys([*judgement.scores(criterion), *judgement.sweep.names]):
        run = runs[name]
        row = {"name": name, "fate": run["fate"], "score": run["score"], "setting": settings[name]}
        row |= {key: run[key] for key in ("guessed", "reason", "step")}
        row["job"] = run["job"] and run["job"]["id"]
        hparams = judgement.trainings[name].hparams
        rows.append(row | {f"hparams.{k}" if k in row else k: v for k, v in hparams.items()})
    frame: pandas.DataFrame = library.DataFrame(rows).astype({"score": float, "step": "Int64"})
    frame.attrs.update({key: document[key] for key in ("rank", "goal", "by", "best")})
    return frame
