"""The search for logs, and the tree that it gives, on the layouts that people have."""

import asyncio
import os
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_tb_hpc.logdirs.finder import LogdirFinder
from jupyter_tb_hpc.logdirs.listing import Found
from jupyter_tb_hpc.logdirs.memory import SearchMemory
from jupyter_tb_hpc.logdirs.resolve import RootPolicy, as_on_disk, resolve
from jupyter_tb_hpc.logdirs.search import LogdirSearch
from jupyter_tb_hpc.logdirs.tree import Findings, FolderTree, Skipped
from jupyter_tb_hpc.portable.logtree.names import short_names
from jupyter_tb_hpc.portable.logtree.sources import is_within
from jupyter_tb_hpc.portable.logtree.trainings import Contents, Holds

from ..support import layouts
from ..support.events import START, append, curve, opening, write_run


def search(*roots, **options):
    return asyncio.run(LogdirSearch(list(map(str, roots)), [], **options).results(60))[0]


def rows_of(written):
    folders = {path: Found(time, Contents(Holds.VALUES)) for path, time in written.items()}
    return FolderTree(Findings({"/s"}, folders)).rows()


def outline(rows):
    return {row["name"]: row["trainings"] for row in rows}


def every(rows):
    return [each for row in rows for each in (row, *every(row["members"]))]


@pytest.mark.parametrize(
    ("layout", "name", "members"),
    [
        (layouts.mixed, "p/runs", {"baseline": 1, "sweep": 40}),
        (layouts.hparams_tutorial, "p/hparam_tuning", {f"run-{n}": 1 for n in range(40)}),
        (layouts.hydra, "p/multirun/2026-01-02/10-11-12", dict.fromkeys("012345", 1)),
        (layouts.dopamine, "p/results", {"101": 1, "102": 1, "103": 1}),
        (layouts.isaac, "p/runs", {"Ant": 1, "Cartpole": 1, "Humanoid": 1}),
        (layouts.mmengine, "p/resnet_config", {"20260101_1000": 1, "20260102_1100": 1}),
        (layouts.pytorch_hparams, "p/runs", {f"lr_{n}": 1 for n in range(30)}),
        (layouts.keras, "p/logs", {f"fit_{n}": 1 for n in range(30)}),
    ],
)
def test_a_layout_is_one_experiment_whose_runs_are_named_by_what_differs(
    tmp_path, layout, name, members
):
    layout(tmp_path / "home/p")
    (row,) = FolderTree(search(tmp_path / "home")).rows()
    assert (row["name"], row["trainings"]) == (name, sum(members.values()))
    assert outline(row["members"]) == members


@pytest.mark.parametrize("subfolder", ["loss_{}", "loss/{}"], ids=["PyTorch", "tensorboardX"])
@pytest.mark.parametrize("steps", [9, 5000])
def test_the_folders_of_add_scalars_count_as_one_training(tmp_path, subfolder, steps):
    append(tmp_path / "runs/gan", opening(START))
    for key in ("generator", "discriminator"):
        append(tmp_path / "runs/gan" / subfolder.format(key), opening(START) + curve(range(steps)))
    (row,) = FolderTree(search(tmp_path)).rows()
    assert (row["runs"], row["trainings"]) == (3, 1)


NAMES = st.sampled_from(["a", "b", "runs", "logs", "train", "val", "version_0", "tensorboard"])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sets(st.lists(NAMES, max_size=4).map(lambda names: "/".join(["/s", *names]))))
def test_every_row_counts_what_it_opens_and_every_run_is_in_one(paths):
    rows = rows_of(dict.fromkeys(paths, 0.0))
    assert sum(row["runs"] for row in rows) == len(paths)
    for row in every(rows):
        assert row["runs"] == sum(is_within(path, [row["path"]]) for path in paths)
        assert len(outline(row["members"])) == len(row["members"])
    alone = {row["path"] for row in every(rows) if not row["members"] or row["runs"] == 1}
    leaves = [p for p in paths if not any(is_within(q, [p]) for q in paths - {p})]
    assert all(is_within(leaf, list(alone)) for leaf in leaves)


def test_the_newest_comes_first_at_every_depth():
    runs, old = rows_of({"/s/runs/a/train": 1, "/s/runs/a/val": 5, "/s/runs/b": 3, "/s/old": 2})
    assert (runs["modified"], old["path"]) == (5, "/s/old")
    assert [member["name"] for member in runs["members"]] == ["a", "b"]


def test_a_lone_lightning_version_goes_by_its_parent():
    assert [row["path"] for row in rows_of({"/s/model/version_0": 0})] == ["/s/model"]


def test_names_are_as_short_as_tells_them_apart():
    assert short_names(["/x/a/logs", "/x/b/logs", "/x/c"]) == ["a/logs", "b/logs", "c"]


