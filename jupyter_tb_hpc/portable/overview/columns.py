"""Which hyperparameters are columns: those that differ, and say more than where or when."""

from __future__ import annotations

import re

from .model import Training, Trainings, Value

OUTPUT = "log|logs|logging|save|output|out|work|run|runs|results?|tb|tensorboard|cache|summary|tmp"
# Both of these are matched against the last part of a key.
WHERE_OR_WHEN = re.compile(
    rf"(.*_)?({OUTPUT})_?(dir|directory|path|folder|root|log|file)|dirpath|default_root_dir"
    r"|(.*_)?(run|job|trial|experiment|wandb|hub_model)_?(id|uuid|num)|(run|job|trial)_?name"
    r"|uuid|pid|slurm_.*|(.*_)?(host|hostname|port|addr|node_?ip|node_?list|node_?name)"
    r"|(start|end|creation)_time|timestamp|(local|global|node)_rank"
    r"|(.*_)?resume(_.*)?|device|gpu_?ids?",
    re.IGNORECASE,
)
# These may just as well name a model or a task. They are no setting if no two runs share a value.
PERHAPS_WHERE_OR_WHEN = re.compile(
    r"(.*_)?(checkpoints?|ckpt|root|exp|experiment|trial)(_?(dir|path|folder|name))?|save|load|load_run"
    r"|project|version|(task|array)_?(id|num)|time|date|datetime|comment|notes?|tags?|description",
    re.IGNORECASE,
)
# So may these, but `model.name` and `dataset.name` never say where.
OWN_NAME = re.compile(r"(.*(logger|wandb|tensorboard|job|run|experiment)[\w.]*\.)?(name|id)")
# A checkpoint with such a name is the run's own, and no model that it starts from.
UNSET = re.compile(r"None|(.*/)?(last|latest|auto|hpc)(\.\w+)?|-1")
# The insides of a dumped object. Hydra's `_target_` and a model's `_name_or_path` are settings.
PRIVATE = re.compile(r"\._(?!target_|name_or_path)")
DATE = re.compile(r"20[0-9]{2}-?[01][0-9]-?[0-3][0-9][ T_/-]?[0-2][0-9][:_-]?[0-5][0-9]")


def may_say_where_or_when(key: str, training: Training) -> bool:
    last_part = key.rpartition(".")[2]
    return bool(
        WHERE_OR_WHEN.fullmatch(last_part)
        or PERHAPS_WHERE_OR_WHEN.fullmatch(last_part)
        or OWN_NAME.fullmatch(key)
        or names_own_place(training.hparams[key], training.directory)
    )


def names_own_place(value: Value, directory: str) -> bool:
    """Whether a value holds a date, or is a path to or into the training's own folder."""
    if not isinstance(value, str):
        return False
    is_on_the_way = "/" in value.strip("./") and value.strip("./") in directory
    return is_on_the_way or directory in value or DATE.search(value) is not None


def differing_hparams(trainings: Trainings) -> list[str]:
    """The keys worth a column. Those that take several values come before those that some lack.

    Trainings with no hyperparameters, such as one that died before it logged them, do not count.
    """
    configured = [training for training in trainings.values() if training.hparams]
    # A name alone gives few, and must not make all others look different.
    recorded = [training for training in configured if training.configuration.is_recorded]
    values: dict[str, list[Value]] = {}
    for training in configured:
        for key, value in training.hparams.items():
            values.setdefault(key, []).append(value)
    varied = sorted(key for key in values if len(set(values[key])) > 1)
    lacking = sorted(
        key
        for key in values.keys() - set(varied)
        if len(values[key]) < len(configured)
        and (not recorded or any(key not in training.hparams for training in recorded))
    )
    guessed = {
        key
        for training in configured
        for source in training.configuration.sources
        if source.is_guess
        for key in source.values
    }
    keys_by_column: dict[tuple[Value | None, ...], list[str]] = {}
    for key in sorted(varied + lacking, key=lambda key: key in guessed):
        if is_incidental(key, configured):
            continue
        twins = keys_by_column.setdefault(tuple(t.hparams.get(key) for t in configured), [])
        # Such as `lr` beside `model.lr`, or a name's `lr` beside `learning_rate`.
        if not any(key in guessed or is_one_key(key, twin) for twin in twins):
            twins.append(key)
    kept = {key for keys in keys_by_column.values() for key in keys}
    return [key for key in varied + lacking if key in kept]


def is_one_key(one: str, other: str) -> bool:
    return one.endswith(f".{other}") or other.endswith(f".{one}")


def is_incidental(key: str, trainings: list[Training]) -> bool:
    """Whether a key only tells where, when or under which label each training ran."""
    if WHERE_OR_WHEN.fullmatch(key.rpartition(".")[2]) or PRIVATE.search(key):
        return True
    having = [training for training in trainings if key in training.hparams]
    # Attempts in one folder share their place, and many leave such a key unset.
    places = {
        t.directory: t.hparams[key] for t in having if not UNSET.fullmatch(str(t.hparams[key]))
    }
    is_shared = len(set(places.values())) < len(places)
    return not is_shared and all(
        may_say_where_or_when(key, training) for training in having if training.directory in places
    )
