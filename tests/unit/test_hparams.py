"""Hyperparameters from every place where libraries leave them, and files that are no good."""

import json
import math
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from jupyter_tb_hpc.portable.events.logset import LogSet, Reading
from jupyter_tb_hpc.portable.keeping.keeper import Keeper
from jupyter_tb_hpc.portable.logtree.libraries import ANY_SCRIPT, LIBRARIES
from jupyter_tb_hpc.portable.logtree.sources import LogSources
from jupyter_tb_hpc.portable.overview.document import document_of, sources_of
from jupyter_tb_hpc.portable.overview.fates import divergence
from jupyter_tb_hpc.portable.overview.hparams import files, finder, names, yaml_data
from jupyter_tb_hpc.portable.overview.judging import Evidence
from jupyter_tb_hpc.portable.overview.model import Training

from ..support.events import append, curve, hyperparameters, write_run
from ..support.judged import LATER, document, judgement_of
from ..support.libraries import logged_text, write
from ..support.reference import loaded
from ..support.seeded import seeded
from ..support.system import REPOSITORY

ZOO = "!!python/object/apply:collections.OrderedDict\n- - - lr\n    - {lr}\n  - - n_envs\n    - 8\n"
RAY = '{{"net": {{"lr": {lr}}}, "fn": "<function f at 0x7f{run}>", "trial_id": "{run}"}}'
TRAINER = '{{"lr": {lr}, "num_train_epochs": 3, "logging_dir": "runs/{run}", "run_name": "{run}"}}'
# Where a library puts it, what it writes there, and the column that must come of it.
PLACES = {
    "Lightning": ("tb/v0/hparams.yaml", "net:\n  lr: {lr}\n", "net.lr"),
    "Hydra": (".hydra/config.yaml", "a: {{lr: {lr}}}\nslurm_job_id: {run}\nname: {run}\n", "a.lr"),
    "Hydra's overrides": (".hydra/overrides.yaml", "- +lr={lr}\n- ~old\n", "lr"),
    "Ray Tune": ("tb/v0/params.json", RAY, "net.lr"),
    "Ultralytics": ("tb/v0/args.yaml", "lr0: {lr}\nname: t{run}\nsave_dir: r/t{run}\n", "lr0"),
    "RL Zoo": ("tb/config.yml", ZOO, "lr"),
    "rsl_rl": ("tb/v0/params/agent.yaml", "lr: {lr}\nsizes: !!python/tuple [1, 2]\n", "agent.lr"),
    "as Windows saves it": ("tb/v0/config.yaml", "\ufefflr: {lr}  # rate\r\nb: é\r\n", "lr"),
    "Trainer": ("args", TRAINER, "lr"),
    "Trainer's model": ("model_config", '{{"lr": {lr}}}', "model_config.lr"),
    "CleanRL": ("hyperparameters", "|param|value|\n|-|-|\n|lr|{lr}|\n|cuda|True|", "lr"),
    "Megatron": ("lr", "{lr}", "lr"),
}


def write_sweep(folder, library):
    place, text, _ = PLACES[library]
    for run, lr in (("a1", "1e-4"), ("b2", "0.01")):
        logs = write_run(folder / run / "tb/v0")
        if "." in place:
            write(folder / run / place, text.format(lr=lr, run=run))
        else:
            append(logs, logged_text(place, text.format(lr=lr, run=run)))
        if library == "Megatron":
            append(logs, logged_text("train_iters", "19") + logged_text("save", f"/ckpt/{run}"))
    return folder


@pytest.mark.parametrize("library", PLACES)
def test_each_place_gives_a_column_of_numbers_also_in_a_kept_copy(tmp_path, library):
    logs, key = write_sweep(tmp_path / "logs", library), PLACES[library][2]
    assert Keeper(LogSources([str(logs)], [], []), str(tmp_path / "copy"), print).finish(True, 10)
    for answer in (document(logs), document(tmp_path / "copy")):
        assert answer["differing"] == [key]
        assert [run["hparams"][key] for run in answer["runs"].values()] == [0.0001, 0.01]
        assert [run["notes"] for run in answer["runs"].values()] == [[], []]