def test_only_rows_behind_links_have_a_real_path(tmp_path):
    write_run(tmp_path / "home/runs/own")
    write_run(tmp_path / "far/a")
    (tmp_path / "far/b").symlink_to(write_run(tmp_path / "farther"))
    (tmp_path / "home/runs/link").symlink_to(tmp_path / "far")
    rows = every(FolderTree(search(tmp_path / "home")).rows())
    assert {row["name"]: row["real_path"] for row in rows if "real_path" in row} == {
        "link": f"{tmp_path}/far",
        "a": f"{tmp_path}/far/a",
        "b": f"{tmp_path}/farther",
    }


def test_a_glob_matches_real_folders_inside_the_allowed_roots(tmp_path):
    home = tmp_path / "home"
    write_run(home / "exp_1")
    (home / "exp_2").symlink_to(write_run(home / "moved"))
    (home / "exp_3").symlink_to(write_run(tmp_path / "outside"))
    (home / "exp_4.txt").touch()
    finder = LogdirFinder([], RootPolicy(str(home), [str(home)]), [])
    assert asyncio.run(finder.matches("exp_*")) == [f"{home}/exp_1", f"{home}/moved"]


def test_a_linked_run_is_counted_where_a_board_shows_it(tmp_path):
    write_run(tmp_path / "home/runs/a")
    (tmp_path / "home/runs/latest").symlink_to("a")
    (tmp_path / "home/runs/b").symlink_to(write_run(tmp_path / "elsewhere"))
    (row,) = FolderTree(search(tmp_path / "home")).rows()
    assert outline(row["members"]) == {"a": 1, "b": 1}


def test_a_data_set_is_given_up_and_named_unless_the_search_is_thorough(tmp_path):
    for label in range(100):
        layouts.heap(tmp_path / f"data/class_{label:03}", 3)
    write_run(tmp_path / "data/class_099/logs")
    findings = search(tmp_path)
    assert (findings.folders, findings.skipped) == ({}, {f"{tmp_path}/data": Skipped.DATA_SET})
    assert list(search(tmp_path, thorough=True).folders) == [f"{tmp_path}/data/class_099/logs"]


def test_a_row_with_a_data_set_in_it_does_not_claim_an_exact_count(tmp_path):
    for label in range(100):
        layouts.heap(tmp_path / f"home/p/data/class_{label:03}", 3)
    for run in ("runs/a", "runs/b", "other", "data/class_099/logs"):
        write_run(tmp_path / "home/p" / run)
    (row,) = FolderTree(search(tmp_path / "home")).rows()
    assert (row["runs"], row["partial"]) == (3, True)
    assert not any(member["partial"] for member in row["members"])


def test_a_project_that_is_its_own_environment_keeps_its_logs(tmp_path):
    for folder in ("runs/a", "lib/x"):
        write_run(tmp_path / "p" / folder)
    (tmp_path / "p/pyvenv.cfg").touch()
    assert list(search(tmp_path).folders) == [f"{tmp_path}/p/runs/a"]


def test_what_was_remembered_is_corrected(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    root, memory = tmp_path / "home", SearchMemory(["home"], [])
    write_run(root / "old")
    memory.save(search(root))
    os.rename(root / "old", root / "new")
    assert list(memory.load().folders) == [f"{root}/old"]
    assert list(search(root, known=memory.load()).folders) == [f"{root}/new"]
    assert SearchMemory(["home"], ["/allowed"]).load() == Findings()


@pytest.mark.parametrize("text", ["", "null", "[1, 2, 3]", '[[], {"x": [1, "values"]}, {}]'])
def test_a_damaged_memory_is_an_empty_one(tmp_path, monkeypatch, text):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    memory = SearchMemory([], [])
    memory.save(Findings())
    with open(memory.path, "w") as file:
        file.write(text)
    assert memory.load() == Findings()


@pytest.mark.parametrize("saved", ["NFC", "NFD"])
@pytest.mark.parametrize("typed", ["NFC", "NFD"])
def test_a_path_with_shell_escapes_or_other_accents_is_found(tmp_path, saved, typed):
    folder = write_run(tmp_path / unicodedata.normalize(saved, "caf\u00e9 (new)"))
    text = unicodedata.normalize(typed, "caf\u00e9\\ \\(new\\)")
    assert as_on_disk(f"{tmp_path}/{text}") == str(folder)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("cost\\$x", "cost$x"),
        ("*/events.out.tfevents.*", "*"),
        ("cost\\$x/events.out.*", "cost$x"),
        ("tfevents_*", "tfevents_*"),
    ],
)
def test_an_escaped_dollar_and_a_glob_of_event_files_lead_to_the_folders(tmp_path, typed, meant):
    write_run(tmp_path / "cost$x")
    assert resolve(typed, str(tmp_path), {}, RootPolicy("/", [])) == f"{tmp_path}/{meant}"
