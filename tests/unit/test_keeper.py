"""The keeper: what it takes, what it holds on to, and what the copy says of itself."""

import errno
import json
import os
import shutil
import time
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_tb_hpc.portable.keeping import copying, holding, keeper
from jupyter_tb_hpc.portable.keeping.marks import Mark, write_mark

from ..support.events import append, curve, write_run
from ..support.keepers import Stepped, contents, verdict
from ..support.reference import loaded
from ..support.seeded import seeded

EVENTS = "events.out.tfevents.1"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(keeper, "INTERVAL", 0.001)
    monkeypatch.setattr(os, "fsync", lambda _: None)


@pytest.fixture
def source(tmp_path):
    return tmp_path / "scratch"


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "kept"


def test_it_takes_events_profiles_and_embeddings_and_nothing_else(source, copy, tmp_path):
    wanted = [f"a/{EVENTS}", "a/plugins/profile/t/h.xplane.pb", "a/plugins/profile/t/h.stats.pb"]
    wanted += ["b/w.1.pt.trace.json.gz", "b/0/\u00e9/tensors.tsv", "b/labels.tsv", "b/sprite.png"]
    others = ["a/checkpoint", "a/model.ckpt-1.data-00000", "a/last.pt", "b/data.tsv", "../out.tsv"]
    for name in wanted + others:
        append((source / name).parent, name.encode(), os.path.basename(name))
    config = (
        r'tensor_path: "0/\303\251/tensors.tsv" metadata_path: "%s" image_path: "sprite.png"'
        r' bookmarks_path: "../../out.tsv" model_checkpoint_path: "../a/last.pt"'
    )
    (tmp_path / "link").symlink_to(source)
    (source / "b/projector_config.pbtxt").write_text(config % (tmp_path / "link/b/labels.tsv"))
    before = contents(source)
    assert Stepped(source, copy).end().state == "complete"
    kept = contents(copy)
    assert kept.pop("b/projector_config.pbtxt").decode() == config % "labels.tsv"
    assert kept == {name: name.encode() for name in wanted}
    assert contents(source) == before and not (source / ".tb-hpc").exists()


def test_what_is_written_just_before_and_after_a_clean_up_is_kept(source, copy):
    path = append(source / "run", curve(range(5)))
    keeping = Stepped(source, copy).step()
    with open(path, "ab", buffering=0) as writer:
        writer.write(curve([5]))
        shutil.rmtree(source)
        keeping.step()
        writer.write(curve([6]))
    assert keeping.end().state == "complete"
    assert contents(copy) == {f"run/{EVENTS}": curve(range(7))}


def test_it_holds_a_bounded_number_and_owns_up_to_what_it_could_not_hold(source, copy, monkeypatch):
    monkeypatch.setattr(holding, "MAX_HELD", 3)
    for number in range(8):
        os.utime(append(source / str(number), curve([1])), (1000 + number,) * 2)
    before = len(os.listdir("/dev/fd"))
    keeping = Stepped(source, copy).step()
    assert len(os.listdir("/dev/fd")) - before == 3
    for number in range(8):
        append(source / str(number), curve([2]))
    shutil.rmtree(source)
    ended = keeping.end()
    assert ended.state == "incomplete" and "was deleted before" in ended.warning
    assert sum(data == curve([1, 2]) for data in contents(copy).values()) == 3
    assert len(os.listdir("/dev/fd")) == before
    assert Stepped(source, copy).end().state == "incomplete"


def test_deleting_old_runs_is_no_loss_and_frees_their_room(source, copy):
    for number in range(8):
        os.utime(append(source / str(number), curve([1])), (1000, 1000))
    before = len(os.listdir("/dev/fd"))
    keeping = Stepped(source, copy).step()
    shutil.rmtree(source)
    keeping.step()
    assert len(os.listdir("/dev/fd")) == before and keeping.end().state == "complete"


@pytest.mark.parametrize("held", [0, 9])
def test_a_renamed_folder_is_renamed_in_the_copy(source, copy, monkeypatch, held):
    monkeypatch.setattr(holding, "MAX_HELD", held)
    write_run(source / "run", range(5))
    keepers = [Stepped(source, copy).step() for _ in range(2)]
    (source / "run").rename(source / "run.old")
    write_run(source / "run", range(100, 103))
    for keeping in keepers:
        keeping.step()
    append(source / "run.old", curve([5]))
    assert [keeping.end().state for keeping in keepers][-1] == "complete"
    assert contents(copy) == contents(source)


@pytest.mark.parametrize("has_inodes", [True, False])
def test_a_start_that_meets_a_full_disk_leaves_the_copy_incomplete(
    source, copy, monkeypatch, has_inodes
):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    assert Stepped(write_run(source), copy).end().state == "complete"
    append(source, curve([20]))
    real = os.open
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        if not has_inodes:
            patch.setattr(os, "open", lambda p, f, *m: (full if f & os.O_CREAT else real)(p, f, *m))
        second = Stepped(source, copy).step()
        assert verdict(copy).state == "incomplete" and second.has_found_logs
    assert second.end().state == "complete" and contents(copy) == contents(source)


def test_a_keeper_that_stopped_before_any_file_is_made_up_for_only_by_older_files(source, copy):
    Stepped(source, copy).step().end(is_over=False)
    requeued = Stepped(source, copy)
    os.utime(append(source, curve([1])), (time.time() + 1,) * 2)
    assert requeued.end().state == "incomplete"
    os.utime(source / EVENTS, (1000, 1000))
    assert Stepped(source, copy).end().state == "complete"