def test_a_file_above_the_board_is_read_and_kept_unless_the_site_forbids_it(tmp_path):
    logs = write_sweep(tmp_path, "Hydra") / "a1/tb"
    assert Keeper(LogSources([str(logs)], [], []), str(tmp_path / "copy"), print).finish(True, 10)
    for folder in (logs, tmp_path / "copy"):
        assert document(folder)["runs"]["v0"]["hparams"]["a.lr"] == 0.0001
    (logs / "v0/hparams.yaml").symlink_to(tmp_path / "b2/.hydra/config.yaml")
    confined = LogSet(LogSources([str(logs)], [], [str(logs)]), Reading())
    confined.refresh()
    assert Evidence(confined).judged(0).trainings["v0"].hparams == {}


def test_records_add_up_and_the_most_trusted_source_counts(tmp_path):
    run = tmp_path / "lr=9_bs_32"
    append(run, hyperparameters({"lr": 1, "wd": 3}) + hyperparameters({"lr": 5, "net/depth": 2}))
    write(run / "hparams.yaml", "lr: 7\nnet: {depth: 2}\nrate: ${lr}\nid: '007'\nnothing:\n")
    (training,) = Evidence(loaded(tmp_path)).judged(0).trainings.values()
    assert [(source["origin"], source["values"]) for source in sources_of(training)] == [
        (f"HParams records in {run}/events.out.tfevents.1", {"lr": 1, "net.depth": 2, "wd": 3}),
        (f"{run}/hparams.yaml", {"rate": 7, "id": "007", "nothing": "None"}),
        ("its folder's name", {"bs": 32}),
    ]
    assert document(tmp_path)["runs"][run.name]["hparams"]["net/depth"] == 2  # as it was released


def test_a_folders_files_describe_only_its_newest_attempt(tmp_path):
    write_run(tmp_path)
    append(tmp_path, curve(range(20), wall_time=1.71e9), "events.out.tfevents.2")
    write(tmp_path / "hparams.yaml", "lr: 1")
    assert [run["hparams"] for run in document(tmp_path)["runs"].values()] == [{"lr": 1}, {}]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("lr=0.1,opt=adam", {"lr": 0.1, "opt": "adam"}),
        ("wide_lr=1e-3_seed3", {"lr": 0.001, "seed": 3}),
        ("lr_0.1/bs/32", {"lr": 0.1, "bs": 32}),
        ("lr_0_01_seed_0_1", {"lr": 0.01, "seed": 0}),
        ("lr0.0001_s0_1", {"lr": 0.0001, "seed": 0}),
        *(
            (name, {})
            for name in ("run_3", "resnet50", "Dec29_04-26-40_gpu07", "yolov8s_2", "vit_s16")
        ),
    ],
)
def test_values_in_a_folders_name(name, values):
    assert names.read(name).values == values


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join(9 * [f'*a{n}'])}]\n" for n in range(9)
)
BAD_FILES = {
    "damaged": ("hparams.yaml", b"lr: [1\n\x00\xff"),
    "half written": ("params.json", b'{"lr": 0.'),
    "huge": ("hparams.yaml", b"a: 1\n" * 10**7),
    "an alias bomb": ("hparams.yaml", BOMB.encode()),
    "holding itself": ("hparams.yaml", b"a: &a {b: *a}"),
    "deep YAML": ("hparams.yaml", b"[" * 500_000),
    "deep JSON": ("params.json", b'{"a":' * 100_000),
    "many keys": ("params.json", json.dumps(dict.fromkeys(map(str, range(6000)))).encode()),
    "no mapping": ("hparams.yaml", b"just words"),
    "a call": ("hparams.yaml", b"lr: !!python/object/apply:os.system ['touch RAN']"),
    "only a call": ("hparams.yaml", b"!!python/object/apply:os.system ['touch RAN']"),
    "a pipe": ("hparams.yaml", None),
}


