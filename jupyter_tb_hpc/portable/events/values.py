"""What the values in an event mean, as TensorBoard's own compatibility functions tell it."""

from __future__ import annotations

import functools
import struct
import threading
from collections.abc import Iterable
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError
from tensorboard.compat.proto import summary_pb2, types_pb2
from tensorboard.compat.proto.event_pb2 import Event

try:
    from tensorboard import data_compat, dataclass_compat
    from tensorboard.util import tensor_util
except AttributeError as error:  # Up to 2.16 it uses `np.string_`, which NumPy 2 has dropped.
    raise ImportError(
        f"This TensorBoard does not fit this NumPy ({error}). "
        "Run `pip install --upgrade tensorboard`."
    ) from error

SCALAR: int = summary_pb2.DATA_CLASS_SCALAR
TENSOR: int = summary_pb2.DATA_CLASS_TENSOR
BLOBS: int = summary_pb2.DATA_CLASS_BLOB_SEQUENCE
Value = summary_pb2.Summary.Value
UNPARSED = (DecodeError, UnicodeDecodeError)
# TensorBoard's own function cannot read these. Each has the field for a value that is not packed.
OTHER_NUMBERS = {
    types_pb2.DT_BFLOAT16: ("half_val", "<H"),
    types_pb2.DT_UINT32: ("uint32_val", "<I"),
    types_pb2.DT_UINT64: ("uint64_val", "<Q"),
}


class TagInfo(NamedTuple):
    """What a value says of itself. Some writers say it only once, and leave later values bare."""

    plugin: str  # empty for a bare value
    data_class: int
    content: bytes = b""
    display_name: str = ""
    description: str = ""
    metadata: bytes = b""  # as TensorBoard needs it to convert a bare value

    @property
    def is_scalar(self) -> bool:
        return self.data_class == SCALAR


class Key(NamedTuple):
    """Names a series. Values of different kinds under one tag are different series."""

    tag: str
    plugin: str
    data_class: int

    @classmethod
    def of(cls, tag: str, info: TagInfo) -> Key:
        return cls(tag, info.plugin, info.data_class)


EXPERIMENT = Key("_hparams_/experiment", "hparams", TENSOR)
SESSION = Key("_hparams_/session_start_info", "hparams", TENSOR)
SESSION_END = Key("_hparams_/session_end_info", "hparams", TENSOR)


class Labels:
    """Gives each tag and info a number, so that arrays can hold them. Numbers never change."""

    NONE = 0

    def __init__(self) -> None:
        self.all: list[tuple[str, TagInfo]] = [("", TagInfo("", 0))]
        self._numbers: dict[tuple[str, TagInfo], int] = {}
        self._lock = threading.Lock()

    def number_of(self, tag: str, info: TagInfo) -> int:
        with self._lock:
            if (tag, info) not in self._numbers:
                self._numbers[tag, info] = len(self.all)
                self.all.append((tag, info))
            return self._numbers[tag, info]


LABELS = Labels()


def values_of(event: Any) -> Iterable[Any]:
    """The event's summary values, with graphs and run metadata turned into such values."""
    what = event.WhichOneof("what")
    if what in ("graph_def", "tagged_run_metadata"):
        event = dataclass_compat.migrate_event(event, {})[-1]
    values: Iterable[Any] = event.summary.value
    return values


def migrated(value: Any, known: dict[str, Any]) -> Any:
    """A value in TensorBoard's current form. `known` has the metadata of tags seen before."""
    event = Event()
    event.summary.value.append(data_compat.migrate_value(value))
    return dataclass_compat.migrate_event(event, known)[0].summary.value[0]


def info_of(value: Any) -> TagInfo:
    """What a value says of itself. The data class is 0 if no dashboard could show it."""
    field = value.WhichOneof("value")
    if field == "tensor" and not value.metadata.plugin_data.plugin_name:
        tensor = value.tensor
        is_number = tensor.dtype != types_pb2.DT_STRING and has_one_element(tensor)
        return TagInfo("", SCALAR if is_number else TENSOR)
    return _info_of(field, value.metadata.SerializeToString())


@functools.lru_cache(maxsize=4096)
def _info_of(field: str | None, metadata: bytes) -> TagInfo:
    """Asks TensorBoard about an empty value of the same sort, since the data does not matter."""
    value = Value(tag="tag", metadata=summary_pb2.SummaryMetadata.FromString(metadata))
    if field == "simple_value":
        value.simple_value = 0
    elif field in ("histo", "image", "audio", "tensor"):
        getattr(value, field).SetInParent()
    known: dict[str, Any] = {}
    result = migrated(value, known).metadata
    return TagInfo(
        result.plugin_data.plugin_name,
        result.data_class,
        result.plugin_data.content,
        value.metadata.display_name,
        value.metadata.summary_description,
        known["tag"].SerializeToString(),
    )


def number_of(value: Any, info: TagInfo) -> float | None:
    """A scalar's value, or how many blobs a larger value has. None if it is malformed."""
    field = value.WhichOneof("value")
    dimensions = value.tensor.tensor_shape.dim
    if field == "simple_value":
        return float(value.simple_value)
    if not info.is_scalar:
        if field == "image":
            return 3  # width, height, data
        if info.plugin and info.data_class == TENSOR:
            return 1
        return min(int(dimensions[0].size), len(value.tensor.string_val)) if dimensions else 1
    try:
        return number_in(value.tensor) if has_one_element(value.tensor) else None
    except (TypeError, ValueError, KeyError, struct.error):
        return None


def has_one_element(tensor: Any) -> bool:
    return all(dimension.size == 1 for dimension in tensor.tensor_shape.dim)


def number_in(tensor: Any) -> float:
    if tensor.dtype not in OTHER_NUMBERS:
        return float(tensor_util.make_ndarray(tensor).item())
    field, form = OTHER_NUMBERS[tensor.dtype]
    content = tensor.tensor_content
    (number,) = struct.unpack(form, content) if content else getattr(tensor, field)
    if tensor.dtype == types_pb2.DT_BFLOAT16:  # the upper half of a float32
        (number,) = struct.unpack("<f", struct.pack("<I", number << 16))
    return float(number)


def tensor_in(payload: bytes, tag: str, info: TagInfo, earlier: int = 0) -> Any:
    """The `TensorProto` that a record holds for a series, after `earlier` others of it."""
    candidates = [
        value
        for value in values_of(Event.FromString(payload))
        if value.tag == tag and info_of(value).plugin in (info.plugin, "")
    ]
    known = {tag: summary_pb2.SummaryMetadata.FromString(info.metadata)}
    return migrated(candidates[earlier], known).tensor


def check_compatibility() -> None:
    """Raise if this TensorBoard's functions no longer work the way we call them."""
    event = Event()
    info = info_of(event.summary.value.add(tag="probe", simple_value=0.5))
    tensor = tensor_in(event.SerializeToString(), "probe", info)
    if not info.is_scalar or tensor_util.make_ndarray(tensor).item() != 0.5:
        raise RuntimeError("TensorBoard's compatibility functions misread a scalar")
