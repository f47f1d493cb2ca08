"""What a snapshot holds, and what it must not."""

import json

import numpy as np
import pytest

from jupyter_tb_hpc.portable.overview.question import Question
from jupyter_tb_hpc.portable.overview.scrubbing import Scrubber
from jupyter_tb_hpc.portable.overview.snapshot import Snapshot

from ..support.events import START, append, curve, hyperparameters, many_scalars, opening
from ..support.judged import judgement_of
from ..support.libraries import write

EVENT_FILE = "/logs/events.out.tfevents.1700000000.cn-7.site.org.4242.0"


def snapshot_of(folder, keeps_names=True, **choices):
    question = Question.from_json(choices, [])
    return Snapshot(judgement_of(folder), question, [question.tags], keeps_names)


def snapshot(folder, **choices):
    return snapshot_of(folder, **choices).as_json(0, 0).encode()


def view_in(data):
    return json.loads(data)["views"][0]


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
        ("Dec26_10-11-12_cn-7.site.orgLR_0.1", "Dec26_10-11-12_hostLR_0.1"),
        ("Dec26_10-11-12_cn-7LR_0.1", "Dec26_10-11-12_hostLR_0.1"),
        ("eval_/scratch/ada/val.json_loss", "eval_…/val.json_loss"),
        ("val//scratch/ada/set", "val/…/set"),
        (r"\\files\ada\set", "…/set"),
        ("run_10.1.2.3_a", "run_(hidden)_a"),
        ("run_hf_abcdefghijklmnopqrstuvwx", "run_(hidden)"),
        ("--hub-token abc --lr 1 password=abc", "--hub-token (hidden) --lr 1 password=(hidden)"),
        ("{'api_key': 'abc', 'lr': 1}", "{'api_key': '(hidden)', 'lr': 1}"),
        *((same, same) for same in ("hf_roberta_large_finetune", "sk-learn-random-forest")),
        *((same, same) for same in ("per token accuracy", "/loss", "64.128.256.512")),
        *((same, same) for same in ("train/loss", "cn-77", "1/2", "lr=0.1,bs=32", "a / b")),
    ],
)
def test_paths_hosts_and_tokens_are_taken_out(text, shown):
    assert Scrubber([EVENT_FILE]).text(text) == shown


def test_secrets_are_known_by_their_names_too():
    hidden = Scrubber([]).value
    for name in ("hub_token", "WANDB_API_KEY", "db.password", "master_addr", "hostname"):
        assert hidden(name, "x") == "(hidden)"
    for name in ("hfToken", "masterHost", "hosts", "aws_access_key_id", "slack_webhook"):
        assert hidden(name, "x") == "(hidden)"
    assert hidden("comet_key", "a1" * 12) == "(hidden) (2)"  # or unlike runs would group as seeds
    for name in ("tokenizer", "eos_token", "ghost", "monitor_key"):
        assert hidden(name, "bert") == "bert"
    assert hidden("start_token", 0) == "0"


@pytest.mark.parametrize("ending", ["", ".42", ".42.0", ".42.0.v2", ".42.0_suffix", ".42.0.a"])
def test_a_host_is_known_from_a_run_with_no_scalars(tmp_path, ending):
    file = f"events.out.tfevents.1700000000.cn-7.site.org{ending}"
    append(tmp_path / "Dec26_cn-7.site.org", opening(START), file)
    assert view_in(snapshot(tmp_path))["rows"][0]["label"] == "Dec26_host"


def test_texts_that_differed_still_differ():
    scrubber = Scrubber([])
    first, second, again = map(scrubber.text, ["/a/data", "/b/data", "/a/data"])
    assert first == again != second


def test_it_holds_what_is_on_screen_and_nothing_else(tmp_path):
    for rate, name in enumerate(("a", "b", "private")):
        values = {"lr": rate, "dropped": f"private {name}", f"only_{name}": 1}
        data = hyperparameters(values) + curve(range(9), value=rate.__add__)
        append(tmp_path / name, data + curve([0], "private_tag"))
    choices = {"filter": "lr<2", "columns": {"dropped": False}, "from": 3, "to": 5}
    data = snapshot(tmp_path, **choices, sortBy="hparam:lr", isReversed=True)
    assert b"private" not in data
    view = view_in(data)
    assert [row["label"] for row in view["rows"]] == ["b", "a"]
    assert [line["curve"]["band"]["x"] for line in view["chart"]["lines"]] == 2 * [[3, 4, 5]]
    assert "The filter leaves out 1 run." in view["headline"]["remarks"]


def test_the_preview_has_every_text_that_the_file_has_and_names_can_go(tmp_path):
    for name, path in (("ada_s0", "~/data"), ("ada_s1", "~/data"), ("bob_s0", "my set")):
        append(tmp_path / name, hyperparameters({"data": path, "seed": name[-1]}) + curve([0]))
    preview = {part["label"]: part["values"] for part in snapshot_of(tmp_path).preview()}
    assert preview == {
        "Names of runs": ["ada_s0", "ada_s1", "bob_s0"],
        "data": ["…/data", "my set"],
        "seed": ["0", "1"],
    }
    unnamed = snapshot(tmp_path, keeps_names=False)
    assert b"ada" not in unnamed and b"bob" not in unnamed and b"my set" in unnamed


def test_a_plain_host_and_a_tag_with_a_leading_slash_are_kept(tmp_path):
    append(tmp_path / "multi_gpu", curve([0], "/train/loss"), "events.out.tfevents.1.gpu.7.0")
    view = view_in(snapshot(tmp_path))
    assert (view["rows"][0]["label"], view["chart"]["tag"]) == ("multi_gpu", "/train/loss")


def test_a_thinned_curve_keeps_its_spike_and_no_markup_is_left(tmp_path):
    values = np.where(np.arange(9000) == 4321, 7.0, 1.0)
    append(tmp_path, many_scalars(np.arange(9000), {"</script>": values}))
    data = snapshot(tmp_path)
    band = view_in(data)["chart"]["lines"][0]["curve"]["band"]
    assert b"<" not in data and len(band["x"]) == 500 and max(band["high"]) == 7


def test_it_holds_no_whole_configuration_no_note_and_no_last_words(tmp_path):
    for name in ("a", "b"):
        append(tmp_path / name, curve([0]))
        write(tmp_path / name / "params.json", f'{{"lr": "{name}", "shared": "secret"}}')
    write(tmp_path / "a/error.txt", "KeyError: secret")
    write(tmp_path / "b/hparams.yaml", "[")
    data = snapshot(tmp_path)
    assert b"secret" not in data and tmp_path.name.encode() not in data
    assert b"It left error.txt." in data


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *((key, "ada") for key in ("api_key.value", "token_hf", "hf_tokens", "db_pass", "auth")),
        *(
            ("x", text)
            for text in ("token: ada", '["--api-key", "ada"]', "Bearer ada", "ada@gw.edu:d")
        ),
        *(("x", path) for path in ("/my files/ada/set", "~/ada/set", "$SCRATCH/ada/x", "../ada/x")),
        ("password", 1234),
    ],
)
def test_what_config_files_hold_is_hidden_too(key, value):
    shown = str(Scrubber([]).value(key, value))
    assert "ada" not in shown and "1234" not in shown
