"""A worker or a mount that is slow, or does not answer at all."""

import contextlib
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urljoin

import psutil
import pytest

from jupyter_tb_hpc.boards.record import Record
from jupyter_tb_hpc.boards.spec import Spec

from .support import envs
from .support.events import (
    append,
    curve,
    image,
    many_scalars,
    png,
    record,
    write_more_than_buffers_hold,
    write_run,
)
from .support.jupyter import PAGE_LOAD, Jupyter
from .support.slowfs import slow_mount
from .support.system import (
    PROMISED_SECONDS,
    as_user,
    public_directory,
    started,
    suspended,
    unix_user,
    wait_until,
)

SUMMARIES = ".cache/jupyter-tb-hpc/summaries"


@pytest.fixture
def jupyter(empty_jupyter):
    return empty_jupyter


@pytest.fixture
def mount(tmp_path):
    with slow_mount(tmp_path / "nfs") as mount:
        yield mount


def write_images(folder, count):
    pictures = [image(f"picture/{number}", 1, png(8, number)) for number in range(count)]
    append(write_run(folder), b"".join(map(record, pictures)))


def six_at_a_time(board, routes):
    """As a browser asks. Gives up, as its user would, if one request waits too long."""
    with ThreadPoolExecutor(6) as pool:
        return list(
            pool.map(lambda r: board.client.get(board.url + r, timeout=PROMISED_SECONDS), routes)
        )


def test_a_suspended_worker_frees_its_requests_says_so_and_recovers(jupyter, tmp_path):
    board = jupyter.open(write_run(tmp_path))
    with suspended(board.until("running")["pid"]):
        answers = six_at_a_time(board, ["data/runs"] * 60)
        assert {answer.status_code for answer in answers} == {504}
        assert "worker does not answer" in answers[0].json()["message"]
        assert "worker does not answer" in wait_until(lambda: board.model()["unresponsive"])
        assert "worker does not answer" in board.get(headers=PAGE_LOAD).text
    wait_until(lambda: not board.model()["unresponsive"])
    assert board.runs() == ["."] and board.warnings() == ""


def test_paused_downloads_hold_up_no_other_request(jupyter, tmp_path):
    run = write_more_than_buffers_hold(tmp_path)
    board = jupyter.open(tmp_path)
    with contextlib.ExitStack() as stack:
        for _ in range(9):
            stack.enter_context(board.get("_hpc/scalars", stream=True))
        assert board.runs() == [run]


@pytest.mark.site
def test_a_mount_that_hangs_under_images(jupyter, mount):
    for run in range(12):
        write_images(mount.backing / f"logs/{run}", 3)
    board = jupyter.open(mount.path / "logs", args=["--reload_interval=0"])
    wait_until(lambda: len(board.runs()) == 12)
    routes = [
        f"data/plugin/images/individualImage?{found['query']}"
        for run, tags in board.data("plugin/images/tags").items()
        for tag in tags
        for found in board.data("plugin/images/images", run=run, tag=tag)
    ]
    with mount.hanging("logs"):
        assert {answer.status_code for answer in six_at_a_time(board, routes)} == {504}
        assert f"{mount.path}/logs/" in board.model()["unresponsive"]
        assert len(board.steps("0")) == 20
    wait_until(lambda: not board.model()["unresponsive"])
    assert all(answer.ok for answer in six_at_a_time(board, routes)) and board.warnings() == ""


@pytest.mark.site
@pytest.mark.parametrize(("call", "path"), [("any", "b"), ("read", "b/events.out.tfevents.1")])
def test_one_directory_hangs_or_one_file_waits_for_tape(jupyter, mount, tmp_path, call, path):
    live, slow = write_run(tmp_path / "a"), write_run(mount.backing / "b")
    board = jupyter.open(live, mount.path / "b")
    wait_until(lambda: len(board.steps("b")) == 20)
    with mount.hanging(path, call):
        for step in (20, 21):
            for folder in (live, slow):
                append(folder, curve([step]))
            wait_until(lambda step=step: board.steps("a")[-1] == step)
        assert wait_until(lambda: f"{mount.path}/{path} does not answer" in board.warnings())
        assert len(board.steps("b")) == 20
        refusal = jupyter.api("GET", f"boards/{board.id}/scalars")
        assert refusal.status_code == 424 and "does not answer" in refusal.json()["message"]
    wait_until(lambda: len(board.steps("b")) == 22 and board.warnings() == "")


