"""Every logged scalar, with no server: for `read_scalars`, and the commands that read logs."""

import contextlib
import importlib
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .errors import RefusedError, UnavailableError
from .logdirs.resolve import RootPolicy, check_text, resolve
from .portable.events.export import Batch, Selection, fits
from .portable.events.logset import LABEL, LogSet, Reading
from .portable.events.summary import FileChangedError
from .portable.logtree.sources import LogSources, is_url, split_pattern
from .portable.wire import Progress, Steps

if TYPE_CHECKING:
    import pandas

PathText = str | os.PathLike[str]
Patterns = str | Iterable[str] | None


class Scalars(NamedTuple):
    """The chosen series of some logs."""

    selection: Selection
    notes: list[str]  # what is left out, or is not where one might look for it

    def batches(self) -> Iterator[Batch]:
        try:
            yield from self.selection.batches()
        except (OSError, FileChangedError) as error:
            raise UnavailableError(
                f"The logs changed or failed while they were read ({error}). Try again."
            ) from error


def resolved(text: str) -> str:
    check_text(text)
    path = resolve(text, os.getcwd(), os.environ, RootPolicy(os.getcwd(), []))
    if is_url(path):
        raise RefusedError(f"{path} is a URL. Copy the logs to a local directory first.")
    if not os.path.exists(split_pattern(path)[0]):
        raise RefusedError(f"{path} does not exist. Check the path.")
    return path


def listed(patterns: Patterns) -> list[str]:
    return [patterns] if isinstance(patterns, str) else list(patterns or [])


def paths_in(logdirs: PathText | Iterable[PathText]) -> Iterable[PathText]:
    return [logdirs] if isinstance(logdirs, str | os.PathLike) else logdirs


def import_pandas(needed_by: str) -> Any:
    try:
        return importlib.import_module("pandas")
    except ImportError as error:
        raise ImportError(f"{needed_by} needs pandas. Run `pip install pandas`.") from error


@contextlib.contextmanager
def as_builtin_errors() -> Iterator[None]:
    """Our public functions raise only what any program knows."""
    try:
        yield
    except UnavailableError as error:
        raise OSError(str(error)) from None
    except RefusedError as error:
        raise ValueError(str(error)) from None


def load_logs(
    logdirs: Iterable[PathText], on_progress: Callable[[Progress], None], reading: Reading
) -> LogSet:
    """Read the logs once, to their ends. Refuses if any part could not be read."""
    paths = list(dict.fromkeys(resolved(os.fspath(text)) for text in logdirs))
    if not paths:
        raise RefusedError("No log directory was given. Name at least one.")
    logs = LogSet(LogSources(paths, [], []), reading)
    logs.refresh(lambda: on_progress(logs.progress))
    for path, error in logs.passing_failures().items():
        raise UnavailableError(f"Cannot read {path}: {error.strerror}. Try again in a while.")
    return logs


def load_scalars(
    logdirs: Iterable[PathText],
    runs: Patterns,
    tags: Patterns,
    superseded: bool,
    on_progress: Callable[[Progress], None] = lambda _: None,
) -> Scalars:
    """Read the logs and choose among their series, with a note on whatever is left out."""
    logs = load_logs(logdirs, on_progress, Reading())
    names = listed(runs)
    patterns = listed(tags)
    selection = Selection.of(logs.runs(superseded), names, patterns, Steps())
    notes = [*logs.warnings, *unmatched(logs, names, patterns, superseded)]
    beside = [n for n in logs.runs() if not fits(n, names) and fits(LABEL.sub("", n), names)]
    if beside:
        notes.append(
            f"Other attempts or writers in the same folders are left out, such as {beside[0]!r}. "
            "To have them too, end the run's name with *."
        )
    folders = logs.assemblies()
    if not superseded and (count := sum(folder.superseded for folder in folders)):
        notes.append(
            f"Resumed jobs replaced {count:,} points of these logs, which are left out. To have "
            "them too, ask for `superseded`."
        )
    return Scalars(selection, notes)


def unmatched(logs: LogSet, names: list[str], tags: list[str], superseded: bool) -> Iterator[str]:
    """Yield a note for each name that matches nothing, lest a typo pass for a lack of points."""
    runs = logs.runs(superseded)
    chosen = [run for name, run in runs.items() if fits(name, names)]
    known_tags = {key.tag for run in chosen for key, c in run.curves.items() if c.info.is_scalar}
    for kind, patterns, known in (("run", names, set(runs)), ("tag", tags, known_tags)):
        for pattern in patterns:
            if known and not any(fits(name, [pattern]) for name in known):
                some = ", ".join(map(repr, sorted(known)[:5]))
                yield f"No {kind} matches {pattern!r}. There are {len(known)}, such as {some}."
    if not runs and not logs.warnings:
        yield f"{logs.why_empty()} Check the path."
    elif chosen and not known_tags:
        yield "These runs hold no scalars. Check the path."


def columns_of(scalars: Scalars) -> dict[str, Any]:
    """Read all points into the columns of a DataFrame, with runs and tags as categories."""
    import pandas

    total = scalars.selection.total
    series = scalars.selection.series
    run_names = list(series)
    tag_names = sorted({key.tag for _, keys in series.values() for key in keys})
    run_codes = {name: code for code, name in enumerate(run_names)}
    tag_codes = {name: code for code, name in enumerate(tag_names)}
    run = np.empty(total, np.int32)
    tag = np.empty(total, np.int32)
    step = np.empty(total, np.int64)
    wall_time = np.empty(total)
    value = np.empty(total)
    start = 0
    batch_tags = None
    for batch in scalars.batches():
        if batch.tags is not batch_tags:  # batches in a row often share their list of tags
            batch_tags = batch.tags
            codes = np.array([tag_codes.get(name, -1) for name in batch_tags])
        rows = slice(start, start + len(batch.step))
        run[rows] = run_codes[batch.run]
        tag[rows] = codes[batch.tag]
        step[rows] = batch.step
        wall_time[rows] = batch.wall_time
        value[rows] = batch.value
        start = rows.stop
    return {
        "run": pandas.Categorical.from_codes(run, pandas.Index(run_names)),
        "tag": pandas.Categorical.from_codes(tag, pandas.Index(tag_names)),
        "step": step,
        "wall_time": wall_time,
        "value": value,
    }


def read_scalars(
    logdirs: PathText | Iterable[PathText],
    *,
    runs: Patterns = None,
    tags: Patterns = None,
    superseded: bool = False,
) -> "pandas.DataFrame":
    """Every scalar point below `logdirs`, in the columns run, tag, step, wall_time and value.

    `logdirs` are paths or globs, as the panel takes them, and runs are named as on a board.
    `runs` and `tags` are globs that choose among them. With `superseded`, the points that resumed
    jobs replaced come too, as runs of their own. Whatever is left out gets a warning.

    Raises `ValueError` for a path that cannot be read, and `OSError` if the logs fail meanwhile.
    """
    library = import_pandas("read_scalars")
    with as_builtin_errors():
        scalars = load_scalars(paths_in(logdirs), runs, tags, superseded)
        columns = columns_of(scalars)
    for note in scalars.notes:
        warnings.warn(note, stacklevel=2)
    frame: pandas.DataFrame = library.DataFrame(columns, copy=False)
    return frame