@pytest.mark.parametrize("has_libyaml", [True, False])
@pytest.mark.parametrize("fault", BAD_FILES)
def test_a_bad_file_costs_a_note_and_nothing_is_run(tmp_path, monkeypatch, fault, has_libyaml):
    if not has_libyaml:
        monkeypatch.setattr(yaml_data, "LOADER", yaml.BaseLoader)
    monkeypatch.chdir(tmp_path)
    name, content = BAD_FILES[fault]
    path = write_run(tmp_path / "run") / name
    os.mkfifo(path) if content is None else path.write_bytes(content)
    append(path.parent, hyperparameters({"seed": 1}))
    answer = document(tmp_path)
    (note,) = answer["runs"]["run"]["notes"]
    assert str(path) in note and not (tmp_path / "RAN").exists()
    assert answer["best"] == "run" and answer["runs"]["run"]["hparams"]["seed"] == 1


PIECES = [
    "a: ",
    "- ",
    "\n",
    "  ",
    "&x ",
    "*x",
    "<<: ",
    "{",
    "}",
    "[",
    "]",
    "? ",
    "1e999",
    ".nan",
    ",",
]
PIECES += [
    "!!python/object/apply:collections.OrderedDict ",
    "!!binary ",
    '"\\ud800"',
    "${a}",
    "---",
]


