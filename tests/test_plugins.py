"""Plugins that read files themselves, TensorFlow, the stock loader, and load on the file system."""

import http.server
import os
import subprocess
import threading
import time
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from .support import envs
from .support.events import append, curve, image, png, record, scalar, write_run
from .support.plugin import install_probe
from .support.system import need_program, run, started, wait_until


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


def test_the_torch_profiler_starts_when_its_dashboard_is_opened(jupyter, real_logdirs):
    python = str(envs.users_own() / "bin/python")
    board = jupyter.open(real_logdirs / "torch-profiler", environment=python)
    assert board.data("plugins_listing")["pytorch_profiler"]["enabled"]
    assert not has_imported(board, "pandas")
    assert board.get("data/plugin/pytorch_profiler/index.js").ok
    runs = wait_until(lambda: board.data("plugin/pytorch_profiler/runs")["runs"], 90)
    assert "Overview" in board.data("plugin/pytorch_profiler/views", run=runs[0])


def test_tensorflow_is_imported_only_for_a_checkpoint_in_the_projector(jupyter, tmp_path):
    python = envs.with_tensorflow() / "bin/python"
    save = f"tf.train.Checkpoint(table=tf.Variable(tf.ones([4, 3]))).save('{tmp_path}/model')"
    run(python, "-c", f"import tensorflow as tf; {save}")
    board = jupyter.open(write_run(tmp_path), environment=str(python))
    assert board.data("plugins_listing")["projector"]["enabled"]
    assert len(board.steps()) == 20 and not has_imported(board, "libtensorflow")
    (embedding,) = board.data("plugin/projector/info", run=".")["embeddings"]
    assert embedding["tensorShape"] == [4, 3]


def test_a_board_does_not_import_grpc(jupyter, tmp_path):
    board = jupyter.open(write_run(tmp_path))
    assert len(board.steps()) == 20
    assert has_imported(board, "numpy") and not has_imported(board, "cygrpc")


def test_a_broken_plugin_is_left_out_with_a_warning(launch, tmp_path):
    (install_probe(tmp_path / "plugins") / "probe.py").write_text("import missing_dependency")
    board = launch(env={"PYTHONPATH": tmp_path / "plugins"}).open(write_run(tmp_path / "logs"))
    assert "missing_dependency" in board.warnings()
    assert board.runs() == ["."]


def test_a_board_touches_no_file_unwatched_and_lists_no_unchanged_folder(jupyter, tmp_path):
    logs, trace = tmp_path / "logs", tmp_path / "trace"
    for folder in (write_run(logs / "a"), logs):
        os.utime(folder, (1, 1))
    board = jupyter.open(logs, environment=str(envs.users_own() / "bin/python"))
    board.data("plugins_listing")
    command = [need_program("strace"), "-f", "-y", "-e", "%file,getdents64", "-o", trace]
    with started(*command, "-p", board.model()["pid"], stderr=subprocess.PIPE) as strace:
        assert b"attached" in strace.stderr.readline()
        time.sleep(2)  # twenty reload intervals, in which nothing may happen
        assert trace.read_text() == ""
        append(logs / "a", curve([20]))
        assert board.steps("a") == list(range(21))
    assert f"{logs}/a/events" in trace.read_text() and "getdents" not in trace.read_text()


def test_the_stock_loader_can_be_chosen_and_says_so(launch, tmp_path):
    append(tmp_path / "a", curve(range(5), "old"), "events.out.tfevents.0")
    board = launch({"loader": "tensorboard"}).open(
        write_run(tmp_path / "a"), write_run(tmp_path / "b")
    )
    wait_until(lambda: len(board.steps("a/.")) == len(board.steps("b/.")) == 20)
    append(tmp_path / "a", curve([5], "old"), "events.out.tfevents.0")
    wait_until(lambda: len(board.steps("a/.", "old")) == 6)
    assert "TensorBoard's own Python loader" in board.warnings()


def test_the_stock_loader_takes_over_if_our_reader_does_not_fit(launch, tmp_path):
    moved = (
        "import tensorboard.data_compat as m; m.migrate_value = None; m.migrate_event = lambda e: e"
    )
    (tmp_path / "sitecustomize.py").write_text(moved)
    options = {"environments": {"future": {"env": {"PYTHONPATH": str(tmp_path)}}}}
    append(tmp_path / "logs", record(scalar("loss", 1, 1, "keras")))
    board = launch(options).open(tmp_path / "logs", environment="future")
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


@pytest.fixture
def mock_s3():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        # With keys and an endpoint given and metadata off, the client talks to the mock alone.
        keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
        keys |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "us-east-1"}
        yield {**keys, "S3_ENDPOINT": address, "AWS_ENDPOINT_URL": address}
        server.shutdown()


def test_a_url_is_read_by_the_stock_loader(launch, mock_s3):
    python = str(envs.users_own() / "bin/python")
    board = launch(env=mock_s3).open("s3://bucket/logs/", environment=python)
    wait_until(lambda: board.steps("run") == list(range(7)))
    assert "the logs are at a URL" in board.warnings()


def test_a_url_that_nothing_can_read_says_so(jupyter):
    board = jupyter.open("no-such-scheme://logs")
    assert wait_until(lambda: "Reading has stopped" in board.warnings())
