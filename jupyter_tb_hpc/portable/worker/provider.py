"""The loader's runs, behind TensorBoard's `DataProvider` interface."""

from __future__ import annotations

import base64
import functools
import json
import math
import sys
from collections.abc import Iterator
from typing import Any, Callable

import numpy as np
from google.protobuf.message import DecodeError
from tensorboard import errors
from tensorboard.data import provider
from tensorboard.util import tensor_util

from ..events import values
from ..events.records import DamageError, Integers, read_payload
from ..events.run import Run
from ..events.series import BLOB_COUNT, FILE, OFFSET, STEP, VALUE, WALL_TIME, Series
from .loader import RunLoader

ByRunAndTag = dict[str, dict[str, Any]]
# What reading a value raises if its file was replaced or deleted since the last refresh.
UNREADABLE = (OSError, DamageError, DecodeError, ValueError, TypeError, KeyError, IndexError)
CACHED_TENSORS = 4096
LARGEST_CACHED = 4096


def floats(rows: Integers, column: int) -> list[float]:
    numbers: list[float] = rows[:, column].view(np.float64).tolist()
    return numbers


def scalar_data(rows: Integers) -> list[Any]:
    columns = rows[:, STEP].tolist(), floats(rows, WALL_TIME), floats(rows, VALUE)
    return list(map(provider.ScalarDatum, *columns))


def described(series: Series) -> dict[str, Any]:
    last = series.last()[0]
    return {
        "max_step": int(last[STEP]),
        "max_wall_time": float(last.view(np.float64)[WALL_TIME]),
        "plugin_content": series.info.content,
        "description": series.info.description,
        "display_name": series.info.display_name,
    }


class Provider(provider.DataProvider):
    """Answers plugins from what has been read. It starts no refresh."""

    def __init__(self, loader: RunLoader, location: str) -> None:
        self._loader, self._location = loader, location
        # A dashboard that refreshes asks for the same histograms again and again.
        self._tensors: dict[tuple[str, int, str, int], Any] = {}

    def __str__(self) -> str:
        return "jupyter-tb-hpc reader"

    def experiment_metadata(self, ctx: Any = None, **_: Any) -> Any:
        return provider.ExperimentMetadata(data_location=self._location)

    def list_plugins(self, ctx: Any = None, **_: Any) -> list[str]:
        runs = list(self._loader.runs.values())
        return list({s.info.plugin for r in runs for s in list(r.contents.series.values()) if s})

    def list_runs(self, ctx: Any = None, **_: Any) -> list[Any]:
        return [
            provider.Run(name, name, run.contents.start_time)
            for name, run in list(self._loader.runs.items())
            if math.isfinite(run.contents.start_time)
        ]

    def _select(
        self, data_class: int, query: dict[str, Any], take: Callable[[Series], Any]
    ) -> Iterator[tuple[str, Run, str, Series, Any]]:
        """Each series that the query asks for, with what `take` got from it under the lock."""
        wanted = query.get("run_tag_filter") or provider.RunTagFilter()
        runs, plugin = self._loader.runs, query["plugin_name"]
        for name in list(runs) if wanted.runs is None else wanted.runs:
            run = runs.get(name)
            if run is None:
                continue
            contents = run.contents
            with contents.lock:
                tags = contents.series if wanted.tags is None else wanted.tags
                found = [
                    (name, run, tag, series, take(series))
                    for tag in tags
                    if (series := contents.series.get(tag))
                    and series.info.plugin == plugin
                    and series.info.data_class == data_class
                ]
            yield from found

    def _list(
        self, data_class: int, query: dict[str, Any], take: Callable[[Series], Any]
    ) -> ByRunAndTag:
        result: ByRunAndTag = {}
        for name, _, tag, _, taken in self._select(data_class, query, take):
            result.setdefault(name, {})[tag] = taken
        return result

    def _read(
        self,
        data_class: int,
        query: dict[str, Any],
        convert: Callable[[str, Run, str, Series, Integers], list[Any]],
    ) -> ByRunAndTag:
        limit = query.get("downsample") or sys.maxsize
        result: ByRunAndTag = {}
        for found in self._select(
            data_class, query, functools.partial(Series.points, at_most=limit)
        ):
            result.setdefault(found[0], {})[found[2]] = convert(*found)
        return result

    def list_scalars(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        return self._list(values.SCALAR, query, lambda s: provider.ScalarTimeSeries(**described(s)))

    def read_scalars(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        return self._read(values.SCALAR, query, lambda *found: scalar_data(found[-1]))

    def read_last_scalars(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        return self._list(values.SCALAR, query, lambda series: scalar_data(series.last())[0])

    def list_tensors(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        return self._list(values.TENSOR, query, lambda s: provider.TensorTimeSeries(**described(s)))

    def read_tensors(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        return self._read(values.TENSOR, query, self._tensor_data)

    def _tensor_data(self, _: str, run: Run, tag: str, series: Series, rows: Integers) -> list[Any]:
        data = []
        for row, wall_time in zip(rows.tolist(), floats(rows, WALL_TIME)):
            key = (run.paths[row[FILE]], row[OFFSET], tag, hash(run) ^ row[WALL_TIME])
            array = self._tensors.get(key)
            if array is None:
                try:
                    tensor = values.tensor_in(read_payload(*key[:2]), tag, series.info)
                    if tensor is None:
                        continue
                    array = tensor_util.make_ndarray(tensor)
                except UNREADABLE:
                    continue
                if len(self._tensors) >= CACHED_TENSORS:
                    self._tensors = {}
                if tensor.ByteSize() <= LARGEST_CACHED:
                    self._tensors[key] = array
            data.append(provider.TensorDatum(row[STEP], wall_time, array))
        return data

    def list_blob_sequences(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        def describe(series: Series) -> Any:
            longest = int(series.points(sys.maxsize)[:, BLOB_COUNT].max())
            return provider.BlobSequenceTimeSeries(max_length=longest, **described(series))

        return self._list(values.BLOBS, query, describe)

    def read_blob_sequences(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        def convert(name: str, _: Run, tag: str, __: Series, rows: Integers) -> list[Any]:
            def reference(row: list[int], index: int) -> Any:
                # The wall time makes a new key for a new image, since browsers cache by key.
                place = [name, tag, row[FILE], row[OFFSET], index, row[WALL_TIME]]
                key = base64.urlsafe_b64encode(json.dumps(place).encode()).decode().rstrip("=")
                return provider.BlobReference(key)

            return [
                provider.BlobSequenceDatum(
                    row[STEP], wall_time, tuple(reference(row, i) for i in range(row[BLOB_COUNT]))
                )
                for row, wall_time in zip(rows.tolist(), floats(rows, WALL_TIME))
            ]

        return self._read(values.BLOBS, query, convert)

    def read_blob(self, ctx: Any = None, *, blob_key: str) -> bytes:
        try:
            name, tag, file, offset, index, _ = json.loads(
                base64.urlsafe_b64decode(blob_key + "==")
            )
            run = self._loader.runs[name]
            payload = read_payload(run.paths[file], offset)
            tensor = values.tensor_in(payload, tag, run.contents.series[tag].info)
            if tensor is not None:
                return bytes(tensor.string_val[index])
        except UNREADABLE:
            pass
        raise errors.NotFoundError("This value is no longer in the logs. Refresh the board.")
