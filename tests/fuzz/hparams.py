"""Whatever a run logs or leaves as its configuration, Runs gives an answer that can be sent."""

import json

import atheris
from tensorboard.compat.proto.event_pb2 import Event

with atheris.instrument_imports(include=["jupyter_tb_hpc"]):
    from ..support.judged import document, view

from ..support.events import curve, hyperparameters, record
from ..support.libraries import logged_text
from . import FOLDER, fuzz, mutated

VALUES = {"max_steps": 3, "num_train_epochs": 1.5, "seed": 1, "monitor": "loss", "patience": 2}
JSON = json.dumps({**VALUES, "a": [{"b": None}, 1e300], "max_epochs": 2}).encode()
YAML = b"""seed: &a 1e-4
max_epochs: *a
b: {<<: {mode: min}, c: "${seed}"}
d: !!python/object/apply:collections.OrderedDict [[[total_timesteps, 9]]]
e: !!python/object/apply:numpy.core.multiarray.scalar [{args: [f8]}, AAAAAAAA8D8=]
f: !!python/object/apply:pathlib.PosixPath [a, b]
"""
TABLE = b"|param|value|\n|-|-|\n|total_timesteps|9|\n|seed|1|"
SESSION = Event.FromString(hyperparameters(VALUES)[12:-4])
for name in "ab":
    (FOLDER / name).mkdir()
(FOLDER / "b/events.out.tfevents.1").write_bytes(hyperparameters(VALUES) + curve(range(3)))


def session(source):
    event = Event.FromString(SESSION.SerializeToString())
    plugin = event.summary.value[0].metadata.plugin_data
    plugin.content = mutated(source, plugin.content, 4, 4)
    return record(event)


def check(source):
    def edited(model):
        return mutated(source, model, most_edits=4, longest=8)

    kind = source.ConsumeIntInRange(0, 4)
    logged = b""
    if kind == 0:
        logged = session(source)
    elif kind in (1, 2):
        tag, model = ("args", JSON) if kind == 1 else ("hyperparameters", TABLE)
        logged = logged_text(tag, edited(model).decode(errors="replace"))
    (FOLDER / "a/events.out.tfevents.1").write_bytes(logged + curve(range(3)))
    (FOLDER / "a/params.json").write_bytes(edited(JSON) if kind == 3 else b"{}")
    (FOLDER / "a/hparams.yaml").write_bytes(edited(YAML) if kind == 4 else b"{}")
    assert len(document(FOLDER)["runs"]) == view(FOLDER)["run_count"] == 2


fuzz(check)
