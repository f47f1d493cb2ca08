"""`jupyter tb-hpc keep`, with no scheduler and no server."""

import contextlib
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

import jupyter_tb_hpc
from jupyter_tb_hpc import read_scalars
from jupyter_tb_hpc.cli.list import copy_text
from jupyter_tb_hpc.portable.keeping import notices
from jupyter_tb_hpc.portable.keeping.marks import read_marks, write_mark
from jupyter_tb_hpc.portable.wire import ScriptCopies

from .support import docs, envs
from .support.commands import in_this_process
from .support.events import append, curve, write_run
from .support.jupyter import PLAIN_PATH, WITHOUT_OVERRIDE
from .support.keepers import contents, verdict
from .support.slowfs import slow_mount
from .support.system import family, run, started, wait_until

KEEP = [envs.BIN / "jupyter-tb-hpc", "keep"]
# It starts one more Python, which could disturb what the command inherits.
THROUGH_JUPYTER = [envs.BIN / "jupyter", "tb-hpc", "keep"]
COUNTING = """
import os, signal, sys
for name in ("USR1", "USR2", "TERM", "INT", "URG", "ABRT"):
    signal.signal(getattr(signal, "SIG" + name), lambda n, _: os.write(1, b"%d\\n" % n))
os.write(1, b"ready\\n")
sys.stdin.read()
"""


@pytest.fixture
def jupyter(empty_jupyter):
    return empty_jupyter


def kept(tmp_path, *command, paths=("logs", "copy"), keep=KEEP, **options):
    words = [*keep, *paths, "--", *command]
    return subprocess.run(words, cwd=tmp_path, capture_output=True, timeout=60, **options)


@contextlib.contextmanager
def keeping(tmp_path, *command, keep=KEEP):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    words = ["env", "--default-signal", *keep, "logs", "copy", "--", *command]
    with subprocess.Popen(words, cwd=tmp_path, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def has_witnesses(process):
    with contextlib.suppress(psutil.Error):
        return [child.name() for child in psutil.Process(process.pid).children()].count("cat") == 2


def to_every_process(pid, number):
    """As Slurm does at some sites."""
    for process in family(pid):
        process.send_signal(number)


def test_arguments_streams_descriptors_and_status_pass_through(tmp_path):
    write_run(tmp_path / "logs")
    reading, writing = os.pipe()
    text = f'cat; printf "%s|" "$@" >&2; echo more >/dev/fd/{writing}; exit 7'
    command = ["sh", "-c", text, "sh", "--", "a b", "--help"]
    result = kept(tmp_path, *command, keep=THROUGH_JUPYTER, input=b"\xff\0in", pass_fds=[writing])
    assert (result.returncode, result.stdout, result.stderr) == (7, b"\xff\0in", b"--|a b|--help|")
    assert os.read(reading, 9) == b"more\n" and len(read_scalars(tmp_path / "copy")) == 20
    os.close(reading)
    os.close(writing)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGSEGV])
def test_it_ends_by_the_signal_that_ended_the_command_after_the_last_copy(tmp_path, number):
    write_run(tmp_path / "made")
    result = kept(tmp_path, "sh", "-c", f"ulimit -c 0; mv made logs; kill -{number.value} $$")
    assert result.returncode == -number and len(read_scalars(tmp_path / "copy")) == 20


@pytest.mark.parametrize("prefix", ["", "import os; os.setpgrp()"], ids=["plain", "own group"])
@pytest.mark.parametrize("send", [os.kill, os.killpg, to_every_process])
def test_the_command_gets_each_signal_once(tmp_path, send, prefix):
    keep = KEEP if prefix else THROUGH_JUPYTER
    with keeping(tmp_path, sys.executable, "-c", prefix + COUNTING, keep=keep) as process:
        assert process.stdout.readline() == b"ready\n"
        for names in (["USR1", "TERM"], ["INT", "URG", "ABRT"], ["TERM"]):
            numbers = sorted(signal.Signals[f"SIG{name}"] for name in names)
            wait_until(lambda: has_witnesses(process))
            for number in numbers:
                send(process.pid, number)
            assert sorted(int(process.stdout.readline()) for _ in numbers) == numbers
            os.kill(process.pid, signal.SIGUSR2)  # so that a second one would come before this
            assert int(process.stdout.readline()) == signal.SIGUSR2
        assert process.communicate(timeout=30)[0] == b"" and process.returncode == 0