def test_a_new_file_with_an_old_ones_name_and_inode_makes_up_for_nothing(source, copy):
    Stepped(write_run(source), copy).step().end(is_over=False)
    (source / EVENTS).write_bytes(curve([99]))
    assert Stepped(source, copy).end().state == "incomplete"


ACTIONS = ["append", "append", "rewrite", "replace", "first", "second", "restart"]


@seeded(40)
@given(st.lists(st.sampled_from(ACTIONS), max_size=14))
def test_two_keepers_keep_each_version_that_they_saw_once(tmp_path_factory, actions):
    folder = tmp_path_factory.mktemp("keepers")
    source = folder / "scratch"
    copy = folder / "kept"
    path = append(source, curve([0]))
    keepers = {}
    seen = set()
    for step, action in enumerate([*actions, "first"], 1):
        if action == "append":
            append(source, curve([step]))
        elif action == "rewrite":
            path.write_bytes(curve([step]))
        elif action == "replace":
            append(source, curve([step]), "draft").rename(path)
        elif action == "restart" and "first" in keepers:
            keepers.pop("first").end(is_over=False)
        elif action != "restart":
            keepers[action] = (keepers.get(action) or Stepped(source, copy)).step()
            seen.add(path.read_bytes())
        os.utime(path, (step, step))
    for keeping in keepers.values():
        keeping.end()
    kept = list(contents(copy).values())
    assert all(any(data.startswith(version) for data in kept) for version in seen)
    assert len({data[: len(curve([1])) - 4] for data in kept}) == len(kept)


def test_a_full_disk_pauses_and_loses_nothing_even_across_a_clean_up(source, copy, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    keeping = Stepped(write_run(source, range(5)), copy).step()
    with monkeypatch.context() as patch:
        patch.setattr(copying, "transfer", full)
        expected = append(source, curve([5])).read_bytes()
        shutil.rmtree(source)
        keeping.step()
    assert verdict(copy).state == "paused" and "No space left" in keeping.news[-1].warning
    assert keeping.step().end().state == "complete" and contents(copy) == {EVENTS: expected}


def test_a_later_keeper_makes_up_for_a_pause_only_if_the_files_are_still_there(source, copy):
    assert Stepped(write_run(source), copy).step().end(is_over=False).state == "incomplete"
    append(source, curve([20]))
    assert Stepped(source, copy).step().end().state == "complete"
    Stepped(source, copy).step().end(is_over=False)
    shutil.rmtree(source)
    append(source, curve([21]), "events.out.tfevents.2")
    later = Stepped(source, copy).step()
    assert later.news[-1].state == "copying" and "may lack" in later.news[-1].warning
    assert later.end().state == "incomplete"


def test_a_boards_keeper_never_makes_the_folder_on_the_nodes_own_disk(source, copy):
    keeping = Stepped(write_run(source), copy, attempt="0").step()
    assert not copy.exists() and "No such file" in keeping.news[-1].warning


def test_links_names_and_allowed_roots_never_lead_it_astray(source, copy, tmp_path):
    write_run(source / "z")
    for name, target in {"a": "z", "loop": ".", "copy": copy, "out": tmp_path / "closed"}.items():
        (source / name).symlink_to(target)
    write_run(tmp_path / "closed")
    Stepped(source, copy, names=["/../x"], allowed=[source, copy]).step().step().end()
    assert list(contents(copy)) == [f"__/x/z/{EVENTS}"]


def test_a_last_copy_that_hangs_is_given_up_on(source, copy):
    copy.mkdir()
    (copy / ".tb-hpc").mkdir()
    os.mkfifo(copy / ".tb-hpc/hangs.json")
    keeping = Stepped(write_run(source), copy)
    keeping.start()
    assert not keeping.finish(True, patience=0.1)
    with open(copy / ".tb-hpc/hangs.json", "wb"):
        os.unlink(copy / ".tb-hpc/hangs.json")
    assert keeping.finish(True, patience=5) and list(contents(copy)) == [EVENTS]


@pytest.mark.parametrize("change", [{"version": 2}, {"up_to": "soon"}, {"written": None}, None])
def test_a_mark_that_cannot_be_read_never_passes_for_complete(source, copy, change):
    Stepped(write_run(source), copy).end()
    (path,) = copy.glob(".tb-hpc/*.json")
    path.write_text(json.dumps({**json.loads(path.read_text()), **change}) if change else "")
    assert verdict(copy).state == "incomplete" and "damaged" in verdict(copy).warning


@pytest.mark.parametrize("opened", [".", "kept", "kept/run"])
def test_whoever_reads_a_copy_or_a_part_of_it_is_told_how_it_stands(copy, tmp_path, opened):
    write_run(copy / "run")
    mark = Mark("copying", time.time(), up_to=1e9, host="cn1")
    write_mark(str(copy), "one", mark)
    logs = loaded(tmp_path / opened)
    assert (logs.copies.state, logs.warnings) == ("copying", [])
    write_mark(str(copy), "one", replace(mark, written=time.time() - 61))
    logs.refresh()
    assert logs.copies.state == "incomplete" and "logged after 2001-09-" in logs.warnings[0]
    write_mark(str(copy), "one", replace(mark, state="finished"))
    logs.refresh()
    assert (logs.copies.state, logs.warnings) == ("complete", [])
