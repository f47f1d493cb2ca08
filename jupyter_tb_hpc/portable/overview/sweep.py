"""What some trainings vary, and how they are named and grouped. It holds while curves grow."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property

from ..logtree.names import in_natural_order
from ..logtree.sources import printable
from .columns import differing_hparams
from .labels import searchable, without_shared_parts
from .model import Fates, Setting, Trainings
from .settings import as_text, is_seed, name_patterns, settings_of


class Sweep:
    """It works out each thing once, so that sorting and filtering thousands of runs stay quick."""

    def __init__(self, trainings: Trainings, fates: Fates) -> None:
        self._trainings = trainings
        self._fates = fates
        self._settings: dict[tuple[str, ...], list[Setting]] = {}

    @cached_property
    def names(self) -> list[str]:
        """In the order in which a person would sort them."""
        return sorted(self._trainings, key=in_natural_order)

    @cached_property
    def columns(self) -> list[str]:
        """The hyperparameters that differ."""
        return differing_hparams(self._trainings)

    @cached_property
    def keys(self) -> set[str]:
        """All hyperparameters."""
        return {key for training in self._trainings.values() for key in training.hparams}

    @cached_property
    def setting_keys(self) -> list[str]:
        """Those that make a setting, unless the user chooses others."""
        return [key for key in self.columns if not is_seed(key, self._trainings)]

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each name as it is shown. The run at the board's top is called after its folder."""
        labels = without_shared_parts(self.names)
        for name, training in self._trainings.items():
            if name == "." or name.startswith(". ("):
                label = printable(os.path.basename(training.directory)) + name[1:]
                labels[name] = name if label in labels.values() else label
        return labels

    @cached_property
    def label_patterns(self) -> dict[str, str]:
        """By label, with `*` for what only tells seeds apart."""
        return name_patterns({self.labels[name]: t for name, t in self._trainings.items()})

    @cached_property
    def searched_texts(self) -> dict[str, str]:
        """By name, what a plain word of a filter is looked for in."""
        texts = {}
        for name, training in self._trainings.items():
            values = [training.hparams[key] for key in self.columns if key in training.hparams]
            texts[name] = searchable("\n".join([self.labels[name], *map(as_text, values)]))
        return texts

    def settings(self, group_by: Sequence[str]) -> list[Setting]:
        """In the order of their names."""
        keys = tuple(group_by)
        if keys not in self._settings:
            settings = settings_of(
                self._trainings, self._fates, keys or self.setting_keys, bool(keys)
            )
            self._settings[keys] = sorted(settings, key=lambda each: in_natural_order(each.name))
        return self._settings[keys]


class Sweeps:
    """Gives the last sweep again for as long as it holds."""

    def __init__(self) -> None:
        self._last: tuple[object, Sweep] | None = None

    def of(self, trainings: Trainings, fates: Fates) -> Sweep:
        facts = [
            (name, training.id, training.configuration, fates[name].is_sound)
            for name, training in trainings.items()
        ]
        last = self._last
        if last is None or last[0] != facts:
            last = self._last = facts, Sweep(trainings, fates)
        return last[1]