@pytest.mark.site
def test_a_relative_path_that_hangs_in_one_folder_opens_in_another(jupyter, mount, tmp_path):
    write_run(tmp_path / "logs")
    with mount.hanging("logs"):
        assert "does not answer" in jupyter.refusal("logs", cwd=str(mount.path))
        assert jupyter.open("logs", cwd=str(tmp_path)).runs() == ["."]


@pytest.mark.site
def test_3000_saved_boards_on_a_slow_home(launch, tmp_path):
    with slow_mount(tmp_path / "nfs", milliseconds=3) as home:
        records = [Record(Spec((f"/logs/{n}",)), opened=n) for n in range(3000)]
        for record_ in records:
            text = json.dumps(record_.as_json()).encode()
            path = append(home.backing / "tb-hpc/boards", text, f"{record_.spec.id}.json")
            os.utime(path, (record_.opened, record_.opened))
        jupyter = launch(env={"JUPYTER_DATA_DIR": home.path, "JUPYTER_RUNTIME_DIR": tmp_path})

        def recent():
            return jupyter.api("GET", "boards?recent=3").json()

        first = wait_until(lambda: recent()["boards"])
        assert first[0]["opened"] > 2900
        assert jupyter.api("GET", f"boards/{records[0].spec.id}").ok
        new = jupyter.open(write_run(tmp_path / "logs"))
        assert new.warnings() == "" and (path.parent / f"{new.id}.json").exists()
        wait_until(lambda: recent()["older"] == 2998, 90)
        assert [board["opened"] for board in recent()["boards"][1:]] == [2999, 2998]
        assert len(jupyter.boards()) == 3001
        jupyter.stop()


@pytest.mark.site
def test_at_the_limit_of_processes_a_board_works_or_names_the_limit():
    with public_directory() as folder, unix_user(folder) as user:
        python, limit = envs.site() / "bin/python", ["prlimit", "--nproc=16"]
        with (
            Jupyter(folder / "j", python=python, user=user, prefix=limit) as jupyter,
            contextlib.ExitStack() as stack,
        ):
            for run in range(20):
                write_run(folder / f"logs/{run}")
            outcomes = set()
            for _ in range(16):
                answer = jupyter.ask(folder / "logs")
                if answer.ok:
                    answer = jupyter.client.get(f"{jupyter.origin}{answer.json()['url']}data/runs")
                assert answer.ok or "`ulimit -u`" in answer.text
                outcomes.add(answer.ok)
                jupyter.forget_all()
                stack.enter_context(started(*as_user(user), "sleep", "600"))
            assert outcomes == {True, False}


def bytes_read(board):
    wait_until(lambda: board.steps()[-1:] == [999_999])
    return psutil.Process(board.model()["pid"]).io_counters().read_chars


@pytest.fixture(scope="module")
def long_file(tmp_path_factory):
    data = many_scalars(range(10**6), {"loss": range(10**6)})
    return append(tmp_path_factory.mktemp("long"), data)


def test_a_new_jupyter_reads_only_what_is_new(jupyter, long_file):
    first = bytes_read(jupyter.open(long_file))
    wait_until(lambda: list((jupyter.home / SUMMARIES).glob("*.summary")))
    jupyter.restart()
    assert first - bytes_read(jupyter.open(long_file)) > 0.95 * long_file.stat().st_size


def test_with_no_room_for_summaries_a_new_board_reads_all_again(launch, long_file):
    jupyter = launch({"index_size": 0})
    first = bytes_read(jupyter.open(long_file))
    jupyter.forget_all()
    assert first - bytes_read(jupyter.open(long_file)) <= 0.95 * long_file.stat().st_size
    assert not (jupyter.home / SUMMARIES).exists()


def test_all_boards_name_one_address_for_tensorboards_script(jupyter, tmp_path):
    def script_of(page):
        return urljoin(page.url, re.search(r'<script src="([^"]*index\.js[^"]*)"', page.text)[1])

    first, second = jupyter.open(tmp_path / "a"), jupyter.open(tmp_path / "b")
    old = jupyter.open(tmp_path / "a", environment=str(envs.oldest() / "bin/python"))
    address = script_of(first.get())
    assert address == script_of(second.get("experiment/superseded/")) != script_of(old.get())
    first.act("stop")
    for board in (second, old):
        assert jupyter.client.get(script_of(board.get())).content == board.get("index.js").content
    assert "max-age" in jupyter.client.get(address).headers["Cache-Control"]
