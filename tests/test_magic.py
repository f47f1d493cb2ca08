"""`%tensorboard` in real kernels."""

import base64
import contextlib
import functools
import json
import os
import re
import signal
import sys

import pytest
from jupyter_server.auth import passwd

from jupyter_tb_hpc.magic.standin import BINARY_VARIABLE

from .support import envs
from .support.events import write_run
from .support.jupyter import PAGE_LOAD, PASSWORD, Jupyter, Kernel, for_one_test
from .support.sharing import revived
from .support.system import family, is_alive, need_program, run, wait_until


@pytest.fixture(scope="module")
def info_folder(tmp_path_factory):
    """Where the magic looks for TensorBoards. Its parent is the server's TMPDIR."""
    folder = tmp_path_factory.mktemp("tmp") / ".tensorboard-info"
    folder.mkdir()
    return folder


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, info_folder):
    # Jupyter never ends if it begins to restart a dead kernel while it is shutting down.
    config = {"KernelManager": {"autorestart": False}}
    folder, env = tmp_path_factory.mktemp("jupyter"), {"TMPDIR": info_folder.parent}
    with Jupyter(folder, config=config, env=env) as server:
        yield server


@pytest.fixture
def mortal(shared_server, info_folder):
    """The module's server with no boards or stand-ins, for a test that may end it."""
    revived(shared_server).forget_all()
    wait_until(lambda: not list(info_folder.iterdir()))
    return shared_server


@pytest.fixture
def jupyter(mortal):
    yield from for_one_test(mortal)


@functools.cache
def kernel_in(jupyter, _process):
    return Kernel(jupyter).__enter__()


@pytest.fixture
def kernel(mortal):
    """One kernel, for as long as the server's process lives."""
    return kernel_in(mortal, mortal.process)


def standin_of(kernel, arguments):
    return int(re.search(r"!kill (\d+)", kernel.run(f"%tensorboard {arguments}"))[1])


def test_one_board_lives_through_reruns_interrupts_and_restarts(jupyter, kernel):
    tile = jupyter.open(write_run(jupyter.root / "shared"))
    pid = tile.until("running")["pid"]
    assert kernel.board("--logdir shared").id == kernel.board("--logdir shared").id == tile.id
    kernel.act("interrupt")
    kernel.act("restart")
    kernel.run("%load_ext tensorboard")
    assert kernel.board("--logdir shared").id == tile.id
    assert [(board["state"], board["pid"]) for board in jupyter.boards()] == [("running", pid)]


def test_kills_never_leave_a_dead_frame(jupyter, kernel, info_folder):
    write_run(jupyter.root / "killed")
    arguments = "--logdir killed"
    board = kernel.board(arguments)
    standin = standin_of(kernel, arguments)
    os.kill(board.model()["pid"], signal.SIGKILL)
    wait_until(lambda: not is_alive(standin))
    assert kernel.board(arguments).runs() == ["."]

    standin = standin_of(kernel, arguments)
    os.kill(standin, signal.SIGKILL)
    wait_until(lambda: not list(info_folder.glob(f"pid-{standin}-*")))
    assert kernel.board(arguments).runs() == ["."]

    standin = standin_of(kernel, arguments)
    kernel.run(f"!kill {standin}")
    board.until("stopped")
    wait_until(lambda: not is_alive(standin))
    assert kernel.board(arguments).runs() == ["."]


def test_arguments_work_as_in_stock_tensorboard(jupyter, kernel):
    write_run(jupyter.root / "x")
    write_run(jupyter.root / "y/deep")
    assert "usage: tensorboard" in kernel.run("%tensorboard --help")
    assert "Found event files in" in kernel.run("%tensorboard --inspect --logdir x")
    assert jupyter.boards() == []
    assert kernel.board("--logdir_spec a:x,b:y").runs() == ["a", "b/deep"]
    assert kernel.board("serve --logdir=x --port 6006").id == jupyter.open("x").id
    shown = kernel.run("%tensorboard --logdir x --nonsense")
    assert "unrecognized arguments: --nonsense" in shown
    assert "usage" not in shown and "Traceback" not in shown
    assert "No log directory" in kernel.run("%tensorboard")


def test_a_kernel_without_this_package_in_another_folder(jupyter):
    python = envs.users_own() / "bin/python"
    jupyter.add_kernel("own", python)
    logs = write_run(jupyter.root / "project/logs")
    with Kernel(jupyter, "own", "project") as kernel:
        assert "ModuleNotFoundError" in kernel.run("import jupyter_tb_hpc")
        board = kernel.board("--logdir logs")
        kernel.run("%env MINE=logs")
        assert kernel.board("--logdir $MINE").id == board.id
    assert board.model()["logdirs"] == [str(logs)]
    assert "pytorch_profiler" in board.data("plugins_listing")
    assert jupyter.open(logs, environment="own").id == board.id


def test_a_kernel_on_python_3_9(jupyter):
    jupyter.add_kernel("old", envs.oldest() / "bin/python")
    write_run(jupyter.root / "old")
    with Kernel(jupyter, "old") as kernel:
        assert kernel.board("--logdir old").data("environment")["version"].startswith("2.14")


