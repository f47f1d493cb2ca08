"""From folders of event files to experiments, and to short names."""

from jupyter_tb_hpc.logdirs.grouping import group
from jupyter_tb_hpc.portable.logtree.sources import short_names


def test_the_parts_of_a_training_are_one_member_and_the_newest_comes_first():
    written = {"/s/runs/a/train": 1, "/s/runs/a/validation": 5, "/s/runs/b": 3, "/s/old": 2}
    runs, old = group({path: (1, time) for path, time in written.items()}, {"/s"})
    assert (runs["path"], runs["runs"], runs["modified"], old["path"]) == (
        "/s/runs",
        3,
        5,
        "/s/old",
    )
    assert [member["path"] for member in runs["members"]] == ["/s/runs/a", "/s/runs/b"]


def test_a_lone_lightning_version_goes_by_its_parent():
    (found,) = group({"/s/model/version_0": (1, 0.0)}, {"/s"})
    assert found["path"] == "/s/model" and not found["live"]


def test_names_are_as_short_as_tells_them_apart():
    assert short_names(["/x/a/logs", "/x/b/logs", "/x/c"]) == ["a/logs", "b/logs", "c"]
