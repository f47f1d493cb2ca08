"""Hyperparameters that were logged as text: JSON, a Markdown table, or one text an argument."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from typing import Any

from ...events.runs import Piece, Run
from ...events.summary import FileSummary
from ...logtree.libraries import ANY_SCRIPT, LIBRARIES, Library
from ...logtree.sources import printable
from ..model import Source
from .logged import values_at
from .values import MOST_KEYS, BadConfigError, flattened, typed

TEXTS = {
    text.tag: (library, text) for library in (*LIBRARIES, ANY_SCRIPT) for text in library.texts
}
TABLE_ROW = re.compile(r"^ *\|([^|\n]+)\|(.*)\| *\r?$", re.MULTILINE)
TABLE_RULE = re.compile(r"[-: ]+")
ARGUMENT = re.compile(r"\w+")


def name_of(tag: str) -> str:
    return tag.removesuffix("/text_summary")


def arguments_library(run: Run) -> Library | None:
    """The library, if the run has one text for each argument."""
    names = {name_of(key.tag) for key in run.curves if key.plugin == "text"}
    return next((library for library in LIBRARIES if names & set(library.argument_texts)), None)


def pieces_of(run: Run) -> list[Piece]:
    """Those that may hold hyperparameters."""
    texts = {name_of(key.tag): curve for key, curve in run.curves.items() if key.plugin == "text"}
    takes_all = bool(texts) and arguments_library(run) is not None
    return [
        piece
        for name, curve in list(texts.items())[:MOST_KEYS]
        for piece in curve.pieces
        if name in TEXTS or (takes_all and piece.total == 1 and ARGUMENT.fullmatch(name))
    ]


def read(run: Run) -> list[Source]:
    """The newest file comes first, since a resumed job runs by what it was given last."""
    offsets: dict[FileSummary, list[int]] = defaultdict(list)
    for piece in pieces_of(run):
        offsets[piece.file].append(int(piece.outline.points.offset[0]))
    sources = []
    for file in (file for file in reversed(run.files) if file in offsets):
        texts = {
            name_of(value.tag): value.tensor.string_val[0].decode("utf-8", "replace")
            for value in values_at(file, offsets[file])
            if value.tensor.string_val
        }
        path = printable(file.path)
        if library := arguments_library(run):
            arguments = {name: typed(text) for name, text in texts.items()}
            sources.append(Source(f"the texts in {path}", flattened(arguments), library))
        else:
            sources += [source_of(name, texts[name], path) for name in texts if name in TEXTS]
    return sources


def source_of(name: str, text: str, path: str) -> Source:
    library, convention = TEXTS[name]
    origin = f"the text {name} in {path}"
    try:
        values = flattened(data_in(text), convention.prefix)
    except BadConfigError as error:
        return Source(origin, {}, note=f"The text {name} in {path} was not read: {error}.")
    # Any script may call a text `args`. Only the library's own has its budget.
    is_librarys = any(budget.key in values for budget in library.budgets[-1:])
    return Source(origin, values, library if is_librarys else None)


def data_in(text: str) -> Any:
    """A text that is neither JSON nor a table is a description, and holds nothing."""
    if text.lstrip().startswith("{"):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise BadConfigError("it is not JSON") from error
    rows = TABLE_ROW.findall(text)
    has_heading = len(rows) > 1 and TABLE_RULE.fullmatch(rows[1][0])
    return {key.strip(): typed(value.strip()) for key, value in rows[2 if has_heading else 0 :]}
