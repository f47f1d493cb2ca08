"""What `complete` means on a file system that fails as NFS can."""

import contextlib
import errno
import itertools
import json
import os
import random
import shutil
import threading
from dataclasses import replace

import pytest

from jupyter_tb_hpc import read_scalars
from jupyter_tb_hpc.portable.keeping import copying, keeper, marks
from jupyter_tb_hpc.portable.keeping.processes import Doubt

from ..support.events import append, curve, opening, write_run
from ..support.keepers import Stepped, contents, verdict
from ..support.reference import loaded

EVENTS = "events.out.tfevents.1"
NO_PROCESS = 2**22 + 1


class Killed(BaseException):
    pass


def failure(number):
    return OSError(number, os.strerror(number))


class FaultyDisk:
    """Each call on a copy fails in the way that `fault(call)` names, if it names one."""

    def __init__(self, patch):
        self.fault = lambda call: None
        self._unsynced = {}  # by descriptor: the file's bytes before its first such write
        self._real = {name: getattr(os, name) for name in ("pwrite", "close", "stat")}
        self._sizes = {}
        for name in ("pwrite", "fsync", "close", "stat"):
            patch.setattr(os, name, getattr(self, name))
        patch.setattr(marks, "open", self.open_mark, raising=False)
        patch.setattr(copying.fcntl, "flock", lambda *_: None)

    def once(self, call, fault):
        faults = {call: fault}
        self.fault = lambda call: faults.pop(call, None)

    def pwrite(self, descriptor, data, offset):
        fault = self.fault("write")
        if fault == "full":
            raise failure(errno.ENOSPC)
        if descriptor not in self._unsynced:
            with open(f"/proc/self/fd/{descriptor}", "rb") as file:
                self._unsynced[descriptor] = file.read()
        written = self._real["pwrite"](
            descriptor, data[: 1 + len(data) // 2] if fault else data, offset
        )
        if fault == "killed":
            self._drop(descriptor, "zeros")
            raise Killed
        return written

    def _drop(self, descriptor, how):
        before = self._unsynced.pop(descriptor, None)
        if before is not None:
            size = os.fstat(descriptor).st_size
            os.ftruncate(descriptor, len(before))
            self._real["pwrite"](descriptor, before, 0)
            if how == "zeros":
                os.ftruncate(descriptor, size)

    def fsync(self, descriptor):
        if descriptor in self._unsynced and (fault := self.fault("fsync")):
            self._drop(descriptor, fault)
            raise failure(errno.EIO)

    def close(self, descriptor):
        fault = descriptor in self._unsynced and self.fault("close")
        if fault:
            self._drop(descriptor, fault)
        self._unsynced.pop(descriptor, None)
        self._real["close"](descriptor)
        if fault:
            raise failure(errno.EIO)

    def stat(self, path, **options):
        current = self._real["stat"](path, **options)
        if "tfevents" not in str(path):
            return current
        if not self.fault("stat"):
            self._sizes[path] = current
        return self._sizes.setdefault(path, current)

    def open_mark(self, path, mode):
        if isinstance(path, int):
            self._unsynced.pop(path, None)
        if fault := self.fault("read mark" if mode == "rb" else "write mark"):
            if isinstance(path, int):
                os.close(path)
            raise failure(errno.ESTALE if fault == "stale" else errno.ENOSPC)
        return open(path, mode)


@pytest.fixture(autouse=True)
def disk(monkeypatch):
    monkeypatch.setattr(keeper, "INTERVAL", 0.0001)
    monkeypatch.setattr(copying, "FIRST_BYTES_WAIT", 0.001)
    return FaultyDisk(monkeypatch)


@pytest.fixture
def source(tmp_path):
    return tmp_path / "scratch"


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "kept"


def killable(source, copy):
    """A keeper that others take for dead, so that they may make up for it."""
    keeping = Stepped(source, copy)
    keeping._mark = replace(keeping._mark, pid=NO_PROCESS)
    return keeping


@pytest.mark.parametrize("how", ["zeros", "shorter"])
@pytest.mark.parametrize("call", ["fsync", "close"])
@pytest.mark.parametrize("is_last", [False, True])
def test_dropped_data_is_written_again(source, copy, disk, call, how, is_last):
    append(source, curve(range(1526)))
    keeping = Stepped(source, copy).step()
    append(source, curve(range(1526, 5000)))
    disk.once(call, how)
    if not is_last:
        assert "Input/output error" in keeping.step().news[-1].warning
    assert keeping.end().state == "complete" and contents(copy) == contents(source)


@pytest.mark.parametrize("how", ["shorter", "zeros", "a hole", "all zeros", "empty"])
def test_a_tail_that_a_crash_lost_is_mended_in_place(source, copy, how):
    data = append(source, curve(range(500))).read_bytes()
    killable(source, copy).step()
    left = {"shorter": data[:999], "a hole": data[:999] + bytes(4096) + data[5095:], "empty": b""}
    left |= {"zeros": data[:999].ljust(len(data), b"\0"), "all zeros": bytes(len(data))}
    (copy / EVENTS).write_bytes(left[how])
    assert Stepped(source, copy).end().state == "complete" and contents(copy) == contents(source)


def test_two_nodes_with_one_file_name_get_a_file_each(tmp_path, copy, disk, monkeypatch):
    monkeypatch.setattr(copying, "FIRST_BYTES_WAIT", 30)
    nodes = [append(tmp_path / f"cn{n}", opening(1e9 + n) + curve(range(9))) for n in (1, 2)]
    first, second = (Stepped(path.parent, copy) for path in nodes)
    other_node = threading.Thread(target=second.step)
    has_looked = threading.Event()
    is_just_created = copying.is_just_created
    monkeypatch.setattr(
        copying, "is_just_created", lambda p: [is_just_created(p), has_looked.set()][0]
    )

    def before_first_write(call):
        if call == "write" and other_node.ident is None:
            other_node.start()
            assert has_looked.wait(30)

    disk.fault = before_first_write
    first.step()
    other_node.join()
    first.end()
    assert second.end().state == "complete"
    assert contents(copy) == {EVENTS: nodes[0].read_bytes(), f"{EVENTS}.1": nodes[1].read_bytes()}


def test_a_stale_mark_is_read_again_and_never_stops_the_last_copy(source, copy, disk):
    Stepped(write_run(source), copy).end()
    disk.once("read mark", "stale")
    assert verdict(copy).state == "complete"
    append(source, curve([20]))
    disk.fault = lambda call: call == "read mark" and "stale"
    keeping = Stepped(source, copy)
    assert keeping.finish(True, 5) and contents(copy) == contents(source)
    assert "Stale file handle" in keeping.news[-1].warning
    assert "space" not in keeping.news[-1].warning
    logs = loaded(copy)
    assert logs.copies.state is None and "Cannot tell whether" in logs.warnings[0]


def test_a_purge_makes_a_complete_copy_incomplete_until_it_is_kept_again(source, copy):
    for name in "abc":
        write_run(source / name)
    (source / "c/hparams.yaml").write_text("lr: 1")
    assert Stepped(source, copy).end().state == "complete"
    board = loaded(copy)
    shutil.rmtree(copy / "a")
    os.truncate(copy / "b" / EVENTS, len(curve(range(5))))
    (copy / "c/hparams.yaml").unlink()
    board.refresh()
    short = f"has {len(curve(range(5)))} of its {len(curve(range(20)))} bytes"
    lacks = f"a/{EVENTS} is missing; b/{EVENTS} {short}; c/hparams.yaml is missing."
    for logs in (board, loaded(copy / "c")):
        assert logs.copies.state == "incomplete" and lacks in logs.warnings[0]
    with pytest.warns(UserWarning, match="is incomplete"):
        read_scalars(copy)
    assert Stepped(source, copy).end().state == "complete" and contents(copy) == contents(source)


def test_what_goes_from_the_copy_during_the_job_is_copied_again(source, copy):
    keeping = Stepped(write_run(source), copy).step()
    (copy / EVENTS).unlink()
    assert keeping.end().state == "complete" and contents(copy) == contents(source)


def test_a_later_keepers_renaming_or_shorter_configuration_is_no_loss(source, copy):
    (write_run(source / "run") / "hparams.yaml").write_text("lr: 0.001")
    Stepped(source, copy).end()
    (source / "run/hparams.yaml").write_text("lr: 1")
    os.utime(source / "run/hparams.yaml", (1000, 1000))
    later = Stepped(source, copy).step()
    (source / "run").rename(source / "old")
    assert later.end().state == "complete" and contents(copy) == contents(source)


def test_a_source_that_never_exists_is_no_complete_copy(source, copy, tmp_path):
    ended = Stepped(source, copy).step().end()
    assert ended.state == "incomplete" and f"{source} never existed" in ended.warning
    ranks = [Stepped(path, tmp_path / "both") for path in (source, write_run(tmp_path / "rank0"))]
    ranks[0]._mark = replace(ranks[0]._mark, host="another")
    for rank in ranks:
        rank.command_began = 1e9
    assert [rank.end().state for rank in ranks] == ["incomplete", "complete"]


def test_no_other_job_excuses_a_source_that_never_existed(source, copy, tmp_path, monkeypatch):
    keepers = []
    for job, path in enumerate([write_run(tmp_path / "other"), source]):
        monkeypatch.setenv("SLURM_JOB_ID", str(job + 1))
        keepers.append(Stepped(path, copy).step())
    assert [keeping.end().state for keeping in keepers][-1] == "incomplete"


@pytest.mark.parametrize("later", ["another source", "the same, without it", "restored"])
@pytest.mark.parametrize("fault", ["full", "killed"])
def test_nobody_makes_up_for_a_file_that_was_never_copied(source, copy, disk, fault, later):
    keeping = killable(write_run(source / "a").parent, copy).step()
    write_run(source / "b")
    faults = iter(["short", fault])
    disk.fault = lambda call: call == "write" and next(faults, "full")
    with contextlib.suppress(Killed):
        keeping.step().end()
    keeping._files.close()
    disk.fault = lambda call: None
    shutil.rmtree(source / "b")
    if later == "restored":
        append(source / "b", (copy / "b" / EVENTS).read_bytes().rstrip(b"\0"))
    elif later == "another source":
        source = write_run(source.with_name("other"))
    assert Stepped(source, copy).end().state != "complete"


def test_a_purge_that_takes_a_starts_mark_with_its_files_is_seen(source, copy, tmp_path):
    Stepped(write_run(source / "first").parent, copy).end()
    old = [*copy.glob(".tb-hpc/*"), copy / "first" / EVENTS]
    Stepped(write_run(tmp_path / "node2/second").parent, copy).end()
    for path in old:
        path.unlink()
    assert f"first/{EVENTS} is missing" in verdict(copy).warning


def test_a_doubt_stays_while_the_process_that_may_log_does(source, copy):
    Stepped(write_run(source), copy).finish(True, 5, doubt=Doubt("It runs.", os.getpid()))
    assert Stepped(source, copy).end().state == "incomplete"


def test_a_blank_file_is_left_to_the_node_that_is_slow_to_fill_it(tmp_path, copy, disk):
    nodes = [append(tmp_path / f"cn{n}", opening(1e9 + n) + curve(range(9))) for n in (1, 2)]
    slow, quick = (Stepped(path.parent, copy) for path in nodes)
    waiting = [quick]
    disk.fault = lambda call: call == "write" and waiting and waiting.pop().end() and None
    assert slow.end().state == "complete"
    assert sorted(contents(copy).values()) == sorted(path.read_bytes() for path in nodes)


def test_a_linked_folder_that_does_not_answer_is_a_problem(source, copy, tmp_path, monkeypatch):
    (write_run(source) / "link").symlink_to(write_run(tmp_path / "elsewhere"))
    real = os.stat

    def stale(path, **options):
        if str(path).endswith("link"):
            raise failure(errno.ESTALE)
        return real(path, **options)

    monkeypatch.setattr(os, "stat", stale)
    assert "Stale file handle" in Stepped(source, copy).end().warning


def test_a_replaced_configuration_is_not_copied_over_its_successor(source, copy):
    (write_run(source) / "hparams.yaml").write_text("lr: 1")
    keeping = Stepped(source, copy).step()
    os.utime(new := append(source, b"lr: 2", "new"), (1000, 1000))
    new.rename(source / "hparams.yaml")
    assert keeping.step().end().state == "complete" and contents(copy) == contents(source)


def test_zeros_in_the_source_are_copied_again_once_they_are_filled(source, copy):
    data = curve(range(900))
    path = append(source, data[:9000] + bytes(4096) + data[13096:])
    keeping = Stepped(source, copy).step()
    path.write_bytes(data)
    assert keeping.end().state == "complete" and contents(copy) == {EVENTS: data}


@pytest.mark.parametrize("linked", ["a", f"a/{EVENTS}"])
def test_a_copy_is_checked_through_a_link_and_for_zeros(source, copy, tmp_path, linked):
    Stepped(write_run(source / "a").parent, copy).end()
    path = copy / "a" / EVENTS
    path.write_bytes(path.read_bytes()[:-200] + bytes(200))
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / os.path.basename(linked)).symlink_to(copy / linked)
    assert f"a/{EVENTS} ends in zeros" in loaded(tmp_path / "links").warnings[0]