def test_a_trainer_that_flushes_after_its_shell_has_died_loses_nothing(tmp_path):
    trainer = Path(__file__).parent / "support/trainer.py"
    with keeping(tmp_path, "sh", "-c", f"{sys.executable} {trainer} logs .; echo done") as process:
        wait_until((tmp_path / "began-0").exists)
        os.killpg(process.pid, signal.SIGTERM)
        assert process.wait(30) == -signal.SIGTERM
    written = list(map(int, (tmp_path / "written").read_text().split()))
    assert read_scalars(tmp_path / "copy").step.tolist() == written


@pytest.mark.parametrize("may_log", [False, True])
def test_what_the_command_leaves_running_is_not_waited_for_but_may_cast_doubt(tmp_path, may_log):
    write_run(tmp_path / "logs")
    stray = f"{sys.executable} -c 'import time; time.sleep(99)'" if may_log else "sleep 99"
    (tmp_path / "no-shebang").write_text(f"{stray} >/dev/null 2>&1 &")
    (tmp_path / "no-shebang").chmod(0o700)
    with keeping(tmp_path, "./no-shebang") as process:
        assert process.wait(30) == 0
        assert (b"still ran, and may log more" in process.stderr.read()) == may_log


def test_a_signal_that_nohup_ignores_stays_ignored(tmp_path):
    result = kept(
        tmp_path, "sh", "-c", "kill -HUP $$; echo alive", keep=["nohup", *THROUGH_JUPYTER]
    )
    assert result.stdout == b"alive\n"


def test_the_copy_is_a_live_board_and_a_clean_up_loses_nothing(tmp_path, jupyter):
    write_run(tmp_path / "logs/run")
    (tmp_path / "last").write_bytes(curve([21]))
    text = "read line; cat last >>logs/run/events.out.tfevents.1; rm -r logs"
    with keeping(tmp_path, "sh", "-c", text) as process:
        wait_until((tmp_path / "copy/run").exists)
        board = jupyter.open(tmp_path / "copy")
        append(tmp_path / "logs/run", curve([20]))
        wait_until(lambda: board.runs() and board.steps("run") == list(range(21)))
        assert board.after_a_refresh()["mirror_state"] == "copying"
        assert process.communicate(b"\n", timeout=30) == (b"", b"")
    wait_until(lambda: board.steps("run") == list(range(22)))
    wait_until(lambda: board.warnings() == "" and board.model()["mirror_state"] == "complete")


def test_the_list_follows_a_copy_whose_board_nobody_looks_at(tmp_path, jupyter):
    write_run(tmp_path / "logs/run")
    with keeping(tmp_path, "sh", "-c", "read line") as process:
        wait_until((tmp_path / "copy/run").exists)
        board = jupyter.open(tmp_path / "copy")
        wait_until(lambda: board.model()["mirror_state"] == "copying")
        posted = set(notices.notices_of(process.pid))
        copies = notices.copies_of([f"{tmp_path}/logs/run"], posted)
        assert copies == ScriptCopies([f"{tmp_path}/copy/run"])
        process.kill()
    # A killed keeper's last sign ages, until that is too long ago.
    (mark,) = (tmp_path / "copy/.tb-hpc").glob("*.json")
    saved = read_marks(str(tmp_path / "copy"))[mark.stem]
    write_mark(str(tmp_path / "copy"), mark.stem, replace(saved, written=time.time() - 45))
    wait_until(lambda: jupyter.boards()[0]["mirror_age"] > 45)
    assert re.fullmatch(r" \(copy: copying, \d\d s ago\)", copy_text(jupyter.boards()[0]))
    wait_until(lambda: jupyter.boards()[0]["mirror_state"] == "incomplete")


