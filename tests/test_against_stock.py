"""With sampling off, a board gives what stock TensorBoard's default loader gives."""

import json
import shutil

import numpy as np
import pytest
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.plugins.mesh import metadata as mesh
from tensorboard.plugins.pr_curve import metadata as pr_curve
from tensorboard.plugins.text import summary_v2 as text
from tensorboard.util.tensor_util import make_tensor_proto

from .support import envs
from .support.events import FORMS, START, append, histogram, image, png, record, scalar
from .support.jupyter import Jupyter, stock_tensorboard
from .support.system import wait_until

PLUGINS = ["scalars", "histograms", "images", "audio", "text", "pr_curves", "mesh"]
KEEP_ALL = "--samples_per_plugin=" + ",".join(f"{plugin}=1000000" for plugin in PLUGINS)
REAL = ["pytorch-reinforce", "ray-tune-ppo", "sb3-snake", "tf1-a3c"]
SESSION_GROUPS = {"startIndex": 0, "sliceSize": 999, "allowedStatuses": [0, 1, 2, 3]}


def filled_buckets(points):
    """Stock keeps empty buckets, which also moves the outermost edges of the others."""
    filled = [[bucket for bucket in buckets if bucket[2]] for _, _, buckets in points]
    edges = [np.float32([bucket[1] for bucket in buckets[:-1]]).tolist() for buckets in filled]
    return [point[:2] for point in points], edges, [[b[2] for b in buckets] for buckets in filled]


def everything(board):
    def blobs(plugin, route, **series):
        return [
            (
                e["step"],
                e["wall_time"],
                board.get(f"data/plugin/{plugin}/{route}?{e['query']}").content,
            )
            for e in board.data(f"plugin/{plugin}/{plugin}", **series)
        ]

    def meshes(run, tag):
        entries = board.data("plugin/mesh/meshes", run=run, tag=tag)
        asked = [
            {"run": run, "tag": tag, "step": e["step"], "content_type": "VERTEX"} for e in entries
        ]
        return entries, [board.get("data/plugin/mesh/data", params=p).content for p in asked]

    readers = {
        "scalars": lambda **series: board.data("plugin/scalars/scalars", **series),
        "histograms": lambda **s: filled_buckets(board.data("plugin/histograms/histograms", **s)),
        "images": lambda **series: blobs("images", "individualImage", **series),
        "audio": lambda **series: blobs("audio", "individualAudio", **series),
        "text": lambda **series: board.data("plugin/text/text", **series),
        "pr_curves": lambda **series: board.data("plugin/pr_curves/pr_curves", **series),
        "mesh": meshes,
    }
    found = {"runs": board.data("runs")}
    for plugin, read in readers.items():
        for run, tags in board.data(f"plugin/{plugin}/tags").items():
            for tag in tags:
                about = tags[tag] if isinstance(tags, dict) else None
                found[plugin, run, tag] = (about, read(run=run, tag=tag))
    for run, info in board.data("plugin/graphs/info").items():
        asked = [{}] * info["run_graph"]
        asked += [
            {"tag": t, "conceptual": "true"}
            for t, i in info["tags"].items()
            if i["conceptual_graph"]
        ]
        graphs = [
            board.get("data/plugin/graphs/graph", params={"run": run, **p}).text for p in asked
        ]
        found["graphs", run] = (info, [sorted(graph.splitlines()) for graph in graphs])
    url = board.url + "data/plugin/hparams/session_groups"
    groups = board.client.post(url, data=json.dumps(SESSION_GROUPS)).json()
    for group in groups.get("sessionGroups", []):
        for holder in [group, *group["sessions"]]:
            holder["metricValues"].sort(key=lambda value: sorted(value["name"].items()))
        found["hparams", group["name"]] = group
    return found


def stock_on(logdir):
    return stock_tensorboard(logdir, KEEP_ALL, "--load_fast=true")


