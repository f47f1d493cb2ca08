"""Plugins that read files themselves, TensorFlow, the stock loader, and load on the file system."""

import gzip
import http.server
import os
import shutil
import subprocess
import threading
import time
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from .support import envs
from .support.events import append, curve, image, png, record, scalar, write_run
from .support.jupyter import Jupyter
from .support.plugin import install_probe
from .support.system import need_program, started, wait_until
from .support.tensorflow_files import written_by_tensorflow

MOVED_FUNCTIONS = """
import tensorboard.data_compat as module
module.migrate_value = None
module.migrate_event = lambda event: event
"""


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, mock_s3):
    folder = tmp_path_factory.mktemp("jupyter")
    install_probe(folder / "probe")
    (install_probe(folder / "broken") / "probe.py").write_text("import missing_dependency")
    append(folder / "future", MOVED_FUNCTIONS.encode(), "sitecustomize.py")
    environments = {
        name: {"env": {"PYTHONPATH": str(folder / name)}} for name in ("probe", "broken", "future")
    }
    with Jupyter(folder, {"environments": environments}, env=mock_s3) as server:
        yield server


@pytest.fixture(scope="module")
def stock_loader_server(tmp_path_factory):
    with Jupyter(tmp_path_factory.mktemp("stock-loader"), {"loader": "tensorboard"}) as server:
        yield server


def has_imported(board, library):
    return library in Path(f"/proc/{board.model()['pid']}/maps").read_text()


def write_embedding(folder):
    (write_run(folder) / "vectors.tsv").write_text("1\t2\t3\n4\t5\t6\n")
    config = 'embeddings { tensor_name: "words" tensor_path: "vectors.tsv" }'
    (folder / "projector_config.pbtxt").write_text(config)
    return folder


def test_the_projector_works_also_when_comparing(jupyter, tmp_path):
    board = jupyter.open(write_embedding(tmp_path / "a"), write_run(tmp_path / "b"))
    assert board.data("plugins_listing")["projector"]["enabled"]
    assert board.data("plugin/projector/runs") == ["a"]
    assert len(board.get("data/plugin/projector/tensor?run=a&name=words").content) == 24


def test_a_folder_of_only_projector_files_is_shown(jupyter, tmp_path):
    write_run(tmp_path / "train")
    (write_embedding(tmp_path / "words") / "events.out.tfevents.1").unlink()
    board = jupyter.open(tmp_path)
    assert board.runs() == ["train"] and board.data("plugin/projector/runs") == ["words"]
    assert len(board.get("data/plugin/projector/tensor?run=words&name=words").content) == 24


def test_a_tensorboard_whose_old_imports_are_gone_still_serves(jupyter, tmp_path):
    python = envs.without_old_modules() / "bin/python"
    assert subprocess.run([python, "-m", "tensorboard.main"], capture_output=True).returncode
    append(write_run(tmp_path), record(image("picture", 1, png(4), 4)))
    board = jupyter.open(tmp_path, environment=str(python))
    (found,) = board.data("plugin/images/images", run=".", tag="picture")
    shown = board.get(f"data/plugin/images/individualImage?{found['query']}")
    assert len(board.steps()) == 20 and shown.headers["Content-Type"] == "image/png"


def copy_start_of_trace(real_logdirs, folder):
    """The plugin would take seconds over all its 35 MB."""
    trace = min(real_logdirs.glob("torch-profiler/**/*.pt.trace.json.gz"))
    with gzip.open(trace) as file:
        whole_events = file.read(2**19).rpartition(b"\n  },")[0]
    append(folder, gzip.compress(whole_events + b"}]}"), trace.name)


def test_the_torch_profiler_starts_when_its_dashboard_is_opened(jupyter, real_logdirs, tmp_path):
    copy_start_of_trace(real_logdirs, tmp_path / "samples/resnet")
    board = jupyter.open(tmp_path, environment=str(envs.users_own() / "bin/python"))
    assert board.data("plugins_listing")["pytorch_profiler"]["enabled"]
    assert not has_imported(board, "pandas")
    assert board.get("data/plugin/pytorch_profiler/index.js").ok
    runs = wait_until(lambda: board.data("plugin/pytorch_profiler/runs")["runs"], 90)
    assert "Overview" in board.data("plugin/pytorch_profiler/views", run=runs[0])


def test_tensorflow_is_imported_only_for_a_checkpoint_in_the_projector(jupyter, tmp_path):
    python = envs.with_tensorflow() / "bin/python"
    shutil.copytree(written_by_tensorflow("checkpoint"), tmp_path, dirs_exist_ok=True)
    board = jupyter.open(write_run(tmp_path), environment=str(python))
    assert board.data("plugins_listing")["projector"]["enabled"]
    assert len(board.steps()) == 20 and not has_imported(board, "libtensorflow")
    (embedding,) = board.data("plugin/projector/info", run=".")["embeddings"]
    assert embedding["tensorShape"] == [4, 3]


def test_a_board_does_not_import_grpc(jupyter, tmp_path):
    board = jupyter.open(write_run(tmp_path))
    assert len(board.steps()) == 20
    assert has_imported(board, "numpy") and not has_imported(board, "cygrpc")


