"""Logs and files as training libraries write them."""

import json

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.plugins.text.summary_v2 import text_pb

from .events import START, append, curve, opening, record


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def logged_text(tag, text, wall_time=START):
    return record(Event(wall_time=wall_time, summary=text_pb(f"{tag}/text_summary", text)))


def falling(step):
    return 1 + 1 / (1 + step)


def trainer(folder, steps, is_clean, loss=falling, norm=falling, at=START, **args):
    """As Hugging Face's Trainer logs every ten steps."""
    args = {"max_steps": 300, "num_train_epochs": 3, "logging_dir": str(folder), **args}
    data = opening(at) + logged_text("args", json.dumps(args), at)
    for tag, value in {
        "train/loss": loss,
        "train/grad_norm": norm,
        "train/epoch": lambda step: step / 32,
    }.items():
        data += curve(steps, tag, value, at)
    append(
        folder, data + curve(steps[-1:] if is_clean else [], "train/train_runtime", wall_time=at)
    )


def lightning(folder, epochs, per_epoch=10, loss=falling, config=None):
    """As Lightning logs a validation after each epoch."""
    steps = range(per_epoch - 1, epochs * per_epoch, per_epoch)
    data = opening(START) + curve([0], "hp_metric", lambda _: -1)
    data += curve(steps, "val_loss", lambda step: loss(step // per_epoch))
    append(folder, data + curve(steps, "epoch", lambda step: step // per_epoch))
    write(folder / "hparams.yaml", json.dumps(config or {}))