def test_a_kernel_in_a_container_gets_the_default_environment_and_is_told(jupyter):
    jupyter.add_kernel("boxed", envs.users_own() / "bin/python", APPTAINER_CONTAINER="/x.sif")
    with Kernel(jupyter, "boxed") as kernel:
        board = kernel.board("--logdir boxed")
    assert "inside a container" in board.warnings()
    assert board.model()["environment"] is None


def test_the_binary_that_was_set_before_is_used(launch):
    jupyter = launch(env={"TENSORBOARD_BINARY": envs.users_own() / "bin/tensorboard"})
    with Kernel(jupyter) as kernel:
        assert "pytorch_profiler" in kernel.board("--logdir logs").data("plugins_listing")


def test_a_binary_that_cannot_serve_gives_way_and_says_so(jupyter):
    displaced = {BINARY_VARIABLE: str(envs.without_tensorboard() / "bin/ipython")}
    jupyter.add_kernel("displaced", sys.executable, **displaced)
    with Kernel(jupyter, "displaced") as kernel:
        assert "it has no tensorboard" in kernel.board("--logdir logs").warnings()


def test_password_and_self_signed_tls_beside_another_server(launch, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", key, "-out", certificate]
    run(need_program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files)
    config = {"ServerApp": {"certfile": str(certificate), "keyfile": str(key)}}
    config["IdentityProvider"] = {"token": ""}
    config["PasswordIdentityProvider"] = {"hashed_password": passwd(PASSWORD)}
    jupyter = Jupyter(tmp_path, config=config)
    jupyter.origin, jupyter.client.verify = f"https://127.0.0.1:{jupyter.port}", str(certificate)
    client = jupyter.client
    del client.headers["Authorization"]
    with jupyter:
        other = launch()
        client.get(jupyter.url + "login")
        client.headers["X-XSRFToken"] = client.cookies["_xsrf"]
        client.post(jupyter.url + "login", data={"password": PASSWORD})
        write_run(jupyter.root / "logs")
        with Kernel(jupyter) as kernel:
            board = kernel.board("--logdir logs")
        assert board.runs() == ["."]
        assert len(family(other.process.pid)) == 1


def test_a_stale_record_of_a_stock_tensorboard_leads_to_a_private_board(
    jupyter, kernel, info_folder, request
):
    write_run(jupyter.root / "logs")
    key = {"arguments": ["--logdir", "logs"], "configure_kwargs": {}}
    key = json.dumps({**key, "working_directory": str(jupyter.root)}, separators=(",", ":"))
    port = 6007  # which no other test has asked for, so it leads to no board yet
    info = {"version": "2", "start_time": 1, "pid": 2**22, "port": port, "path_prefix": ""}
    info |= {"logdir": "logs", "db": "", "cache_key": base64.b64encode(key.encode()).decode()}
    (info_folder / "pid-1.info").write_text(json.dumps(info))
    request.addfinalizer((info_folder / "pid-1.info").unlink)
    frame = kernel.board("--logdir logs")
    assert "Open a private board" in frame.get(headers=PAGE_LOAD).text
    assert jupyter.client.post(frame.url + "_hpc/start").json()["id"] == jupyter.open("logs").id


def test_it_heals_after_the_runtime_folder_is_deleted(jupyter, kernel):
    write_run(jupyter.root / "logs")
    board = kernel.board("--logdir logs")
    assert board.runs() == ["."]
    kernel.run("!rm -r $(dirname $$JUPYTER_TB_HPC_SOCKET)")
    assert board.runs() == ["."]
    assert kernel.board("--logdir logs --window_title again").runs() == ["."]
    assert f"{board.id}" in kernel.run("!jupyter tb-hpc list")


def test_with_an_unwritable_info_folder_it_gives_the_link_and_a_remedy(
    jupyter, kernel, info_folder, request
):
    info_folder.chmod(0o555)
    request.addfinalizer(lambda: info_folder.chmod(0o755))
    shown = kernel.run("%tensorboard --logdir logs")
    assert jupyter.origin + jupyter.boards()[0]["url"] in shown and "another TMPDIR" in shown


def test_a_session_that_ends_by_sigterm_to_all_leaves_its_board_to_wake(mortal, kernel):
    write_run(mortal.root / "logs")
    board, standin = kernel.board("--logdir logs"), standin_of(kernel, "--logdir logs")
    for pid in dict.fromkeys([standin, *(p.pid for p in reversed(family(mortal.process.pid)))]):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
    mortal.process.wait(30)
    mortal.restart()
    assert board.model()["state"] == "asleep" and board.runs() == ["."]


@pytest.mark.parametrize("death", [signal.SIGTERM, signal.SIGKILL])
def test_the_standin_and_its_files_go_with_jupyter(mortal, kernel, info_folder, death):
    earlier_files = set(info_folder.parent.glob(".tensorboard*"))
    kernel.board("--logdir logs")
    standin = standin_of(kernel, "--logdir logs")
    mortal.process.send_signal(death)
    mortal.process.wait(30)
    wait_until(lambda: not is_alive(standin))
    assert set(info_folder.parent.glob(".tensorboard*")) <= earlier_files
    assert list(info_folder.iterdir()) == []
