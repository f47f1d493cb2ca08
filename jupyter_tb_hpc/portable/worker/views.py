"""A view of a board: a range of steps, and whether superseded points show.

It travels in the address, as `experiment/steps=100..200,superseded/`. TensorBoard's page puts that
before all its requests, and its plugins hand it to the provider as the experiment's id.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from ..events.runs import Curve, Run
from ..events.values import Key
from ..wire import Steps

# The page adds an experiment of its own after ours.
PREFIX = re.compile(r"(?:/experiment/([^/]*))?(?:/experiment/[^/]*)*(.*)", re.DOTALL)
RANGE = re.compile(r"steps=(-?[0-9]{1,18})?\.\.(-?[0-9]{1,18})?")
# A range applies to these plugins. Others, such as graphs, describe a run at every step.
BY_STEP = ("scalars", "histograms", "images", "audio", "text", "pr_curves")


class View(NamedTuple):
    steps: Steps
    with_superseded: bool

    @classmethod
    def parse(cls, text: str) -> View:
        """Any other text is an id that TensorBoard made up, and stands for the whole board."""
        words = text.split(",")
        steps = Steps()
        for match in filter(None, map(RANGE.fullmatch, words)):
            steps = Steps(int(match[1] or steps.start), int(match[2] or steps.stop))
        return cls(steps, "superseded" in words)

    @property
    def has_range(self) -> bool:
        return self.steps != Steps()

    def steps_of(self, plugin: str) -> Steps:
        """The steps at which this view shows that plugin's values."""
        return self.steps if plugin in BY_STEP else Steps()

    def shows(self, key: Key, curve: Curve) -> bool:
        """Whether the curve has a point in this view. This may read its files."""
        return not self.has_range or curve.has_points(self.steps_of(key.plugin))

    def misses_all_of(self, runs: Mapping[str, Run]) -> bool:
        """Whether the runs have points, but none in this view's range."""
        if not self.has_range:
            return False
        curves = [
            curve
            for run in runs.values()
            for key, curve in run.curves.items()
            if key.plugin in BY_STEP
        ]
        return bool(curves) and not any(curve.has_points(self.steps) for curve in curves)


def split_path(path: str) -> tuple[str, str]:
    """The view's text, and the route below it."""
    match = PREFIX.fullmatch(path)
    assert match is not None
    return match[1] or "", match[2]
