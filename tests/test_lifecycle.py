"""Starting, stopping, waking and dying."""

import json
import os
import select
import shutil
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from jupyter_tb_hpc.boards.spec import Spec

from .support.events import write_run
from .support.jupyter import PAGE_LOAD, Board, Jupyter, for_one_test
from .support.sharing import revived
from .support.system import family, is_alive, script, wait_until


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    prefix = ["env", "--default-signal=HUP"]  # under nohup it would be ignored
    with Jupyter(tmp_path_factory.mktemp("jupyter"), prefix=prefix) as server:
        yield server


@pytest.fixture
def jupyter(shared_server):
    yield from for_one_test(revived(shared_server))


def socket_of(pid):
    return next(Path(c.laddr) for c in psutil.Process(pid).net_connections("unix") if c.laddr)


def test_a_board_is_new_once_and_then_known(jupyter, tmp_path):
    first, second = jupyter.ask(write_run(tmp_path)), jupyter.ask(tmp_path)
    assert (first.status_code, second.status_code) == (201, 200)
    board = first.json()
    assert board["url"] == f"/user/a@b.org/tensorboard/{board['id']}/"
    assert 0 < board["id"] < 2**53
    assert [known["id"] for known in jupyter.boards()] == [second.json()["id"]] == [board["id"]]
    assert Board(jupyter, board).steps() == list(range(20))
    assert Board(jupyter, board).model()["memory_bytes"] > 10**7


def test_ids_never_change():
    assert Spec(("/scratch/logs",)).id == 3880289556105651
    assert Spec(("/b", "/a"), ("x", "y"), ("--tag=t",), "torch", "12", "cn2").id == 7591908091742055


def test_twenty_simultaneous_requests_start_one_worker(jupyter, tmp_path):
    write_run(tmp_path)
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda _: jupyter.ask(tmp_path), range(20)))
        assert sorted(answer.status_code for answer in answers) == [200] * 19 + [201]
        board = Board(jupyter, answers[0].json())
        assert list(pool.map(lambda _: board.runs(), range(20))) == [["."]] * 20
    assert len(family(jupyter.process.pid)) == 2


def test_a_storm_of_starts_and_stops_ends_in_order(jupyter, tmp_path):
    board = jupyter.open(write_run(tmp_path))
    with ThreadPoolExecutor(8) as pool:
        assert all(answer.ok for answer in pool.map(board.act, ["restart", "stop"] * 100))
    assert board.act("stop").json()["state"] == "stopped"
    wait_until(lambda: len(family(jupyter.process.pid)) == 1)
    board.act("restart")
    assert board.runs() == ["."] and len(family(jupyter.process.pid)) == 2


def test_only_the_user_starts_a_stopped_board(jupyter, tmp_path):
    board = jupyter.open(write_run(tmp_path))
    pid = board.until("running")["pid"]
    assert board.act("stop").json()["state"] == "stopped"
    assert not is_alive(pid)
    assert board.get("data/runs").status_code == 409
    assert "<button>Start</button>" in board.get(headers=PAGE_LOAD).text
    assert board.model()["state"] == "stopped"
    assert jupyter.ask(tmp_path).status_code == 200
    assert board.runs() == ["."]


def test_a_forgotten_board_leaves_nothing(jupyter, tmp_path):
    board = jupyter.open(write_run(tmp_path))
    pid = board.until("running")["pid"]
    address = socket_of(pid)
    assert jupyter.api("DELETE", f"boards/{board.id}").status_code == 204
    assert not is_alive(pid) and not address.parent.exists()
    assert list(jupyter.records.iterdir()) == []
    assert os.listdir(tmp_path) == ["events.out.tfevents.1"]
    page = board.get(headers=PAGE_LOAD)
    assert page.status_code == 404
    assert "No such board" in page.text and 'href="/user/a@b.org/"' in page.text


def test_a_killed_worker_fails_until_restarted(jupyter, tmp_path):
    board = jupyter.open(write_run(tmp_path))
    os.kill(board.until("running")["pid"], signal.SIGKILL)
    assert "SIGKILL" in board.until("failed")["error"]
    assert board.get("data/runs").status_code == 502
    assert "SIGKILL" in board.get(headers=PAGE_LOAD).text
    assert len(family(jupyter.process.pid)) == 1
    board.act("restart")
    assert board.runs() == ["."]


def test_a_slow_start_shows_progress_and_then_the_board(jupyter, tmp_path):
    wait = f"until [ -e {tmp_path}/go ]; do sleep 0.1; done"
    slow = script(tmp_path / "python", f'echo Welcome; {wait}; exec {sys.executable} "$@"')
    board = jupyter.open(write_run(tmp_path / "logs"), environment=str(slow))
    with ThreadPoolExecutor() as pool:
        runs = pool.submit(board.runs)
        assert "<progress" in board.get(headers=PAGE_LOAD).text
        assert not runs.done()
        (tmp_path / "go").touch()
        assert runs.result() == ["."]
    assert "<tb-webapp>" in board.get(headers=PAGE_LOAD).text


