"""Which trainings are seeds of one setting."""

from __future__ import annotations

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Callable

from ..logtree.tree import unused
from .hparams.names import SHORT_SEED
from .model import Fates, Setting, Training, Trainings

SEED_KEY = re.compile(
    r"(^|[^a-z]|random|rand|rng)(seed(_?(id|num|value|everything))?|random_state)$", re.IGNORECASE
)
SEED_IN_NAME = re.compile(rf"((?<![a-z\d]){SHORT_SEED}|seed[=_:/-]?)\d+(?![a-z\d.])", re.IGNORECASE)
TIMESTAMP = re.compile(r"(?<![\d.])\d{10}(?![\d.])")
# These only count or date runs, which may differ in anything.
SERIAL = re.compile(
    r"(?<![\d.])(\d+([-:_]\d\d){2,}|\d{8}[_-]\d{4,6})(?![\d.])"
    r"|(?<![a-z])(version|run|trial|job|exp|rep)[_-]?\d+(?![a-z\d.])",
    re.IGNORECASE,
)
# PyTorch names a run so, and a job's number has many digits.
PLACE_IN_NAME = re.compile(
    r"[A-Z][a-z]{2}\d\d_(\*|[\d-]+)_[^_/]+|(?<![^\W_]|\.)\d{4,}(?![^\W_]|\.)"
)
WORD = re.compile(r"[^\W_]*[^\W\d_][^\W_]*")
FIRST_SEEDS = (0, 1, 42)
BARE_NUMBER = re.compile(r"(?<![^/_])\d+(?![^/_])")


def settings_of(
    trainings: Trainings, fates: Fates, keys: Sequence[str], are_chosen: bool
) -> list[Setting]:
    """`keys` make a setting. Unless the user chose them, seeds and names may split it further."""
    values = {
        name: {k: t.hparams[k] for k in keys if k in t.hparams} for name, t in trainings.items()
    }
    patterns = name_patterns(trainings)
    settings = []
    labels: set[str] = set()
    for alike in grouped(trainings, lambda name: frozenset(values[name].items())):
        groups = [alike] if are_chosen else seeds_among(alike, trainings, fates, patterns)
        for names in groups:
            pairs = values[names[0]].items()
            label = ", ".join(f"{key}={as_text(value)}" for key, value in pairs if value != "None")
            if len(groups) > 1 or not label:
                label = common_name(names, patterns)
            label = unused(label, labels)
            labels.add(label)
            settings.append(Setting(label, values[names[0]], tuple(names)))
    return settings


def as_text(value: object) -> str:
    """HParams records hold every number as a float, but nobody writes 32.0 for a batch size."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def common_name(names: Sequence[str], patterns: Mapping[str, str]) -> str:
    if len(names) == 1:
        return names[0]
    shared = {patterns[name] for name in names}
    is_telling = len(shared) == 1 and WORD.search(patterns[names[0]])
    return shared.pop() if is_telling else f"{names[0]} and {len(names) - 1} more"


def grouped(names: Iterable[str], key_of: Callable[[str], Hashable]) -> list[list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[key_of(name)].append(name)
    return list(groups.values())


@functools.lru_cache(maxsize=2**14)
def is_named_like_a_seed(key: str) -> bool:
    return SEED_KEY.search(key) is not None


def is_seed(key: str, trainings: Trainings) -> bool:
    return is_named_like_a_seed(key) and any(key in seed_keys(t) for t in trainings.values())


def seed_keys(training: Training) -> list[str]:
    """A switch, such as `use_fixed_seed`, is a setting."""
    keys = sorted(filter(is_named_like_a_seed, training.hparams))
    return [key for key in keys if not isinstance(training.hparams[key], bool)]


def seed_of(training: Training) -> tuple[object, ...]:
    values = (training.hparams[key] for key in seed_keys(training))
    return tuple(value for value in values if value != "None")


def seeds_among(
    names: list[str], trainings: Trainings, fates: Fates, patterns: Mapping[str, str]
) -> list[list[str]]:
    """Split trainings whose hyperparameters are the same but for the seed.

    Two with one seed, or with none, may differ by something that was not logged. Then their names
    must show that they belong together.
    """

    def has_logged_seed(training: Training) -> bool:
        return bool(seed_of(training)) and training.configuration.is_recorded

    def repeats_in(group: list[str]) -> list[str]:
        """The sound runs whose seed an earlier one has. If those are many, all of the group."""
        sound = (name for name in group if fates[name].is_sound and seed_of(trainings[name]))
        by_start = sorted(sound, key=lambda name: trainings[name].start_time)
        by_seed = grouped(by_start, lambda name: seed_of(trainings[name]))
        repeats = [name for same_seed in by_seed for name in same_seed[1:]]
        return group if repeats and 2 * len(repeats) >= len(by_seed) else repeats

    if all(has_logged_seed(trainings[name]) for name in names) and repeats_in(names) != names:
        candidates = apart_by_names(names, patterns)
    else:
        candidates = grouped(names, patterns.__getitem__)
    groups = []
    for group in candidates:
        repeats = repeats_in(group)
        groups += [[name for name in group if name not in repeats], *([name] for name in repeats)]
    return list(filter(None, groups))


def apart_by_names(names: list[str], patterns: Mapping[str, str]) -> list[list[str]]:
    """Split runs whose names say more than their hyperparameters, as ppo_0, ppo_1 and sac_2 do."""
    stems = {name: PLACE_IN_NAME.sub("*", patterns[name]) for name in names}
    if all(SEED_IN_NAME.search(name) for name in names):
        return grouped(names, stems.__getitem__)
    # A word that only one name has may be a random id.
    words = {name: set(WORD.findall(stem)) for name, stem in stems.items()}
    counts = Counter(word for each in words.values() for word in each)
    return grouped(names, lambda name: frozenset(w for w in words[name] if counts[w] > 1))


def without_number(serial: re.Match[str]) -> str:
    return re.sub(r"\d.*", "*", serial[0])


def name_patterns(trainings: Trainings) -> dict[str, str]:
    """Each name, with `*` for what only tells seeds apart."""
    patterns = {}
    for name, training in trainings.items():
        pattern = TIMESTAMP.sub("*", SEED_IN_NAME.sub(r"\1*", name))
        patterns[name] = SERIAL.sub(without_number, pattern) if seed_of(training) else pattern
    # The last bare number counts seeds if it runs on, as in adam/0 and adam/1, and is no value.
    counters = {}
    for name, pattern in patterns.items():
        numbers = list(BARE_NUMBER.finditer(pattern))
        if numbers and not SERIAL.search(pattern):
            last = numbers[-1]
            counters[name] = f"{pattern[: last.start()]}*{pattern[last.end() :]}", int(last[0])
    for names in grouped(counters, lambda name: counters[name][0]):
        counts = [counters[name][1] for name in names]
        has_word = re.search("[a-z]", counters[names[0]][0], re.IGNORECASE)
        are_seeds = all(count in seed_of(trainings[n]) for n, count in zip(names, counts))
        gaps = max(counts) - min(counts) + 1 - len(counts)
        runs_on = min(counts) in FIRST_SEEDS and gaps <= len(counts) // 4
        if are_seeds or (has_word and runs_on):
            patterns.update({name: counters[name][0] for name in names})
    return patterns
