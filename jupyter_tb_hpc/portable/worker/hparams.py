"""The HParams dashboard takes its columns from one arbitrary run. This gives it those of all."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from typing import Any

from tensorboard.plugins.hparams import api_pb2, plugin_data_pb2

from ..events.runs import Run
from ..events.values import EXPERIMENT, SESSION

TYPES = {
    "number_value": api_pb2.DATA_TYPE_FLOAT64,
    "string_value": api_pb2.DATA_TYPE_STRING,
    "bool_value": api_pb2.DATA_TYPE_BOOL,
}


def ancestors(name: str) -> list[str]:
    """The names of a run and of all folders above it."""
    parts = name.split("/")
    return [".", *("/".join(parts[:end]) for end in range(1, len(parts) + 1))]


def declared_by_session(name: str, runs: Mapping[str, Run]) -> Any:
    """The columns that TensorBoard would work out for a session, were there no experiment."""
    experiment = api_pb2.Experiment()
    for record in runs[name].hparams_records(SESSION):
        for hparam, value in record.session_start_info.hparams.items():
            kind = TYPES.get(value.WhichOneof("kind"), api_pb2.DATA_TYPE_UNSET)
            experiment.hparam_infos.add(name=hparam, type=kind)
    for below, run in runs.items():
        if below == name or below.startswith(name + "/"):
            group = "" if below == name else posixpath.relpath(below, name)
            for key, curve in run.curves.items():
                if curve.info.is_scalar:
                    experiment.metric_infos.add(name=api_pb2.MetricName(group=group, tag=key.tag))
    return experiment


def widen(known: Any, other: Any) -> None:
    """Widen a column to take in another's values. The dashboard hides runs that do not fit it."""
    if known.type != other.type:
        known.type = api_pb2.DATA_TYPE_UNSET
    domain = known.WhichOneof("domain")
    if domain != other.WhichOneof("domain") or known.type != other.type:
        known.ClearField("domain")
    elif domain == "domain_discrete":
        values = known.domain_discrete.values
        values.extend(value for value in other.domain_discrete.values if value not in values)
    elif domain == "domain_interval":
        ours = known.domain_interval
        theirs = other.domain_interval
        ours.min_value = min(ours.min_value, theirs.min_value)
        ours.max_value = max(ours.max_value, theirs.max_value)


def union_of_experiments(runs: Mapping[str, Run]) -> bytes:
    """The content to give for every run's experiment record."""
    names = sorted(runs)
    declared = [
        record.experiment for name in names for record in runs[name].hparams_records(EXPERIMENT)
    ]
    with_experiment = {name for name in names if EXPERIMENT in runs[name].curves}
    declared += [
        declared_by_session(name, runs)
        for name in names
        if SESSION in runs[name].curves and with_experiment.isdisjoint(ancestors(name))
    ]
    union = plugin_data_pb2.HParamsPluginData(experiment=declared[0] if declared else None)
    experiment = union.experiment
    hparams = {info.name: info for info in experiment.hparam_infos}
    metrics = {(info.name.group, info.name.tag) for info in experiment.metric_infos}
    for other in declared[1:]:
        for info in other.hparam_infos:
            if info.name in hparams:
                widen(hparams[info.name], info)
            else:
                experiment.hparam_infos.append(info)
                hparams[info.name] = experiment.hparam_infos[-1]
        for info in other.metric_infos:
            if (info.name.group, info.name.tag) not in metrics:
                metrics.add((info.name.group, info.name.tag))
                experiment.metric_infos.append(info)
    return bytes(union.SerializeToString())