def test_a_copy_of_only_a_part_of_a_boards_logs_says_so():
    copies = notices.copies_of(["/node/7"], [notices.Notice("/node/7/logs", "/home/kept")])
    assert copies.folders == ["/home/kept"] and "Any other logs in /node/7 were not" in copies.gap
    assert notices.copies_of(["/node/7"], [notices.Notice("/other", "/kept")]) == ScriptCopies([])


@pytest.mark.parametrize(
    ("paths", "words"),
    [
        (["logs", "a file/copy"], "Not a directory"),
        (["logs", "logs/copy"], "overlap"),
        (["logs", "."], "overlap"),
        (["", "copy"], "Is a variable unset?"),
        (["logs", "s3://bucket"], "is no path"),
        (["mistyped", "copy"], "never existed on"),
    ],
)
def test_a_fault_in_copying_is_reported_and_stops_nothing(tmp_path, paths, words):
    write_run(tmp_path / "logs")
    (tmp_path / "a file").touch()
    result = kept(tmp_path, "sh", "-c", "echo trained; exit 3", paths=paths)
    assert (result.returncode, result.stdout) == (3, b"trained\n")
    assert words in result.stderr.decode() and b"Traceback" not in result.stderr
    assert os.listdir(tmp_path / "logs") == ["events.out.tfevents.1"]


def test_a_source_that_never_exists_leaves_an_incomplete_copy(tmp_path, jupyter):
    assert kept(tmp_path, "sh", "-c", "exit 3").returncode == 3
    board = jupyter.open(tmp_path / "copy")
    assert "never existed" in board.warnings() and board.model()["mirror_state"] == "incomplete"


def test_a_board_and_its_export_see_a_purge_of_a_complete_copy(tmp_path, jupyter):
    for name in "ab":
        write_run(tmp_path / "logs" / name)
    kept(tmp_path, "true")
    board = jupyter.open(tmp_path / "copy")
    assert board.warnings() == "" and board.model()["mirror_state"] == "complete"
    shutil.rmtree(tmp_path / "copy/a")
    wait_until(lambda: "a/events.out.tfevents.1 is missing" in board.warnings())
    assert board.model()["mirror_state"] == "incomplete"
    for command in ("export", "snapshot"):
        result = in_this_process(command, tmp_path / "copy", "-o", tmp_path / "out")
        assert "is missing" in result.stderr


@pytest.mark.site
def test_on_a_mount_that_fails_a_copy_equals_its_source_or_is_not_complete(tmp_path):
    """TB_HPC_FAULTY_JOBS makes the series longer."""
    chance = random.Random(0)
    verdicts = Counter()
    with slow_mount(tmp_path / "nfs") as mount:
        for job in map(str, range(int(os.environ.get("TB_HPC_FAULTY_JOBS", "2")))):
            source = write_run(tmp_path / job / "a").parent
            words = [*KEEP, source, mount.path / job, "--", "cat"]
            with mount.hanging(job, "faults"), contextlib.ExitStack() as stack:
                pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
                keepers = [stack.enter_context(subprocess.Popen(words, **pipes)) for _ in range(2)]
                for step in range(12):
                    append(source / chance.choice("ab"), curve(range(99 * step, 99 * step + 99)))
                    time.sleep(chance.random() / 4)  # a trainer's pace, not a wait for anything
                if chance.random() < 0.25:
                    keepers[0].kill()
            state = verdict(mount.backing / job).state
            verdicts[state, contents(mount.backing / job) == contents(source)] += 1
    print("By state, and whether the copy equals its source:", dict(verdicts))
    assert not verdicts["complete", False]


def test_a_closed_folder_on_path_does_not_pass_for_the_cause(tmp_path):
    (tmp_path / "closed").mkdir(mode=0)
    (tmp_path / "plain-file").touch()
    env = {**os.environ, "PATH": f"{tmp_path}/closed:{tmp_path}:{os.environ['PATH']}"}
    for name, status, cause in (("typo", 127, b"No such program"), ("plain-file", 126, b"denied")):
        result = kept(tmp_path, name, keep=[*WITHOUT_OVERRIDE, *KEEP], env=env)
        assert result.returncode == status and cause in result.stderr


