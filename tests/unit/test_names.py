"""The names of runs on a board that compares folders."""

import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_tb_hpc.boards.spec import Spec
from jupyter_tb_hpc.portable.logtree.names import compared_names
from jupyter_tb_hpc.portable.logtree.sources import LogSources
from jupyter_tb_hpc.portable.logtree.tree import LogTree

from ..support.events import write_run
from ..support.reference import drawn, loaded
from ..support.seeded import seeded


def folders_by_name(logs, top):
    return {
        name: os.path.relpath(os.path.dirname(run.files[0].path), top)
        for name, run in logs.runs().items()
    }


@pytest.mark.parametrize(
    ("ticked", "expected"),
    [
        (
            "new/ablation/run1 new/sweep/run1 old/sweep",
            {
                "ablation/run1": "new/ablation/run1",
                "new/sweep/run1": "new/sweep/run1",
                "old/sweep/run1": "old/sweep/run1",
                "old/sweep/run2": "old/sweep/run2",
            },
        ),
        ("new/run1 old", {"new/run1": "new/run1", "old/run1": "old/run1"}),
        ("r44/tb p/other", {"r44/tb": "r44/tb", "other": "p/other"}),
        ("r44/logs/tb p/other", {"r44/logs/tb": "r44/logs/tb", "other": "p/other"}),
        ("r44/tb p/other", {"r44/tb/train": "r44/tb/train", "other": "p/other"}),
        (
            "r44/tb base",
            {"r44/tb/version_0": "r44/tb/version_0", "base/version_0": "base/version_0"},
        ),
        ("r44/t* r44/a*", {"r44/tb": "r44/tb", "r44/adam": "r44/adam"}),
        ("p/s* p/a*", {"sgd": "p/sgd", "adam": "p/adam"}),
        # Names that were clear stay, since saved views tick runs by name.
        ("p/runs q/b", {"runs/adam": "p/runs/adam", "b/sgd": "q/b/sgd"}),
        ("p/train p/validation", {"train": "p/train", "validation": "p/validation"}),
        ("p/vit_logs p/x", {"vit_logs": "p/vit_logs", "x": "p/x"}),
    ],
)
def test_a_name_is_the_shortest_end_that_is_clear(tmp_path, ticked, expected):
    for folder in expected.values():
        write_run(tmp_path / folder)
    logs = loaded(*(tmp_path / folder for folder in ticked.split()))
    assert folders_by_name(logs, tmp_path) == expected


def test_an_open_board_names_its_runs_as_a_new_one_would(tmp_path):
    logs = loaded(write_run(tmp_path / "new/run2", [7]), write_run(tmp_path / "old/run1").parent)
    assert sorted(logs.runs()) == ["old/run1", "run2"]
    write_run(tmp_path / "old/run2", [9])
    logs.refresh()
    assert sorted(logs.runs()) == ["new/run2", "old/run1", "old/run2"]
    assert [drawn(logs, name)[0][0] for name in ("new/run2", "old/run2")] == [7, 9]
    shutil.rmtree(tmp_path / "old/run2")
    logs.refresh()
    assert sorted(logs.runs()) == ["old/run1", "run2"]


def test_plugins_find_each_folder_under_its_present_name_only(tmp_path):
    folders = [write_run(tmp_path / "new/run2"), write_run(tmp_path / "old/run1").parent]
    sources = LogSources(list(map(str, folders)), [], [], lambda: str(tmp_path))
    tree = LogTree(sources)
    tree.scan()
    assert sorted(os.listdir(sources.plugin_logdir)) == ["old", "run2"]
    write_run(tmp_path / "old/run2")
    names = tree.scan()
    assert sorted(os.listdir(sources.plugin_logdir)) == ["new", "old"]
    for name in names:
        assert os.path.samefile(f"{sources.plugin_logdir}/{name}", tmp_path / name)


def test_a_copy_never_puts_two_folders_into_one():
    folders = ["/new/ablation/run1", "/new/sweep/run1", "/old/sweep"]
    names = [name for name, _ in LogSources(folders, [], []).expand()]
    assert names == ["ablation/run1", "new/sweep/run1", "old/sweep"]


def test_a_boards_title_says_more_than_tb():
    assert Spec(("/x/r44/tb", "/x/other")).title_for(None) == "r44/tb, other"


PATHS = st.lists(st.sampled_from(["a", "b", "tb"]), max_size=3).map("/".join)


@seeded(200)
@given(st.lists(st.tuples(PATHS, st.lists(PATHS, max_size=3)), min_size=2, max_size=4))
def test_no_name_fits_a_run_of_another_folder(folders):
    runs = {f"/top{n}/{path}".rstrip("/"): below for n, (path, below) in enumerate(folders)}
    names = compared_names(runs)
    for folder, below in runs.items():
        others = [
            f"{other}/{run}".rstrip("/") for other in runs.keys() - {folder} for run in runs[other]
        ]
        for run in below:
            name = f"{names[folder]}/{run}".rstrip("/")
            assert f"{folder}/{run}".rstrip("/").endswith(f"/{name}")
            assert not any(path.endswith(f"/{name}") for path in others)
            assert set(name.split("/")) != {"tb"}
