"""What the user asks of Runs. labextension/src/runs/choices.ts has the form in which it comes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

from ..wire import Steps
from .model import ALL_STEPS, By, Goal


@dataclass(frozen=True)
class Arrangement:
    """What is on screen. New data is fitted into it, so that nothing moves under the user."""

    rows: tuple[str, ...]
    keys: tuple[str, ...]
    is_grouped: bool


@dataclass(frozen=True)
class Question:
    tags: tuple[str, ...] = ()  # The first is charted and ranked by, and the others are columns.
    goals: Mapping[str, Goal] = field(default_factory=dict)
    by: By | None = None
    steps: Steps = ALL_STEPS
    filter: str = ""
    hidden: frozenset[str] = frozenset()  # the ids of trainings
    groups_seeds: bool = True
    group_by: tuple[str, ...] = ()
    columns: Mapping[str, bool] = field(default_factory=dict)  # keys that were added or dropped
    sort_by: str = ""
    is_reversed: bool = False
    ticks_all: bool = True
    exceptions: frozenset[str] = frozenset()  # the names of runs whose tick is the other way
    opened: frozenset[str] = frozenset()  # the names of runs whose settings are open
    revealed: str | None = None  # the name of a run that must be among the rows
    row_limit: int | None = None
    x_axis: str = ""  # nothing for the step, "time", or "tag:" and a tag
    smoothing: float = 0  # as a share of the x-axis
    kept: Arrangement | None = None

    @classmethod
    def from_json(cls, asked: Mapping[str, Any], hidden: list[str]) -> Question:
        """A link may have been edited, so a choice that we do not know counts as not made."""

        def texts(name: str, among: Mapping[str, Any] = asked) -> tuple[str, ...]:
            return tuple(dict.fromkeys(map(str, among.get(name, ()))))

        def step(name: str, default: int) -> int:
            return default if asked.get(name) is None else int(asked[name])

        steps = Steps(step("from", ALL_STEPS.start), step("to", ALL_STEPS.stop))
        kept = asked.get("kept")
        return cls(
            tags=texts("tags"),
            goals={tag: v for tag, v in asked.get("best", {}).items() if v in get_args(Goal)},
            by=asked["by"] if asked.get("by") in get_args(By) else None,
            steps=steps.intersection(ALL_STEPS),
            filter=asked.get("filter", ""),
            hidden=frozenset(hidden),
            groups_seeds=asked.get("groupsSeeds", True),
            group_by=texts("groupBy"),
            columns=asked.get("columns", {}),
            sort_by=asked.get("sortBy", ""),
            is_reversed=asked.get("isReversed", False),
            ticks_all=asked.get("ticksAll", True),
            exceptions=frozenset(texts("exceptions")),
            opened=frozenset(texts("opened")),
            revealed=asked.get("revealed"),
            row_limit=asked.get("rowLimit"),
            x_axis=asked.get("xAxis", ""),
            smoothing=min(max(asked.get("smoothing", 0), 0), 1),
            kept=kept and Arrangement(texts("rows", kept), texts("keys", kept), kept["isGrouped"]),
        )
