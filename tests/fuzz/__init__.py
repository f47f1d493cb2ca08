"""Fuzzers for all that parses bytes from disk: `make fuzz`. They are not in CI."""

import sys
import tempfile
from pathlib import Path

import atheris

FOLDER = Path(tempfile.mkdtemp(prefix="tb-fuzz-"))


def mutated(source, original, most_edits=2, longest=2):
    data = bytearray(original)
    for _ in range(source.ConsumeIntInRange(0, most_edits)):
        at = source.ConsumeIntInRange(0, len(data))
        removed = source.ConsumeIntInRange(0, longest)
        data[at : at + removed] = source.ConsumeBytes(source.ConsumeIntInRange(0, longest))
    return bytes(data)


def fuzz(check):
    atheris.Setup(sys.argv, lambda data: check(atheris.FuzzedDataProvider(data)))
    atheris.Fuzz()
