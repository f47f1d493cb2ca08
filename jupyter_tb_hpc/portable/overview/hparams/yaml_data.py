"""Reads YAML as plain data. PyYAML only parses it, so no object is made and nothing is run."""

from __future__ import annotations

import base64
import contextlib
import itertools
import posixpath
import re
from typing import Any

import numpy as np
import yaml

from .values import DEEPEST, BadConfigError, typed

MOST_NODES = 50_000  # with every alias written out
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # the first needs libyaml
PYTHON_TAG = re.compile(r"tag:yaml\.org,2002:python/(object/apply|object/new|name|module):(.*)")
# Libraries dump these as a matter of course, so they deserve no note.
USUAL_CALLS = re.compile(r"(collections|pathlib|numpy)\..*|builtins\.(slice|set|range)")


class YamlData:
    """The `data` of a YAML text, and the Python `calls` in it that a user should know of."""

    def __init__(self, text: bytes) -> None:
        self.calls: list[str] = []
        self._nodes = itertools.count()
        try:
            check_depth(text)
            root = yaml.compose(text, LOADER)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            where = f" at line {mark.line + 1}" if mark else ""
            raise BadConfigError(f"it is damaged or half written{where}") from error
        self.data = {} if root is None else self._data_of(root, 0)

    def _data_of(self, node: Any, depth: int) -> Any:
        if next(self._nodes) > MOST_NODES or depth > 2 * DEEPEST:
            raise BadConfigError("it is too large, or its aliases make it so")
        python = PYTHON_TAG.fullmatch(node.tag)
        if python and python[1].startswith("object") and not USUAL_CALLS.fullmatch(python[2]):
            self.calls.append(python[2])
        if isinstance(node, yaml.ScalarNode):
            if python:
                return python[2]
            return node.value if node.style else typed(node.value or "null")  # a style is a quote
        if isinstance(node, yaml.MappingNode):
            return self._mapping_of(node, depth)
        items = [self._data_of(item, depth + 1) for item in node.value]
        if python and python[2] == "collections.OrderedDict":
            return mapping_of_pairs(items)
        if python and python[2].startswith("pathlib."):
            return posixpath.join("", *map(str, items))
        if python and python[2].endswith("multiarray.scalar"):
            return numpy_number(items)
        return items

    def _mapping_of(self, node: Any, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                continue
            data = self._data_of(value, depth + 1)
            if key.value != "<<":
                own[key.value] = data
                continue
            for inherited in data if isinstance(data, list) else [data]:
                merged = {**inherited, **merged} if isinstance(inherited, dict) else merged
        return {**merged, **own}


def check_depth(text: bytes) -> None:
    """libyaml's composer would crash the process on a very deep text. Its parser does not."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, LOADER)):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > DEEPEST:
            raise BadConfigError(f"it is nested over {DEEPEST} deep")
        if count > 2 * MOST_NODES:
            raise BadConfigError("it is too large")


def mapping_of_pairs(arguments: list[Any]) -> Any:
    """An OrderedDict is dumped as a call with one argument, a list of pairs."""
    try:
        return {str(key): value for key, value in (arguments[0] if arguments else [])}
    except (TypeError, ValueError):
        return arguments


def numpy_number(arguments: list[Any]) -> Any:
    """One of NumPy's numbers is dumped as its type and its bytes."""
    with contextlib.suppress(TypeError, ValueError, LookupError):
        kind = arguments[0]["args"][0]
        if re.fullmatch("[fiub][1248]", kind):
            return np.frombuffer(base64.b64decode(arguments[1]), f"<{kind}").item()
    return "a NumPy value"