def test_a_wrong_command_line_says_what_is_right(tmp_path):
    missing = kept(tmp_path, "no-such-trainer")
    assert missing.returncode == 127 and b"Cannot run no-such-trainer" in missing.stderr
    no_dashes = subprocess.run([*KEEP, "logs", "copy", "python", "train.py"], capture_output=True)
    assert no_dashes.returncode == 1 and b"SOURCE DEST -- COMMAND" in no_dashes.stderr
    assert b"before the command" in kept(tmp_path).stderr


@pytest.mark.parametrize("name", ["lr=0.1,bs=32 [x] caf\u00e9", os.fsdecode(b"\xff")])
def test_paths_as_people_type_them(tmp_path, name):
    write_run(tmp_path / name / name)
    env = {**os.environ, "HOME": str(tmp_path), "WHERE": name}
    result = kept(tmp_path, "true", paths=["~/$WHERE/", f" ./new/../copy/{name}\r"], env=env)
    assert result.stderr == b"" and len(read_scalars(tmp_path / "copy" / name / name)) == 20


def test_it_needs_only_the_standard_library(tmp_path):
    write_run(tmp_path / "logs")
    env = {**os.environ, "PYTHONPATH": str(Path(jupyter_tb_hpc.__file__).parent.parent)}
    bare = [sys.executable, "-S", "-c", "from jupyter_tb_hpc.cli.main import main; main()", "keep"]
    assert kept(tmp_path, "true", keep=bare, env=env).stderr == b""
    assert len(read_scalars(tmp_path / "copy")) == 20


def test_as_one_file_it_runs_on_the_oldest_python_without_this_package(tmp_path):
    (tmp_path / "train.py").write_text("raise SystemExit(4)")
    write_run(tmp_path / "SOURCE")
    once, in_job = docs.block("docs/jobs.md", "--standalone").splitlines()
    env = {"HOME": str(tmp_path), "PATH": f"{envs.BIN}:/usr/bin:/bin"}
    offered = run("bash", "-c", once, env=env).partition("write: ")[2]
    env["PATH"] = f"{envs.oldest()}/bin:/usr/bin:/bin"
    for line in (in_job, offered.replace("COMMAND...", "python train.py")):
        result = subprocess.run(["bash", "-c", line], cwd=tmp_path, env=env, capture_output=True)
        assert (result.returncode, result.stderr) == (4, b"")
        assert len(read_scalars(tmp_path / "DEST")) == 20
        shutil.rmtree(tmp_path / "DEST")


def test_the_line_in_its_help_needs_no_path_and_the_docs_line_finishes_a_killed_copy(tmp_path):
    logs = write_run(tmp_path / "SOURCE")
    env = {"HOME": str(tmp_path), "PATH": f"{envs.BIN}:/usr/bin:/bin"}
    usage = run("bash", "-c", docs.inline("docs/jobs.md", "jupyter tb-hpc keep --help"), env=env)
    line = usage.splitlines()[-1].replace("COMMAND...", "sleep 99")
    with started("bash", "-c", line, cwd=tmp_path, env={"PATH": PLAIN_PATH}) as keeper:
        wait_until(lambda: list(tmp_path.glob("DEST/events*")))
        wait_until(lambda: "events" in "".join(marks_in(tmp_path / "DEST")))
        for process in family(keeper.pid):
            process.kill()
    append(logs, curve([20]))
    finish = docs.inline("docs/jobs.md", "jupyter tb-hpc keep SOURCE DEST -- true")
    run("bash", "-c", finish, cwd=tmp_path, env=env)
    assert [json.loads(mark)["state"] for mark in marks_in(tmp_path / "DEST")] == ["finished"]
    assert len(read_scalars(tmp_path / "DEST")) == 21


def marks_in(copy):
    return [path.read_text() for path in copy.glob(".tb-hpc/*.json")]