def test_a_start_that_never_ends_fails_with_its_output(launch, tmp_path):
    stuck = script(tmp_path / "python", "echo '<b>licence</b> server?' >&2; sleep 1000")
    jupyter = launch({"start_timeout": 1})
    board = jupyter.open("logs", environment=str(stuck))
    assert "did not start within 1 seconds" in board.until("failed")["error"]
    assert "&lt;b&gt;licence&lt;/b&gt; server?" in board.get(headers=PAGE_LOAD).text
    assert "<b>licence</b>" in board.log()
    assert len(family(jupyter.process.pid)) == 1


def test_a_bad_flag_gives_one_line(jupyter, tmp_path):
    error = jupyter.open(tmp_path, args=["--no_such_flag"]).until("failed")["error"]
    assert "unrecognized arguments: --no_such_flag" in error
    assert "\n" not in error and "usage" not in error


def test_flags_from_a_site_guide_are_ignored_with_a_warning(jupyter, tmp_path):
    args = "--port 6006 --host 0.0.0.0 --bind_all --path_prefix=/x --load_f true".split()  # noqa: SIM905
    board = jupyter.open(write_run(tmp_path), args=args)
    assert "--bind_all, --host, --load_fast, --path_prefix, --port" in board.warnings()
    assert [p.net_connections("inet") for p in family(board.model()["pid"])] == [[]]
    assert jupyter.open(tmp_path).id == board.id


def test_the_spelling_and_order_of_flags_do_not_matter(jupyter, tmp_path):
    board = jupyter.open(tmp_path, args=["--window_title", "a b", "--reload_interval=1"])
    assert jupyter.open(tmp_path, args=["--reload_int", "1", "--window_title=a b"]).id == board.id
    assert board.data("environment")["window_title"] == "a b"
    assert jupyter.open(tmp_path).id != board.id


@pytest.mark.parametrize("death", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_workers_die_with_jupyter_and_boards_come_back_asleep_or_stopped(jupyter, tmp_path, death):
    stopped = jupyter.open("stopped")
    stopped.act("stop")
    board = jupyter.open(write_run(tmp_path / "logs"))
    address = socket_of(board.until("running")["pid"])
    jupyter.open("other", environment=str(script(tmp_path / "python", "sleep 1000")))
    wait_until(lambda: any(p.name() == "sleep" for p in family(jupyter.process.pid)))
    processes = family(jupyter.process.pid)
    jupyter.process.send_signal(death)
    wait_until(lambda: not any(is_alive(process.pid) for process in processes))

    jupyter.restart()
    assert not address.parent.parent.exists()
    assert board.model()["state"] == "asleep"
    assert board.runs() == ["."]
    assert stopped.get("data/runs").status_code == 409


def test_a_hostile_environment(launch, tmp_path):
    long = tmp_path / ("t" * 150)
    long.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        env = {"TMPDIR": long, "XDG_RUNTIME_DIR": "/proc", "CUDA_VISIBLE_DEVICES": "0"}
        jupyter = launch(env={**env, "JUPYTER_TB_HPC_RUNTIME_DIR": long, "http_proxy": address})
        board = jupyter.open(write_run(tmp_path / "logs"))
        assert board.runs() == ["."]
        assert select.select([proxy], [], [], 0)[0] == []
    worker = psutil.Process(board.model()["pid"])
    assert worker.environ()["CUDA_VISIBLE_DEVICES"] == ""
    assert worker.nice() > psutil.Process().nice()
    assert worker.num_threads() <= 6


@pytest.fixture
def read_only_home(jupyter):
    """Before any board was saved in it."""
    shutil.rmtree(jupyter.records, ignore_errors=True)
    folders = [folder for folder, _, _ in os.walk(jupyter.home / ".local/share/jupyter")]
    for folder in folders:
        os.chmod(folder, 0o500)
    yield
    for folder in folders:
        os.chmod(folder, 0o700)


def test_a_read_only_home(jupyter, read_only_home, tmp_path):
    board = jupyter.open(write_run(tmp_path / "logs"))
    assert "Permission denied" in board.warnings()
    assert [known["id"] for known in jupyter.boards()] == [board.id]


def test_a_record_that_we_cannot_read_is_left_alone(jupyter, tmp_path):
    jupyter.records.mkdir(parents=True, exist_ok=True)
    record = jupyter.records / f"{Spec((str(write_run(tmp_path)),)).id}.json"
    record.write_text('{"version": 2}')
    assert "newer" in jupyter.api("GET", "boards").json()["warnings"][0]
    board = jupyter.open(tmp_path)
    assert "newer" in board.warnings()
    jupyter.forget_all()
    assert record.read_text() == '{"version": 2}'
    record.unlink()
    assert jupyter.api("GET", "boards").json()["warnings"] == []


def test_a_record_of_format_1_opens_and_keeps_unknown_fields(jupyter):
    saved = {"version": 1, "logdirs": ["/scratch/logs"], "names": [], "args": [], "later": 5}
    saved |= {"environment": None, "job": None, "node": None, "mirror": None, "job_ending": None}
    jupyter.records.mkdir(parents=True, exist_ok=True)
    record = jupyter.records / "3880289556105651.json"
    record.write_text(json.dumps({**saved, "opened": 1.5, "stopped": False}))
    board = Board(jupyter, jupyter.boards()[0])
    assert "/scratch/logs does not exist" in board.warnings()
    board.act("stop")
    assert json.loads(record.read_text()) == {**saved, "opened": 1.5, "stopped": True}
    assert record.stat().st_mode & 0o777 == 0o600
