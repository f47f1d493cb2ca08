"""Every logged point can be seen on a real board, and taken away from it."""

import csv
import io
import json
import os
import shutil
import signal

import numpy as np
import pytest
import requests
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.plugins.hparams import api_pb2, metadata, plugin_data_pb2, summary_v2

from .support import envs
from .support.events import (
    START,
    append,
    curve,
    histogram,
    hyperparameters,
    many_scalars,
    pr_curve,
    record,
    write_more_than_buffers_hold,
    write_run,
)
from .support.jupyter import TensorBoard
from .support.sharing import beside_shared_boards, read_board
from .support.system import wait_until

EVERY_GROUP = {"startIndex": 0, "sliceSize": 99, "allowedStatuses": [0, 1, 2, 3]}


@pytest.fixture(scope="module")
def shared_server(pool):
    with pool.borrowed() as server:
        yield server


@pytest.fixture
def jupyter(shared_server):
    yield from beside_shared_boards(shared_server)


def view(board, text):
    return TensorBoard(board.client, f"{board.url}experiment/{text}/")


def hparams(board, route, **request):
    return board.client.post(f"{board.url}data/plugin/hparams/{route}", data=json.dumps(request))


def metrics(board):
    return {
        group["name"]: {value["name"]["tag"]: value["value"] for value in group["metricValues"]}
        for group in hparams(board, "session_groups", **EVERY_GROUP).json()["sessionGroups"]
    }


def columns(board):
    experiment = hparams(board, "experiment").json()
    names = {info["name"] for info in experiment["hparamInfos"]}
    return names, {info["name"]["tag"] for info in experiment["metricInfos"]}


def scalars(board, **params):
    return board.jupyter.api("GET", f"boards/{board.id}/scalars", params=params)


def rows(response):
    assert response.status_code == 200, response.text
    return list(csv.reader(io.StringIO(response.content.decode(), newline="")))


def facts(board):
    model = board.after_a_refresh()
    return model["superseded"], model["attempts"], model["writers"]


@pytest.fixture
def writer(jupyter, writer_logdirs):
    def open_and_read(*names, **more):
        return read_board(jupyter, *(writer_logdirs / name for name in names), **more)

    return open_and_read


def test_lightning_fit_then_test(writer):
    board = writer("lightning-fit-then-test")
    assert board.runs() == ["."] and round(board.points(tag="hp_metric")[-1][1], 5) == 0.21234
    assert round(metrics(board)["."]["hp_metric"], 5) == 0.21234


def test_lightning_resumed_or_validated_later(writer):
    epochs = [19, 39, 59, 79, 99]
    board = writer("lightning-resumed", "lightning-validated-later")
    assert facts(board) == (0, 0, 0)
    assert board.steps("lightning-resumed", "val_loss") == epochs
    assert board.steps("lightning-resumed", "hp_metric") == [0, 0, *epochs]
    assert board.steps("lightning-validated-later", "val_loss") == [0, *epochs]


def test_two_ranks(writer):
    board = writer("two-ranks")
    assert [round(board.points(run)[-1][1], 3) for run in board.runs()] == [0.005, 1.005]
    assert facts(board) == (0, 0, 1)


def test_four_trainings(writer):
    board = writer("four-trainings")
    lengths = {run: len(board.steps(run)) for run in board.runs()}
    assert lengths == {".": 3, **{f". (attempt {n})": 200 for n in (1, 2, 3)}}
    assert facts(board) == (0, 3, 0)
    merged = writer("four-trainings", args=["--purge_orphaned_data=false"])
    assert merged.runs() == ["."] and len(merged.steps()) == 603


def test_purge_step(writer):
    board = writer("purge-step")
    assert len(board.steps()) == 58 and board.steps(tag="val")[-1] == 40
    assert facts(board) == (52, 0, 0) and board.model()["superseded_others"] == 2
    asked = view(board, "superseded")
    assert asked.steps(". (superseded)") == list(range(50, 100))
    pictures = asked.data("plugin/images/images", run=". (superseded)", tag="img")
    assert [picture["step"] for picture in pictures] == [60, 80]
    assert asked.get(f"data/plugin/images/individualImage?{pictures[0]['query']}").ok
    assert len(rows(scalars(board, superseded="true"))) - len(rows(scalars(board))) == 52


@pytest.fixture(scope="module")
def resumed_board(shared_server, tmp_path_factory):
    logs = tmp_path_factory.mktemp("resumed")
    append(logs, curve(range(10)))
    append(logs, curve(range(8, 12), wall_time=2e9), "events.out.tfevents.2")
    return read_board(shared_server, logs)


@pytest.mark.parametrize(
    ("word", "count"), [("False", 0), ("no", 0), ("TRUE", 2), ("1", 2), ("maybe", None)]
)
def test_superseded_is_asked_for_in_any_usual_words(jupyter, resumed_board, word, count):
    answer = scalars(resumed_board, superseded=word)
    if count is None:
        assert answer.status_code == 400 and "Give true or false" in answer.text
    else:
        assert answer.ok and answer.text.count("superseded") == count


