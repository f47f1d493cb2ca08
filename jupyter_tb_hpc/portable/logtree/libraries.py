"""What training libraries record without being asked. To support another, add a row.

Runs reads this table for hyperparameters, budgets and ends, and a keeper for the files to copy.
docs/runs.md lists the rows for users, and a test holds the two together.
"""

from __future__ import annotations

import fnmatch
import os
import re
from typing import NamedTuple

LARGEST_FILE = 2**20


class SideFile(NamedTuple):
    """A small file that a library writes near its event files."""

    pattern: str  # its path below a folder; with a wildcard, only below the training's own
    levels: int = 0  # how far above the training's folder that folder may lie
    prefix: str = ""  # for its keys; `{}` stands for the file's name without its ending


class Text(NamedTuple):
    """A logged text that holds a configuration, as JSON or as a Markdown table."""

    tag: str  # without the `/text_summary` that PyTorch adds
    prefix: str = ""


class Budget(NamedTuple):
    """A hyperparameter that says how long a training is meant to be."""

    key: str  # the last part of its dotted key
    unit: str = "step"
    counter: str = ""  # the tag that counts in that unit, if the step does not
    # Trainer's counter is 1.5 halfway through the second epoch. Lightning's is 1 all through it.
    is_counter_exact: bool = False


class Library(NamedTuple):
    """A training has used a library if it has one of its files, texts or `tags`."""

    name: str
    files: tuple[SideFile, ...] = ()
    texts: tuple[Text, ...] = ()
    tags: tuple[str, ...] = ()
    usual_tags: tuple[str, ...] = ()  # without one of these, such a file or text is a script's own
    argument_texts: tuple[str, ...] = ()  # with one of these, every short text is an argument
    budgets: tuple[Budget, ...] = ()  # whichever is reached first ends the training...
    first_budget_only: bool = False  # ...unless the first that is set overrides the others
    clean_end: str = ""  # a tag that only a clean end logs, or sets to 1
    always_logs_end: bool = False
    failure_file: SideFile | None = None
    ranks_by: str = ""  # a pattern for the tag that it judges checkpoints by
    placeholder: tuple[str, float] | None = None  # a tag and a value that are no result
    nan_as_zero: tuple[str, str] | None = None  # a tag that hides NaN as 0, and one that shows it
    other_axes: str = ""  # a pattern for tags whose steps count something else than steps


LIBRARIES = (
    Library(
        "Trainer",
        texts=(Text("args"), Text("model_config", "model_config")),
        tags=("train/train_runtime",),
        usual_tags=("train/loss", "eval/loss", "train/epoch", "train/train_runtime"),
        budgets=(Budget("max_steps"), Budget("num_train_epochs", "epoch", "train/epoch", True)),
        first_budget_only=True,
        clean_end="train/train_runtime",
        always_logs_end=True,
        nan_as_zero=("train/loss", "train/grad_norm"),
    ),
    Library(
        "Lightning",
        files=(SideFile("hparams.yaml"),),
        tags=("hp_metric",),
        budgets=(Budget("max_epochs", "epoch", "epoch"),),
        placeholder=("hp_metric", -1),
    ),
    Library(
        "Hydra",
        files=(SideFile(".hydra/config.yaml", 3), SideFile(".hydra/overrides.yaml", 3)),
        budgets=(Budget("max_epochs", "epoch", "epoch"), Budget("trainer.max_steps")),
    ),
    Library("CleanRL", texts=(Text("hyperparameters"),), budgets=(Budget("total_timesteps"),)),
    Library(
        "Megatron",
        argument_texts=("train_iters", "global_batch_size", "micro_batch_size"),
        budgets=(Budget("train_iters"),),
        other_axes=r".* vs (samples|tokens)",
    ),
    Library(
        "Ray Tune",
        files=(SideFile("params.json"),),
        tags=("ray/tune/done",),
        clean_end="ray/tune/done",
        failure_file=SideFile("error.txt"),
    ),
    Library(
        "Ultralytics",
        files=(SideFile("args.yaml"),),
        usual_tags=("lr/pg0", "train/box_loss", "metrics/mAP50-95(B)", "metrics/accuracy_top1"),
        budgets=(Budget("epochs", "epoch"),),
        ranks_by=r"metrics/(mAP50-95\(B\)|accuracy_top1)",
    ),
    Library(
        "RL Zoo",
        files=(SideFile("config.yml", 1), SideFile("args.yml", 1)),
        budgets=(Budget("n_timesteps"),),
    ),
    Library(
        "rsl_rl",
        files=(SideFile("params/*.yaml", prefix="{}"),),
        budgets=(Budget("max_iterations"),),
        other_axes=r".+/.+/time",
    ),
)
# Any script may write these. Its budgets may count anything, so they are trusted less.
ANY_SCRIPT = Library(
    "any script",
    files=tuple(
        SideFile(name, 1)
        for name in (
            "config.yaml",
            "config.json",
            "args.json",
            "hparams.json",
            "configuration.yaml",
        )
    ),
    texts=tuple(map(Text, ("config", "hparams", "params", "arguments"))),
    budgets=(
        *map(Budget, ("max_steps", "total_steps", "train_steps", "max_iters", "max_iterations")),
        *map(Budget, ("total_timesteps", "n_timesteps", "train_iters")),
        *(Budget(key, "epoch", "epoch") for key in ("max_epochs", "num_epochs", "epochs")),
        *(Budget(key, "epoch") for key in ("max_epochs", "num_epochs", "epochs")),
    ),
)

SIDE_FILES = [
    (library, side_file)
    for library in (*LIBRARIES, ANY_SCRIPT)
    for side_file in (*library.files, library.failure_file)
    if side_file
]
SIDE_FILE_PATH = re.compile("|".join(fnmatch.translate(f"*/{f.pattern}") for _, f in SIDE_FILES))
SIDE_FILE_ENDINGS = tuple({os.path.splitext(side_file.pattern)[1] for _, side_file in SIDE_FILES})
OTHER_AXES = re.compile("|".join(filter(None, (library.other_axes for library in LIBRARIES))))
PLACEHOLDERS = dict(library.placeholder for library in LIBRARIES if library.placeholder)


def is_side_file(path: str) -> bool:
    return path.endswith(SIDE_FILE_ENDINGS) and SIDE_FILE_PATH.match(path) is not None


def places_of(side_file: SideFile, folder: str) -> list[str]:
    """The paths at which a training in `folder` may have such a file, the nearest first."""
    places = []
    for _ in range(side_file.levels + 1):
        places.append(os.path.join(folder, side_file.pattern))
        folder = os.path.dirname(folder)
    return list(dict.fromkeys(places))
