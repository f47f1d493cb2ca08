"""Folders of logs as training libraries and their users lay them out."""

import os

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams import api_pb2, metadata, plugin_data_pb2, summary_v2

from .events import START, append, curve, opening, record, write_run


def add_hparams(folder, values):
    """What PyTorch's `add_hparams` writes into a subfolder of the run."""
    end = Summary()
    content = plugin_data_pb2.HParamsPluginData(session_end_info={"status": api_pb2.STATUS_SUCCESS})
    end.value.add(
        tag=metadata.SESSION_END_INFO_TAG, metadata=metadata.create_summary_metadata(content)
    )
    columns = summary_v2.hparams_config_pb([summary_v2.HParam(name) for name in values], [])
    notes = columns, summary_v2.hparams_pb(values, start_time_secs=START), end
    events = [Event(wall_time=START, summary=note) for note in notes]
    append(folder, opening(START) + b"".join(map(record, events)) + curve([0], "hparam/score"))


def heap(folder, count, ending="jpg"):
    """So many empty files. They are links to one, which is far quicker."""
    folder.mkdir(parents=True, exist_ok=True)
    first = f"0.{ending}"
    (folder / first).touch()
    inside = os.open(folder, os.O_RDONLY)
    try:
        for number in range(1, count):
            os.link(first, f"{number}.{ending}", src_dir_fd=inside, dst_dir_fd=inside)
    finally:
        os.close(inside)


def mixed(project):
    write_run(project / "runs/baseline")
    for trial in range(40):
        write_run(project / f"runs/sweep/trial_{trial:02}")


def hparams_tutorial(project):
    header = summary_v2.hparams_config_pb([summary_v2.HParam("units")], [])
    append(project / "hparam_tuning", opening(START) + record(Event(summary=header)))
    for trial in range(40):
        write_run(project / f"hparam_tuning/run-{trial}")


def hydra(project):
    for trial in range(6):
        write_run(project / f"multirun/2026-01-02/10-11-12/{trial}/tensorboard")


def dopamine(project):
    for seed in (101, 102, 103):
        write_run(project / f"results/{seed}/rainbow")


def isaac(project):
    for task in ("Ant", "Cartpole", "Humanoid"):
        write_run(project / f"runs/{task}/summaries")


def mmengine(project):
    for time in ("20260101_1000", "20260102_1100"):
        write_run(project / f"resnet_config/{time}/vis_data")


def pytorch_hparams(project):
    for trial in range(30):
        write_run(project / f"runs/lr_{trial}")
        add_hparams(project / f"runs/lr_{trial}/1700000000.{trial}", {"lr": trial / 100})


def keras(project):
    for trial in range(30):
        for phase in ("train", "validation"):
            write_run(project / f"logs/fit_{trial}/{phase}")


LAYOUTS = hparams_tutorial, hydra, dopamine, isaac, mmengine, pytorch_hparams, keras, mixed


def home_with_every_layout(root):
    """Each in a project of its own name, a day newer than the one before. None is live."""
    for day, layout in enumerate(LAYOUTS):
        layout(root / layout.__name__)
        for file in (root / layout.__name__).rglob("events.*"):
            os.utime(file, (START + day * 86400,) * 2)