def test_steps_that_go_back_inside_one_file(writer):
    board = writer("no-step", "late-evaluations", "step-restarts-each-epoch")
    assert len(board.steps("no-step")) == 100
    assert len(board.data("plugin/text/text", run="no-step", tag="notes/text_summary")) == 5
    assert len(board.data("plugin/images/images", run="no-step", tag="sample")) == 5
    assert len(board.steps("late-evaluations", "eval/acc")) == 10
    assert len(board.steps("step-restarts-each-epoch")) == 100


def test_hparams_that_differ(writer):
    board = writer("hparams-differ")
    assert columns(board)[1] == {"iou", "f1"}
    assert {name: sorted(found) for name, found in metrics(board).items()} == {
        "test1/h": ["iou"],
        "test2/h": ["f1", "iou"],
    }


def test_hparams_has_all_columns_and_the_value_at_the_highest_step(jupyter, tmp_path):
    def session(name, values, tag, declared=True):
        experiment = api_pb2.Experiment(hparam_infos=[{"name": key} for key in values])
        experiment.metric_infos.add().name.tag = tag
        said = [summary_v2.hparams_pb(values, trial_id=name)]
        if declared:
            content = plugin_data_pb2.HParamsPluginData(experiment=experiment)
            about = metadata.create_summary_metadata(content)
            said.append({"value": [{"tag": metadata.EXPERIMENT_TAG, "metadata": about}]})
        events = [Event(wall_time=START, summary=one) for one in said]
        append(tmp_path / name, b"".join(map(record, events)) + curve([1, 9, 4], tag))

    session("a", {"lr": 0.1}, "iou")
    session("b", {"depth": 3}, "f1")
    session("c", {"seed": 1}, "acc", declared=False)
    board = jupyter.open(tmp_path)
    board.after_a_refresh()
    assert columns(board) == ({"lr", "depth", "seed"}, {"iou", "f1", "acc"})
    assert metrics(board) == {"a": {"iou": 9}, "b": {"f1": 9}, "c": {"acc": 9}}


@pytest.fixture(scope="module")
def long_board(shared_server, tmp_path_factory):
    logs, steps = tmp_path_factory.mktemp("long"), np.arange(20_000)
    values = np.where(steps == 7, np.nan, np.sin(steps) / 3)
    append(logs / "run", many_scalars(steps, {"loss": values, "other": steps}))
    append(logs / "run", b"".join(record(histogram("h", step)) for step in (1, 9001, 19_000)))
    board = read_board(shared_server, logs)
    board.truth = list(zip(START + steps * 0.5, steps, values.astype("f4").tolist(), strict=True))
    return board


def test_a_range_of_steps_is_drawn_from_all_its_points_by_the_same_worker(jupyter, long_board):
    model = long_board.model()
    assert model["thinned_above"] == 4000 and len(long_board.steps("run")) < 4000
    zoomed = view(long_board, "steps=9000..12999")
    assert zoomed.steps("run") == list(range(9000, 13_000))
    assert [h[1] for h in zoomed.data("plugin/histograms/histograms", run="run", tag="h")] == [9001]
    asked = json.dumps([{"plugin": "scalars", "tag": "loss"}])
    route = "experiment/defaultExperimentId/data/plugin/timeseries/timeSeries"
    (answer,) = zoomed.get(route, params={"requests": asked}).json()
    assert len(answer["runToSeries"]["run"]) == 4000
    assert "<tb-webapp>" in zoomed.get().text and zoomed.get("index.js").ok
    assert long_board.model()["pid"] == model["pid"]


def time_series(board, **request):
    asked = json.dumps([request])
    (answer,) = board.data("plugin/timeseries/timeSeries", requests=asked)
    return answer


@pytest.fixture(scope="module")
def uneven_board(shared_server, tmp_path_factory):
    logs, even = tmp_path_factory.mktemp("uneven"), np.arange(0, 40_000, 2)
    append(logs / "long", many_scalars(even, {"loss": even}))
    write_run(logs / "short")
    return read_board(shared_server, logs)


@pytest.mark.parametrize(
    ("steps", "runs"),
    [("5..5", {"short"}), ("9002..9002", {"long"}), ("9001..9001", set()), ("99999..", set())],
)
def test_a_range_lists_just_the_curves_that_it_draws(jupyter, uneven_board, steps, runs):
    ranged = view(uneven_board, f"steps={steps}")
    assert set(ranged.data("plugin/timeseries/tags")["scalars"]["runTagInfo"]) == runs
    assert set(time_series(ranged, plugin="scalars", tag="loss")["runToSeries"]) == runs
    assert ranged.get("_hpc/status").json()["is_range_empty"] == (not runs)
    assert ranged.get("_hpc/scalars").status_code == (200 if runs else 404)


