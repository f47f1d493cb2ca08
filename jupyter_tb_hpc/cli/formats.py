"""The file formats of `export`."""

import importlib.util
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO

import numpy as np

from ..errors import RefusedError
from ..portable.events.export import COLUMNS, Batch, csv_of

Writer = Callable[[Iterable[Batch], BinaryIO], None]
ROW_GROUP = 2**18
# Programs that open these would not find the CSV that we would put in them.
OTHER_ENDINGS = (".gz", ".zip", ".json", ".xlsx", ".xls", ".tsv", ".feather", ".pkl", ".h5")


def writer_for(path: str) -> Writer:
    if path.lower().endswith(OTHER_ENDINGS):
        raise RefusedError(f"{path} would not hold what its name says. End it in .csv or .parquet.")
    if not path.lower().endswith((".parquet", ".pq")):
        return lambda batches, file: file.writelines(csv_of(batches))
    if importlib.util.find_spec("pyarrow") is None:
        raise RefusedError(
            "Parquet needs pyarrow. Run `pip install pyarrow`, or write a .csv file."
        )
    return write_parquet


def write_parquet(batches: Iterable[Batch], file: BinaryIO) -> None:
    import pyarrow
    from pyarrow import parquet

    text = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
    types = [text, text, pyarrow.int64(), pyarrow.float64(), pyarrow.float64()]
    schema = pyarrow.schema(zip(COLUMNS, types, strict=True))
    group: list[Any] = []
    with parquet.ParquetWriter(file, schema, use_dictionary=["run", "tag"]) as writer:
        for batch in batches:
            used, tag = np.unique(batch.tag, return_inverse=True)
            tags = [batch.tags[index] for index in used.tolist()]
            names = [
                pyarrow.DictionaryArray.from_arrays(np.zeros_like(batch.tag), [batch.run]),
                pyarrow.DictionaryArray.from_arrays(tag.astype(np.int32), tags),
            ]
            group.append(pyarrow.record_batch([*names, *batch[3:]], schema=schema))
            if sum(map(len, group)) >= ROW_GROUP:
                writer.write_table(pyarrow.Table.from_batches(group).unify_dictionaries())
                group = []
        if group:
            writer.write_table(pyarrow.Table.from_batches(group).unify_dictionaries())
