"""A board's runs, behind TensorBoard's `DataProvider` interface.

We list exactly the curves that we would draw in the view. Time Series marks every listed run of a
card as loading, clears the mark only for the runs in the answer, and never asks again for a marked
card.
"""

from __future__ import annotations

import base64
import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Iterator
from typing import Any, Callable, NamedTuple

from google.protobuf.message import DecodeError
from tensorboard import errors
from tensorboard.data import provider
from tensorboard.util import tensor_util

from ..events import values
from ..events.runs import Curve, Drawn, Run
from ..events.scan.records import DamageError, read_payload
from ..events.series import EXACT_POINTS
from ..events.summary import FileChangedError
from ..events.values import Key
from . import hparams
from .loader import RunLoader
from .views import View

ByRunAndTag = dict[str, dict[str, Any]]
# Reading a value raises one of these if its file was replaced or deleted since the last refresh.
UNREADABLE = (
    FileNotFoundError,
    DamageError,
    DecodeError,
    ValueError,
    TypeError,
    KeyError,
    IndexError,
)
CACHED_TENSORS = 4096
LARGEST_CACHED = 4096
# With many runs, more points could not be seen, and would cost CPU and bytes.
POINTS_IN_A_CHART = 40_000
FEWEST_POINTS = 400


def points_for(runs: int, chosen: int | None) -> int:
    """How many points each curve gets in a chart of so many runs, unless the user has `chosen`."""
    shared = max(FEWEST_POINTS, min(EXACT_POINTS, POINTS_IN_A_CHART // max(1, runs)))
    return shared if chosen is None else chosen or sys.maxsize


class NamedCurve(NamedTuple):
    run: str
    key: Key
    curve: Curve


class Place(NamedTuple):
    """Where a large value lies."""

    path: str
    offset: int
    earlier: int  # values of its series in the same record
    wall_time: float
    step: int
    blobs: int


def places(drawn: Drawn) -> Iterator[Place]:
    """Where each of the drawn values lies."""
    points = drawn.points
    last_record = None
    earlier = 0
    columns = drawn.file_index, points.offset, points.wall_time, points.step, points.value
    for file, offset, wall_time, step, blobs in zip(*(column.tolist() for column in columns)):
        earlier = earlier + 1 if last_record == (file, offset) else 0
        last_record = (file, offset)
        yield Place(drawn.files[file].path, offset, earlier, wall_time, step, int(blobs))


def described(curve: Curve) -> dict[str, Any]:
    """The arguments that all of TensorBoard's descriptions of a time series share."""
    step, wall_time, _ = curve.top()
    return {
        "max_step": step,
        "max_wall_time": wall_time,
        "plugin_content": curve.info.content,
        "description": curve.info.description,
        "display_name": curve.info.display_name,
    }


def name_of(path: str) -> str:
    """A name for a file in a blob's key. A path there would let a request choose any file."""
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def by_run_and_tag(curves: list[NamedCurve], convert: Callable[[NamedCurve], Any]) -> ByRunAndTag:
    result: ByRunAndTag = {}
    for entry in curves:
        result.setdefault(entry.run, {})[entry.key.tag] = convert(entry)
    return result


def view_in(query: dict[str, Any]) -> View:
    return View.parse(query.get("experiment_id", ""))


@contextlib.contextmanager
def refusing_changed_logs() -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, FileChangedError) as error:
        raise errors.NotFoundError(f"The logs have changed ({error}). Reload.") from error


class Provider(provider.DataProvider):
    """Answers plugins from the summaries, and from the files for large values and for zooms."""

    def __init__(self, loader: RunLoader, location: str, chosen_points: int | None) -> None:
        self._loader = loader
        self._location = location
        self._chosen_points = chosen_points
        # A dashboard that refreshes asks for the same histograms again and again.
        self._tensors: dict[tuple[Place, Key], Any] = {}

    def __str__(self) -> str:
        return "jupyter-tb-hpc reader"

    def _runs(self, query: dict[str, Any]) -> dict[str, Run]:
        """Requests for data drive the reading. Each waits only for the runs that it names."""
        wanted = query.get("run_tag_filter")
        named_runs = wanted.runs if wanted else None
        self._loader.freshen(named_runs or ())
        return self._loader.logs.runs(view_in(query).with_superseded)

    def experiment_metadata(self, ctx: Any = None, **_: Any) -> Any:
        return provider.ExperimentMetadata(data_location=self._location)

    def list_plugins(self, ctx: Any = None, **query: Any) -> list[str]:
        return list({key.plugin for run in self._runs(query).values() for key in run.curves})

    def list_runs(self, ctx: Any = None, **query: Any) -> list[Any]:
        return [provider.Run(name, name, run.start_time) for name, run in self._runs(query).items()]

    def _select(self, data_class: int, query: dict[str, Any]) -> list[NamedCurve]:
        """The curves that are asked for and have points in the view.

        Both lists and reads use this, so that they agree. An empty curve would break its chart.
        """
        wanted = query.get("run_tag_filter") or provider.RunTagFilter()
        runs = self._runs(query)
        plugin = query["plugin_name"]
        keys = None if wanted.tags is None else [Key(t, plugin, data_class) for t in wanted.tags]
        asked_for = [
            NamedCurve(name, key, runs[name].curves[key])
            for name in (runs if wanted.runs is None else wanted.runs)
            if name in runs
            for key in (runs[name].curves if keys is None else keys)
            if key[1:] == (plugin, data_class) and key in runs[name].curves
        ]
        view = view_in(query)
        with refusing_changed_logs():
            return [entry for entry in asked_for if view.shows(entry.key, entry.curve)]

    def _read(
        self,
        data_class: int,
        query: dict[str, Any],
        convert: Callable[[NamedCurve, Drawn], list[Any]],
    ) -> ByRunAndTag:
        curves = self._select(data_class, query)
        plugin = query["plugin_name"]
        steps = view_in(query).steps_of(plugin)
        limit = query.get("downsample") or sys.maxsize
        if plugin == "scalars":
            limit = min(
                limit, points_for(len({entry.run for entry in curves}), self._chosen_points)
            )
        with refusing_changed_logs():
            return by_run_and_tag(
                curves, lambda entry: convert(entry, entry.curve.drawn(steps, limit))
            )

    def list_scalars(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        curves = self._select(values.SCALAR, query)
        return by_run_and_tag(
            curves, lambda entry: provider.ScalarTimeSeries(**described(entry.curve))
        )

    def read_scalars(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        def convert(_: NamedCurve, drawn: Drawn) -> list[Any]:
            columns = drawn.points.step, drawn.points.wall_time, drawn.points.value
            return list(map(provider.ScalarDatum, *(column.tolist() for column in columns)))

        return self._read(values.SCALAR, query, convert)

    def read_last_scalars(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        curves = self._select(values.SCALAR, query)
        return by_run_and_tag(curves, lambda entry: provider.ScalarDatum(*entry.curve.top()))

    def list_tensors(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        curves = self._select(values.TENSOR, query)
        union = b""
        if any(entry.key == values.EXPERIMENT for entry in curves):
            union = hparams.union_of_experiments(self._loader.logs.runs())

        def describe(entry: NamedCurve) -> Any:
            content = {"plugin_content": union} if entry.key == values.EXPERIMENT else {}
            return provider.TensorTimeSeries(**{**described(entry.curve), **content})

        return by_run_and_tag(curves, describe)

    def read_tensors(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        def convert(entry: NamedCurve, drawn: Drawn) -> list[Any]:
            data = []
            for place in places(drawn):
                with contextlib.suppress(*UNREADABLE):
                    array = self._tensor_at(place, entry)
                    data.append(provider.TensorDatum(place.step, place.wall_time, array))
            return data

        return self._read(values.TENSOR, query, convert)

    def _tensor_at(self, place: Place, entry: NamedCurve) -> Any:
        array = self._tensors.get((place, entry.key))
        if array is None:
            payload = read_payload(place.path, place.offset)
            tensor = values.tensor_in(payload, entry.key.tag, entry.curve.info, place.earlier)
            array = tensor_util.make_ndarray(tensor)
            if len(self._tensors) >= CACHED_TENSORS:
                self._tensors = {}
            if tensor.ByteSize() <= LARGEST_CACHED:
                self._tensors[place, entry.key] = array
        return array

    def list_blob_sequences(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        def describe(entry: NamedCurve) -> Any:
            longest = max(int(piece.outline.points.value.max()) for piece in entry.curve.pieces)
            return provider.BlobSequenceTimeSeries(max_length=longest, **described(entry.curve))

        return by_run_and_tag(self._select(values.BLOBS, query), describe)

    def read_blob_sequences(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        def datum(entry: NamedCurve, place: Place) -> Any:
            # The wall time makes a new key for a new image, since browsers cache by key.
            where = [
                entry.run,
                entry.key,
                name_of(place.path),
                place.offset,
                place.earlier,
                place.wall_time,
            ]
            keys = [json.dumps([*where, index]).encode() for index in range(place.blobs)]
            texts = [base64.urlsafe_b64encode(key).decode().rstrip("=") for key in keys]
            references = tuple(map(provider.BlobReference, texts))
            return provider.BlobSequenceDatum(place.step, place.wall_time, references)

        return self._read(
            values.BLOBS, query, lambda e, drawn: [datum(e, p) for p in places(drawn)]
        )

    def read_blob(self, ctx: Any = None, *, blob_key: str) -> bytes:
        with contextlib.suppress(*UNREADABLE):
            text = base64.urlsafe_b64decode(blob_key + "==")
            run, key, file, offset, earlier, _, index = json.loads(text)
            curve = self._loader.logs.runs(with_superseded=True)[run].curves[Key(*key)]
            path = {name_of(piece.file.path): piece.file.path for piece in curve.pieces}[file]
            tensor = values.tensor_in(read_payload(path, offset), key[0], curve.info, earlier)
            return bytes(tensor.string_val[index])
        raise errors.NotFoundError("This value is no longer in the logs. Refresh the board.")
