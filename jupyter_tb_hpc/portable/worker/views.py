"""A view of a board: a range of steps, and whether superseded points show.

It travels in the address, as `experiment/steps=100..200,superseded/`. TensorBoard's page puts that
before all its requests, and its plugins hand it to the provider as the experiment's id.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from ..wire import Steps

# The page adds an experiment of its own after ours.
PREFIX = re.compile(r"(?:/experiment/([^/]*))?(?:/experiment/[^/]*)*(.*)", re.DOTALL)
RANGE = re.compile(r"steps=(-?[0-9]{1,18})?\.\.(-?[0-9]{1,18})?")


class View(NamedTuple):
    steps: Steps
    with_superseded: bool

    @classmethod
    def parse(cls, text: str) -> View:
        """Any other text is an id that TensorBoard made up, and stands for the whole board."""
        words, steps = text.split(","), Steps()
        for match in filter(None, map(RANGE.fullmatch, words)):
            steps = Steps(int(match[1] or steps.start), int(match[2] or steps.stop))
        return cls(steps, "superseded" in words)


def split_path(path: str) -> tuple[str, str]:
    """The view's text, and the route below it."""
    match = PREFIX.fullmatch(path)
    assert match is not None
    return match[1] or "", match[2]