def assert_same_as_stock(board, stock, without=None):
    board.after_a_refresh()
    ours = everything(board)
    if without:
        ours = {key: found for key, found in ours.items() if without not in str(key)}
        ours["runs"] = [run for run in ours["runs"] if without not in run]
    try:  # stock has no way to say that it has finished loading
        wait_until(lambda: everything(stock) == ours)
    except AssertionError:
        assert everything(stock) == ours
    return ours


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    with Jupyter(tmp_path_factory.mktemp("site"), python=envs.site() / "bin/python") as jupyter:
        yield jupyter


def test_real_logs(installed, real_logdirs, tmp_path):
    for name in (*REAL, "torch-profiler"):
        shutil.copytree(real_logdirs / name, tmp_path / name)
    with stock_on(tmp_path) as stock:
        found = assert_same_as_stock(installed.open(tmp_path, args=[KEEP_ALL]), stock)
    runs_with_data = {key[1] for key in found if key != "runs" and key[0] != "hparams"}
    assert {run.split("/")[0] for run in runs_with_data} == set(REAL)


def test_real_logs_of_a_sweep(installed, real_logdirs):
    """They get a board of their own, since all runs of a board share the columns of HParams."""
    logs = real_logdirs / "keras-hparams"
    with stock_on(logs) as stock:
        found = assert_same_as_stock(installed.open(logs, args=[KEEP_ALL]), stock)
    assert any(key[0] == "hparams" for key in found)


def test_real_logs_with_two_trainings_in_a_folder(installed, real_logdirs):
    """Stock shows only the later one. The board shows that, and the earlier beside it."""
    board = installed.open(real_logdirs / "keras-tf2", args=[KEEP_ALL])
    with stock_on(real_logdirs / "keras-tf2") as stock:
        found = assert_same_as_stock(board, stock, without="(attempt 1)")
    earlier = board.points("log-base/train (attempt 1)", "epoch_loss")
    assert len(found) > 10 and len(earlier) == 4 and round(earlier[-1][1], 5) == 0.62562


def write_every_kind(folder):
    graph = GraphDef()
    graph.node.add(name="input", op="Placeholder")
    events = [Event(wall_time=START, graph_def=graph.SerializeToString())]
    for step in range(30):
        other = Event(
            wall_time=START + step, step=step, summary=text.text_pb("note", f"**{step}**")
        )
        other.summary.value.add(
            tag="shape_VERTEX",
            metadata=mesh.create_summary_metadata(
                "shape", "shape", 1, 2, [1, 3, 3], json_config="{}"
            ),
            tensor=make_tensor_proto(np.full((1, 3, 3), step, "f4")),
        )
        other.summary.value.add(
            tag="pr",
            metadata=pr_curve.create_summary_metadata("", "", 5),
            tensor=make_tensor_proto(np.full((6, 5), step + 1, "f4")),
        )
        other.summary.value.add(tag="sound").audio.encoded_audio_string = b"RIFF%d" % step
        events += [other, histogram("weights", step), image("sample", step, png(8, step))]
        events += [scalar(form, step, step / 7, form) for form in FORMS]
    append(folder, b"".join(map(record, events)))
    return folder


@pytest.fixture(scope="module")
def every_kind(tmp_path_factory):
    """Such logs, and stock on them."""
    logs = write_every_kind(tmp_path_factory.mktemp("every-kind"))
    with stock_on(logs) as stock:
        yield logs, stock


@pytest.mark.parametrize("environment", [None, envs.oldest, envs.newest])
def test_every_kind_of_value_in_old_and_new_tensorboards(empty_jupyter, every_kind, environment):
    logs, stock = every_kind
    python = environment and str(environment() / "bin/python")
    board = empty_jupyter.open(logs, args=[KEEP_ALL], environment=python)
    found = assert_same_as_stock(board, stock)
    assert {key[0] for key in found if key != "runs"} == {*PLUGINS, "graphs"}
    assert board.model()["loader"] == "fast"
    assert "<tb-webapp>" in board.get().text and board.get("index.js").ok
