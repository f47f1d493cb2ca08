"""What people type and paste for a log directory. The magic follows the same rules."""

import os
import shlex
from urllib.parse import quote

import pytest

from .support.events import write_run
from .support.jupyter import PAGE_LOAD, Kernel
from .support.odd_names import ODD_NAMES
from .support.system import wait_until


@pytest.fixture(scope="module")
def kernel(shared_server):
    with Kernel(shared_server) as kernel:
        yield kernel


def test_every_spelling_of_a_path_is_the_same_board(jupyter, kernel):
    scratch = jupyter.root.parent / "scratch"
    logs = write_run(scratch / "my logs")
    for link in (jupyter.home / "x", jupyter.root / "link", jupyter.root.parent / "work"):
        link.symlink_to(logs)
    board = jupyter.open(logs)
    assert board.runs() == ["."]
    shared = ["../scratch/my logs", "~/x", "$SCRATCH/my logs", "${WORK}", "link", f"{logs}/"]
    shared += [f"file://{quote(str(logs))}", f"{logs}/events.out.tfevents.1"]
    pasted = [f"  {logs} ", f"{logs}\r\n", f'"{logs}"', f" '{logs}'\n", f"\u201c{logs}\u201d"]
    pasted += [f"\ufeff{logs}\u00a0", f"{logs}/../my logs", f"{scratch}//./my logs", '"~/x"']
    assert {jupyter.open(text).id for text in shared + pasted} == {board.id}
    assert jupyter.open("my logs", cwd=str(scratch)).id == board.id
    assert jupyter.open(logs, "link").id == board.id
    assert {kernel.board(f"--logdir {shlex.quote(text)}").id for text in shared} == {board.id}


def test_a_name_that_is_odd_in_every_way_is_one_directory(jupyter, kernel):
    name = "".join(ODD_NAMES)
    write_run(jupyter.root / name / name)
    board = jupyter.open(name)
    (run,) = board.runs()
    assert run == os.fsencode(name).decode(errors="backslashreplace")
    assert len(board.steps(run)) == 20
    shown = kernel.run(
        f"import tensorboard.notebook as n; n.start({f'--logdir={shlex.quote(name)}'!a})"
    )
    assert f"/{board.id}/" in shown
    board.act("stop")
    page = board.get(headers=PAGE_LOAD).text
    assert "<img" not in page and "&lt;img" in page
    assert not (jupyter.root / "pwned").exists()


def test_a_directory_that_is_not_there_yet_fills_when_it_appears(jupyter, tmp_path):
    board = jupyter.open(tmp_path / "soon/logs")
    assert "does not exist yet" in board.warnings()
    assert os.listdir(tmp_path) == []
    write_run(tmp_path / "soon/logs/first")
    wait_until(lambda: board.runs() == ["first"])
    assert board.warnings() == ""


def test_refusals_name_their_cause(jupyter, kernel, tmp_path):
    (tmp_path / "closed").mkdir(mode=0)
    (tmp_path / "notes.txt").touch()
    (tmp_path / "loop").symlink_to("loop")
    causes = {
        f"{tmp_path}/closed": "Permission denied",
        f"{tmp_path}/closed/inside": "Permission denied",
        "$NOT_SET/logs": "$NOT_SET is not set",
        f"{tmp_path}/notes.txt": "not an event file",
        f"{tmp_path}/loop": "symbolic links",
        "~nobody-at-all/x": "no user",
        "file://host/x": "another host",
        "  ": "is empty",
    }
    for text, cause in causes.items():
        assert cause in jupyter.refusal(text)
        assert cause in kernel.run(f"%tensorboard --logdir {shlex.quote(text)}")
    assert "is empty" in jupyter.refusal("")


def test_traces_without_event_files_open_with_a_note(jupyter, tmp_path):
    (tmp_path / "worker0.pt.trace.json").write_text("{}")
    board = jupyter.open(tmp_path)
    assert "no event files" in board.warnings()
    assert not board.model()["empty"]


def test_a_glob_reads_only_its_matches_and_picks_up_new_ones(jupyter, kernel):
    for name in ("exp_1", "exp_2/train", "other"):
        write_run(jupyter.root / "[sweep]" / name)
    board = jupyter.open("[sweep]/exp_*")
    assert board.runs() == ["exp_1", "exp_2/train"]
    write_run(jupyter.root / "[sweep]/exp_3")
    wait_until(lambda: board.runs() == ["exp_1", "exp_2/train", "exp_3"])
    assert kernel.board("--logdir [sweep]/exp_*").id == board.id
    assert jupyter.open("[sweep]/**/train").runs() == ["exp_2/train"]


def test_compared_directories_get_short_distinct_names(jupyter, tmp_path):
    folders = [write_run(tmp_path / name) for name in ("a/logs", "b/logs", "c/unique")]
    write_run(tmp_path / "a/logs/eval")
    write_run(tmp_path / "a/unchosen")
    board = jupyter.open(*folders)
    assert board.runs() == ["a/logs", "a/logs/eval", "b/logs", "unique"]
    assert jupyter.open(*reversed(folders)).id == board.id


def test_nested_directories_get_no_link_written_into_them(jupyter, tmp_path):
    outer, inner = write_run(tmp_path / "a"), write_run(tmp_path / "b")
    assert jupyter.open(outer, inner, names=["x", "x/y"]).runs() == ["x", "x/y"]
    assert os.listdir(outer) == ["events.out.tfevents.1"]


def test_oversized_requests_are_refused(jupyter):
    assert "limit of 256" in jupyter.refusal(*range(257))
    assert "over 1 MB" in jupyter.refusal("x" * 2**20)
    assert "too long" in jupyter.refusal("x" * 5000)
