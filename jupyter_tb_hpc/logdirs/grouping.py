"""Groups run directories into experiments, by the conventions of the common libraries."""

import os
import re
import time
from collections import defaultdict
from typing import Any

# Folders that hold runs and say nothing about them.
CONTAINER = re.compile(
    r"(.*[_-])?(logs?|logdirs?|runs|results|outputs?|summaries|tb|tensorboard|experiments)", re.I
)
# Folders that are parts of one run.
PART = re.compile(r"(train(ing)?|val(id(ation)?)?|test|eval(uation)?|dev|metrics)", re.I)
VERSION = re.compile(r"version_\d+")
LIVE_SECONDS = 300  # writers flush every two minutes by default
MAX_MEMBERS = 500


def is_container(name: str) -> bool:
    return bool(CONTAINER.fullmatch(name))


def group(folders: dict[str, tuple[int, float]], roots: set[str]) -> list[dict[str, Any]]:
    """From each folder's run count and last write to experiments, newest first.

    An experiment is never one of `roots` unless that holds event files or is named like logs.
    """

    def is_top(path: str) -> bool:
        return path in roots or path == os.path.dirname(path)

    def training_of(path: str) -> str:
        while not is_top(path):
            parent, name = os.path.split(path)
            if is_top(parent) or not (parent in folders or PART.fullmatch(name)):
                break
            path = parent
        return path

    trainings: dict[str, list[str]] = defaultdict(list)
    for folder in folders:
        trainings[training_of(folder)].append(folder)
    siblings: dict[str, list[str]] = defaultdict(list)
    for training in trainings:
        siblings[os.path.dirname(training)].append(training)

    def experiment_of(training: str) -> str:
        parent, name = os.path.split(training)
        if is_top(training) or is_container(name):
            return training
        if is_container(os.path.basename(parent)) or VERSION.fullmatch(name):
            return parent
        return parent if len(siblings[parent]) > 1 and not is_top(parent) else training

    experiments: dict[str, list[str]] = defaultdict(list)
    for training in trainings:
        experiments[experiment_of(training)].append(training)

    def entry(path: str, members: list[str]) -> dict[str, Any]:
        found = [folders[folder] for member in members for folder in trainings[member]]
        modified = max(modified for _, modified in found)
        runs, live = sum(runs for runs, _ in found), time.time() - modified < LIVE_SECONDS
        return {"path": path, "runs": runs, "modified": modified, "live": live}

    def newest_first(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return sorted(entries, key=lambda entry: (-entry["modified"], entry["path"]))

    return newest_first(
        [
            entry(path, members)
            | {"members": newest_first([entry(m, [m]) for m in members if m != path])[:MAX_MEMBERS]}
            for path, members in experiments.items()
        ]
    )
