"""What the values in an event mean, as TensorBoard's own compatibility functions tell it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from tensorboard import data_compat, dataclass_compat
from tensorboard.compat.proto import summary_pb2
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.util import tensor_util

SCALAR: int = summary_pb2.DATA_CLASS_SCALAR
TENSOR: int = summary_pb2.DATA_CLASS_TENSOR
BLOBS: int = summary_pb2.DATA_CLASS_BLOB_SEQUENCE
# Fields from before tensors, each of which belongs to one plugin.
PLUGIN_OF_FIELD = {
    "simple_value": "scalars",
    "histo": "histograms",
    "image": "images",
    "audio": "audio",
}


class TagInfo(NamedTuple):
    """What a tag holds. The tag's first value in a run decides."""

    plugin: str
    data_class: int
    content: bytes
    display_name: str
    description: str
    first_metadata: bytes  # later values may carry none


def values_of(event: Any) -> Iterable[Any]:
    """The event's summary values, with graphs and run metadata turned into such values."""
    what = event.WhichOneof("what")
    if what in ("graph_def", "tagged_run_metadata"):
        event = dataclass_compat.migrate_event(event, {})[-1]
    values: Iterable[Any] = event.summary.value
    return values


def migrated(value: Any, known: dict[str, Any]) -> Any:
    event = Event()
    event.summary.value.append(data_compat.migrate_value(value))
    return dataclass_compat.migrate_event(event, known)[0].summary.value[0]


def info_of(value: Any) -> TagInfo:
    known: dict[str, Any] = {}
    metadata = migrated(value, known).metadata
    return TagInfo(
        metadata.plugin_data.plugin_name,
        metadata.data_class,
        metadata.plugin_data.content,
        value.metadata.display_name,
        value.metadata.summary_description,
        known[value.tag].SerializeToString(),
    )


def fits(value: Any, info: TagInfo) -> bool:
    """False for a value of another sort under a tag that is in use, such as a stray scalar."""
    field = value.WhichOneof("value")
    if field is None:
        return info.plugin == "hparams"
    plugin = PLUGIN_OF_FIELD.get(field) or value.metadata.plugin_data.plugin_name
    return plugin in (info.plugin, "")


def scalar_of(value: Any) -> float | None:
    if value.WhichOneof("value") == "simple_value":
        return float(value.simple_value)
    if any(dimension.size != 1 for dimension in value.tensor.tensor_shape.dim):
        return None
    try:
        return float(tensor_util.make_ndarray(value.tensor).item())
    except (TypeError, ValueError, KeyError):
        return None


def blob_count(value: Any) -> int:
    if value.HasField("image"):
        return 3  # width, height, data
    dimensions = value.tensor.tensor_shape.dim
    return min(int(dimensions[0].size), len(value.tensor.string_val)) if dimensions else 1


def tensor_in(payload: bytes, tag: str, info: TagInfo) -> Any:
    """The `TensorProto` that a record holds for `tag`, or None if it holds none."""
    found = [v for v in values_of(Event.FromString(payload)) if v.tag == tag and fits(v, info)]
    if not found:
        return None
    known = {tag: summary_pb2.SummaryMetadata.FromString(info.first_metadata)}
    return migrated(found[-1], known).tensor


def check_compatibility() -> None:
    """Raise if this TensorBoard's functions no longer work the way we call them."""
    event = Event()
    info = info_of(event.summary.value.add(tag="probe", simple_value=0.5))
    tensor = tensor_in(event.SerializeToString(), "probe", info)
    if info.data_class != SCALAR or tensor_util.make_ndarray(tensor).item() != 0.5:
        raise RuntimeError("TensorBoard's compatibility functions misread a scalar")
