"""What a snapshot holds, and what it must not."""

import json

import numpy as np
import pytest

from jupyter_tb_hpc.portable.overview.scrubbing import Scrubber
from jupyter_tb_hpc.portable.overview.snapshot import snapshot_of
from jupyter_tb_hpc.portable.overview.trainings import TrainingSet

from ..support.events import START, append, curve, hyperparameters, many_scalars
from ..support.reference import loaded

EVENT_FILE = "/logs/events.out.tfevents.1700000000.cn-7.site.org.4242.0"


def snapshot(folder, names=None, **choices):
    trainings = TrainingSet().of(loaded(folder).runs())
    return snapshot_of(trainings, names or list(trainings), START, 0, choices)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/scratch/ada/cifar/", "…/cifar"),
        ("['/a/x.h5', '/b/y.h5']", "['…/x.h5', '…/y.h5']"),
        ("--data=/lustre/set --lr 1", "--data=…/set --lr 1"),
        (r"C:\Users\ada\set", "…/set"),
        ("https://ada:pw@store.invalid/sets/a.tar?sig=abc", "…/a.tar"),
        ("Dec26_10-11-12_cn-7.site.org", "Dec26_10-11-12_host"),
        ("Dec26_CN-7_lr1", "Dec26_host_lr1"),
        ("hf_abcdefghijklmnopqrstuvwx", "(hidden)"),
        ("10.1.2.3:29500", "(hidden):29500"),
        *((same, same) for same in ("train/loss", "cn-77", "1/2", "lr=0.1,bs=32", "a / b")),
    ],
)
def test_paths_hosts_and_tokens_are_taken_out(text, shown):
    assert Scrubber([EVENT_FILE]).text(text) == shown


def test_secrets_are_known_by_their_names_too():
    hidden = Scrubber([]).hparam
    for name in ("hub_token", "WANDB_API_KEY", "db.password", "master_addr", "hostname"):
        assert hidden(name, "x") == "(hidden)"
    assert (hidden("tokenizer", "bert"), hidden("pad_token", 0)) == ("bert", 0)


def test_texts_that_differed_still_differ():
    scrubber = Scrubber([])
    first, second, again = map(scrubber.text, ["/a/data", "/b/data", "/a/data"])
    assert first == again != second


def test_it_holds_only_the_runs_that_were_asked_for_and_says_so(tmp_path):
    for name in ("shared", "private"):
        append(tmp_path / name, hyperparameters({name: 1}) + curve([0], f"{name}_tag"))
    data = snapshot(tmp_path, ["shared"], filter="private", tags=["private_tag"])
    assert b"private" not in data and json.loads(data)["left_out"] == 1


def test_a_thinned_curve_keeps_its_spike_and_no_markup_is_left(tmp_path):
    values = np.where(np.arange(9000) == 4321, 7.0, 1.0)
    append(tmp_path, many_scalars(np.arange(9000), {"</script>": values}))
    data = snapshot(tmp_path)
    band = json.loads(data)["bands"]["."]["</script>"]
    assert b"<" not in data and len(band["step"]) == 500 and max(band["high"]) == 7
