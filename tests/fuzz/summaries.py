"""A damaged saved summary is never used, and one with a right checksum at least raises nothing."""

import zlib

import atheris
import numpy as np

with atheris.instrument_imports(include=["jupyter_tb_hpc"]):
    from jupyter_tb_hpc.portable.events.index import MAGIC, WORD, SummaryIndex
    from jupyter_tb_hpc.portable.events.series import Limits
    from jupyter_tb_hpc.portable.events.summary import EventFile

from ..support.events import image, many_scalars, record
from ..support.reference import kept, read_in_parts
from . import FOLDER, fuzz, mutated

DATA = many_scalars(np.arange(9), {"loss": np.arange(9)}) + record(image("i", 1, bytes(9000)))
WHOLE = read_in_parts(FOLDER / "events", [DATA], 2**20)
INDEX = SummaryIndex(str(FOLDER / "index"), 2**20)
INDEX.save(WHOLE.summary, WHOLE.stat)
(ENTRY,) = (FOLDER / "index").iterdir()
SAVED = ENTRY.read_bytes()


def restored(entry):
    ENTRY.write_bytes(entry)
    file = EventFile(WHOLE.summary.path, Limits())
    INDEX.restore(file)
    return file


def check(source):
    entry = mutated(source, SAVED, most_edits=3, longest=4)
    file = restored(entry)
    assert file.is_new or kept(file) == kept(WHOLE)
    body = entry[len(MAGIC) + WORD.size :]
    restored(MAGIC + WORD.pack(zlib.crc32(body)) + body)


fuzz(check)