def test_pr_curves_follow_a_range_and_the_hparams_table_does_not(jupyter, tmp_path):
    curves = b"".join(record(pr_curve("pr", step)) for step in range(5))
    append(tmp_path / "run", hyperparameters({"lr": 0.1}) + curve([9]) + curves)
    ranged = view(jupyter.open(tmp_path), "steps=1..2")
    wait_until(ranged.runs)
    drawn = ranged.data("plugin/pr_curves/pr_curves", run="run", tag="pr")["run"]
    assert [entry["step"] for entry in drawn] == [1, 2]
    experiment = ranged.data("plugin/hparams/experiment", request="{}")
    assert [info["name"]["tag"] for info in experiment["metricInfos"]] == ["loss"]


def test_a_card_whose_one_run_is_missing_gets_an_error_to_end_its_wait(jupyter, uneven_board):
    assert "error" in time_series(uneven_board, plugin="histograms", tag="weights", run="gone")
    assert "error" in time_series(uneven_board, plugin="images", tag="img", run="short", sample=0)


def test_tensorboards_own_links_give_every_point(jupyter, long_board):
    def link(form):
        params = {"run": "run", "tag": "loss", "format": form}
        return long_board.get("data/plugin/scalars/scalars", params=params)

    header, *points = rows(link("csv"))
    assert header == ["Wall time", "Step", "Value"]
    for found in (points, json.loads(link("json").text, parse_constant=pytest.fail)):
        np.testing.assert_array_equal(np.array(found, float), long_board.truth)


def test_the_scalars_route_gives_every_point_or_those_asked_for(jupyter, long_board):
    header, *points = rows(scalars(long_board))
    assert header == ["run", "tag", "step", "wall_time", "value"] and len(points) == 40_000
    found = [(time, step, value) for _, tag, step, time, value in points if tag == "loss"]
    np.testing.assert_array_equal(np.array(found, float), long_board.truth)
    some = rows(scalars(long_board, runs=["x", "r*"], tags="oth*", start=5, stop=6))[1:]
    assert [(row[1], row[2]) for row in some] == [("other", "5"), ("other", "6")]
    assert len(rows(view(long_board, "steps=..9").get("_hpc/scalars"))) == 21
    assert "whole number" in scalars(long_board, start="1.5").json()["message"]
    assert "Swap them" in scalars(long_board, start=2, stop=1).json()["message"]


def test_a_download_has_what_was_logged_just_before_it_and_needs_a_running_board(jupyter, tmp_path):
    board = jupyter.open(write_run(tmp_path), args=["--reload_interval=0"])
    wait_until(lambda: len(board.steps()) == 20)
    append(tmp_path, curve([20]))
    assert len(rows(scalars(board))) == 22
    board.act("stop")
    assert scalars(board).status_code == 409


@pytest.mark.parametrize("mishap", ["the worker is killed", "a file is deleted"])
def test_a_download_that_fails_midway_never_passes_for_whole(jupyter, tmp_path, mishap):
    write_more_than_buffers_hold(tmp_path)
    write_run(tmp_path / "b")
    board = jupyter.open(tmp_path)
    with (
        jupyter.api("GET", f"boards/{board.id}/scalars", stream=True) as from_api,
        board.get("_hpc/scalars", stream=True) as from_page,
    ):
        assert from_api.ok and from_page.ok
        if mishap == "a file is deleted":
            shutil.rmtree(tmp_path / "b")
        else:
            os.kill(board.model()["pid"], signal.SIGKILL)
        for download in (from_api, from_page):
            with pytest.raises(requests.exceptions.ChunkedEncodingError):
                _ = download.content


def test_embeddings_that_are_written_again_or_added_are_shown(jupyter, tmp_path):
    def embed(name, text):
        (tmp_path / f"{name}.tsv").write_text(text)
        return f'embeddings {{ tensor_name: "{name}" tensor_path: "{name}.tsv" }}\n'

    def vectors(name):
        return np.frombuffer(
            board.get(f"data/plugin/projector/tensor?run=.&name={name}").content, "f4"
        )

    config = write_run(tmp_path) / "projector_config.pbtxt"
    config.write_text(embed("words", "1\t2\n3\t4\n"))
    board = jupyter.open(tmp_path)
    assert vectors("words").tolist() == [1, 2, 3, 4]
    first = embed("words", "5\t6\n7\t8\n9\t0\n")
    assert vectors("words").tolist() == [5, 6, 7, 8, 9, 0]
    config.write_text(first + embed("more", "1\t1\n"))
    assert vectors("more").tolist() == [1, 1]

    for path in tmp_path.iterdir():
        path.unlink()
    assert wait_until(lambda: "were deleted" in board.warnings()) and board.model()["empty"]


def test_a_dashboard_whose_route_raises_gets_a_warning_with_the_remedy(jupyter, writer_logdirs):
    packages = ["tensorboard==2.16.*", "protobuf==5.26.*", "numpy<2", "setuptools<81"]
    python = envs.venv("mismatched", packages) / "bin/python"
    board = jupyter.open(writer_logdirs / "hparams-differ", environment=str(python))
    assert hparams(board, "experiment").status_code == 500
    assert "The hparams dashboard failed" in board.warnings()
    assert "pip install --upgrade tensorboard protobuf" in board.warnings()