@seeded(300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_yaml_gives_anything_but_values_or_a_refusal(text):
    try:
        values = files.flattened(files.parsed("overrides.yaml", text.encode())[0])
    except files.BadConfigError:
        return
    assert json.dumps(values, allow_nan=False, ensure_ascii=False).encode()


def test_files_are_read_when_asked_for_and_again_only_once_they_change(tmp_path, monkeypatch):
    read, real = [], files.read
    monkeypatch.setattr(files, "read", lambda file: read.append(file.path) or real(file))
    logs = loaded(write_sweep(tmp_path, "Lightning"))
    evidence = Evidence(logs)
    assert evidence.logged.current() and read == []
    first = evidence.judged(0).trainings
    append(tmp_path / "a1/tb/v0", curve([20]))
    logs.refresh()
    assert evidence.judged(0).trainings["b2/tb/v0"] is first["b2/tb/v0"] and len(read) == 2
    write(tmp_path / "a1/tb/v0/hparams.yaml", "lr: 22")
    assert evidence.judged(0).trainings["a1/tb/v0"].hparams == {"lr": 22} and len(read) == 3


def test_between_looks_at_files_only_a_training_that_grew_costs_anything(tmp_path, monkeypatch):
    logs = loaded(write_sweep(tmp_path, "Lightning"))
    evidence = Evidence(logs)
    evidence.judged(LATER, max_age=600)
    asked = []
    for module, name in ((finder.SideFiles, "candidates"), (divergence, "blown_up")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given, r=real: asked.extend(given) or r(*given))
    append(tmp_path / "a1/tb/v0", curve([20]))
    logs.refresh()
    assert evidence.judged(LATER, max_age=600).trainings["a1/tb/v0"].step == 20
    assert {each.folder for each in asked if isinstance(each, Training)} == {"/board/a1/tb/v0"}


@seeded(15)
@given(st.lists(st.tuples(st.sampled_from(["grow", "break", "file", "drop"]), st.integers(0, 4))))
def test_a_judgement_that_followed_changes_equals_a_fresh_one(tmp_path_factory, changes):
    folder = tmp_path_factory.mktemp("logs")
    write_run(folder / "first")
    logs = loaded(folder)
    evidence = Evidence(logs)
    for turn, (change, number) in enumerate(changes[:12]):
        run = folder / f"run{number}"
        if change == "drop":
            shutil.rmtree(run, ignore_errors=True)
        elif change == "file" and not (run / "hparams.yaml").exists():
            write(run / "hparams.yaml", f"seed: {number}\nmax_steps: {10 * number}")
        else:
            value = math.nan if change == "break" else 1 / (1 + turn)
            append(run, curve(range(10 * turn, 10 * turn + 10), value=lambda _, v=value: v))
        logs.refresh()
        followed, fresh = (
            document_of(each, each.criterion(), [], ())
            for each in (evidence.judged(LATER, max_age=600), judgement_of(folder))
        )
        assert followed == fresh


def test_files_that_change_with_their_runs_show_at_once(tmp_path):
    write(write_run(tmp_path / "a") / "hparams.yaml", "lr: 1")
    write_run(tmp_path / "b")
    logs = loaded(tmp_path)
    evidence = Evidence(logs)

    def hparams():
        logs.refresh()
        return [each.hparams for each in evidence.judged(LATER, max_age=600).trainings.values()]

    assert hparams() == [{"lr": 1}, {}]
    (tmp_path / "a/hparams.yaml").rename(tmp_path / "b/hparams.yaml")
    assert hparams() == [{}, {"lr": 1}]
    shutil.rmtree(tmp_path / "b")
    append(tmp_path / "b", curve(range(9), wall_time=LATER))
    write(tmp_path / "b/hparams.yaml", "lr: 22")
    assert hparams() == [{}, {"lr": 22}]


def test_what_a_model_or_a_data_set_is_called_is_a_setting(tmp_path):
    for run in ("vit", "resnet", "mlp"):
        text = f"model: {{name: {run}}}\ndata_dir: /sets/{run}\nbest: {tmp_path}/{run}/best.pt\n"
        write(write_run(tmp_path / run) / "config.yaml", f"{text}exp_name: {run}\n")
    assert document(tmp_path)["differing"] == ["data_dir", "model.name"]


def test_jobs_that_keep_into_one_place_keep_their_own_configurations(tmp_path):
    for job in range(2):
        write(tmp_path / f"job{job}/.hydra/config.yaml", f"lr: {job}")
        logs = write_run(tmp_path / f"job{job}/tb/run{job}").parent
        write(logs / "checkpoint-9/config.json", "{}")
        assert Keeper(LogSources([str(logs)], [], []), str(tmp_path / "copy"), print).finish(
            True, 10
        )
    assert [run["hparams"] for run in document(tmp_path / "copy")["runs"].values()] == [
        {"lr": 0},
        {"lr": 1},
    ]
    assert not (tmp_path / "copy/checkpoint-9").exists()


def test_a_trials_name_outweighs_the_one_file_of_its_sweep(tmp_path):
    write(tmp_path / ".hydra/config.yaml", "model: {lr: 0.1}")
    for rate in (0.001, 0.1):
        write_run(tmp_path / f"lr={rate}")
    hparams = [run["hparams"] for run in document(tmp_path)["runs"].values()]
    assert hparams == [{"model.lr": 0.001}, {"model.lr": 0.1}]


@pytest.mark.parametrize(
    "key", ["name", "model.version", "task_id", "data.root_dir", "use_fixed_seed"]
)
def test_a_value_that_seeds_share_is_a_setting_whatever_its_key(tmp_path, key):
    for seed in range(4):
        append(write_run(tmp_path / str(seed)), hyperparameters({key: seed < 2, "seed": seed}))
    answer = document(tmp_path)
    assert key in answer["differing"] and len(answer["settings"]) == 2


def test_dumped_paths_and_numpy_numbers_are_plain_values():
    text = yaml.dump({"lr": np.float64(0.1), "n": np.int32(3), "data": Path("/a/b")})
    assert yaml_data.YamlData(text.encode()).data == {"lr": 0.1, "n": 3, "data": "/a/b"}


def test_the_docs_list_every_convention():
    page = (REPOSITORY / "docs/runs.md").read_text()
    for library in (*LIBRARIES, ANY_SCRIPT):
        (row,) = [
            line
            for line in page.splitlines()
            if line.lower().startswith(f"| {library.name.lower()} ")
        ]
        words = [file.pattern for file in (*library.files, library.failure_file) if file]
        words += [text.tag for text in library.texts] + [budget.key for budget in library.budgets]
        assert [word for word in [*words, library.clean_end] if word not in row] == []