def test_a_killed_keeper_is_made_up_for_after_a_renaming(source, copy):
    keeping = killable(write_run(source / "tmp").parent, copy).step()
    (source / "tmp").rename(source / "run")
    keeping.step()
    assert Stepped(source, copy).end().state == "complete"


def test_a_released_mark_still_counts(copy):
    write_run(copy)
    released = {"version": 1, "state": "finished", "written": 1e9, "up_to": 1e9, "problem": None}
    released |= {"has_lost": False, "host": "cn2", "pid": 1, "attempt": None, "files": {EVENTS: 7}}
    append(copy / ".tb-hpc", json.dumps(released).encode(), "a.json")
    assert verdict(copy).state == "complete"


FAULTS = {
    "write": ["full", "short", "killed"],
    "fsync": ["zeros", "shorter"],
    "close": ["zeros", "shorter"],
    "stat": 6 * ["stale"],
    "read mark": 6 * ["stale"],
    "write mark": ["full"],
}


@pytest.mark.parametrize("seed", range(60))
def test_after_any_faults_a_copy_equals_its_source_or_is_not_complete(source, copy, disk, seed):
    chance = random.Random(seed)
    rate = chance.choice([0.02, 0.05, 0.1])
    steps = itertools.count()

    def log():
        data = curve(itertools.islice(steps, chance.randint(1, 150)))
        os.utime(append(source / chance.choice("ab"), data), (1000, 1000 + next(steps)))

    def fault(call):
        return chance.choice(FAULTS[call]) if chance.random() < rate * len(FAULTS[call]) else None

    log()
    keepers = {0: killable(source, copy).step()}
    disk.fault = fault
    for _ in range(chance.randint(1, 25)):
        which = chance.randrange(2)
        keeping = keepers.pop(which, None) or killable(source, copy)
        if chance.random() < 0.6:
            log()
        with contextlib.suppress(Killed):
            keepers[which] = keeping.step()
        if which not in keepers:
            keeping._files.close()
    for keeping in keepers.values():
        with contextlib.suppress(Killed):
            keeping.finish(True, 5)
    disk.fault = lambda call: None
    if verdict(copy).state == "complete":
        assert contents(copy) == contents(source)
    # Nor is any fault for good, unless a full disk has cost a keeper its whole mark.
    state = Stepped(source, copy).end().state
    assert contents(copy) == contents(source)
    assert state == "complete" or marks.EMPTY in marks.read_marks(str(copy)).values()