def test_a_broken_plugin_is_left_out_with_a_warning(jupyter, tmp_path):
    board = jupyter.open(write_run(tmp_path), environment="broken")
    assert "missing_dependency" in board.warnings()
    assert board.runs() == ["."]


def test_a_slow_answer_that_is_at_work_is_left_alone(jupyter):
    board = jupyter.open("logs", environment="probe")
    assert board.get("data/plugin/probe/slow?6").text == "done"
    assert board.model()["unresponsive"] is None


def test_a_board_touches_no_file_unwatched_and_lists_no_unchanged_folder(jupyter, tmp_path):
    logs, trace = tmp_path / "logs", tmp_path / "trace"
    for folder in (write_run(logs / "a"), logs):
        os.utime(folder, (1, 1))
    board = jupyter.open(logs, environment=str(envs.users_own() / "bin/python"))
    board.data("plugins_listing")
    board.after_a_refresh()
    command = [need_program("strace"), "-f", "-y", "-e", "%file,getdents64", "-o", trace]
    with started(*command, "-p", board.model()["pid"], stderr=subprocess.PIPE) as strace:
        assert b"attached" in strace.stderr.readline()
        time.sleep(2)  # twenty reload intervals, in which nothing may happen
        assert trace.read_text() == ""
        append(logs / "a", curve([20]))
        wait_until(lambda: board.steps("a") == list(range(21)))
    assert f"{logs}/a/events" in trace.read_text() and "getdents" not in trace.read_text()


def test_the_stock_loader_can_be_chosen_and_says_so(stock_loader_server, tmp_path):
    append(tmp_path / "a", curve(range(5), "old"), "events.out.tfevents.0")
    board = stock_loader_server.open(write_run(tmp_path / "a"), write_run(tmp_path / "b"))
    wait_until(lambda: len(board.steps("a/.")) == len(board.steps("b/.")) == 20)
    append(tmp_path / "a", curve([5], "old"), "events.out.tfevents.0")
    wait_until(lambda: len(board.steps("a/.", "old")) == 6)
    assert "TensorBoard's own Python loader" in board.warnings()


def test_the_stock_loader_gives_no_figures_rather_than_sampled_ones(stock_loader_server, tmp_path):
    board = stock_loader_server.open(write_run(tmp_path))
    answer = stock_loader_server.api("GET", f"boards/{board.id}/runs")
    assert answer.status_code == 400 and "own loader" in answer.json()["message"]
    page = board.client.post(f"{board.url}_hpc/runs/view", json={})
    assert page.status_code == 400 and "own loader" in page.json()["message"]


def test_the_stock_loader_takes_over_if_our_reader_does_not_fit(jupyter, tmp_path):
    append(tmp_path, record(scalar("loss", 1, 1, "keras")))
    board = jupyter.open(tmp_path, environment="future")
    wait_until(lambda: board.steps() == [1])
    assert "does not work with this version" in board.warnings()


class Bucket(http.server.BaseHTTPRequestHandler):
    """As much of S3 as TensorBoard uses, holding one event file."""

    key, data = "logs/run/events.out.tfevents.1", curve(range(7))

    def do_GET(self):
        url = urlsplit(self.path)
        if unquote(url.path) == f"/bucket/{self.key}":
            first, _, last = self.headers.get("Range", "bytes=0-")[6:].partition("-")
            body = self.data[int(first) : int(last) + 1 if last else None]
            return (
                self.answer(200, body)
                if body
                else self.answer(416, b"<Error><Code>InvalidRange</Code></Error>")
            )
        prefix, entry = parse_qs(url.query).get("prefix", [""])[0], ""
        if self.key.startswith(prefix):
            name, slash, _ = self.key[len(prefix) :].partition("/")
            entry = f"<CommonPrefixes><Prefix>{prefix}{name}/</Prefix></CommonPrefixes>"
            entry = (
                entry
                if slash and "delimiter" in url.query
                else f"<Contents><Key>{self.key}</Key></Contents>"
            )
        return self.answer(200, f"<ListBucketResult>{entry}</ListBucketResult>".encode())

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, *_):
        pass

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")


@pytest.fixture(scope="module")
def mock_s3():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        # With keys and an endpoint given and metadata off, the client talks to the mock alone.
        keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
        keys |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "us-east-1"}
        yield {**keys, "S3_ENDPOINT": address, "AWS_ENDPOINT_URL": address}
        server.shutdown()


def test_a_url_is_read_by_the_stock_loader(jupyter, mock_s3):
    assert mock_s3.items() <= jupyter.env.items()  # or the client would look for the real S3
    python = str(envs.users_own() / "bin/python")
    board = jupyter.open("s3://bucket/logs/", environment=python)
    wait_until(lambda: board.steps("run") == list(range(7)))
    assert "the logs are at a URL" in board.warnings()


def test_a_url_that_nothing_can_read_says_so(jupyter):
    board = jupyter.open("no-such-scheme://logs")
    assert wait_until(lambda: "Reading has stopped" in board.warnings())
