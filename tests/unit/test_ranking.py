"""What Runs ranks by, and which trainings are seeds of one setting."""

import math
import time

import numpy as np
import pytest

from ..support.events import START, append, curve, hyperparameters, many_scalars, write_run
from ..support.judged import document, fates
from ..support.libraries import logged_text, write

LOW = ["val_mse", "val/rmse", "mae", "val/ppl", "wer"]
HIGH = ["val/dice", "psnr", "val/mAP", "bleu"]


@pytest.mark.parametrize(
    ("tags", "ranked", "goal"),
    [
        *((["epoch", "train_loss", tag], tag, "min") for tag in LOW),
        *((["epoch", "train_loss", tag], tag, "max") for tag in HIGH),
        (["ray/tune/done", "ray/tune/metric"], "ray/tune/metric", "max"),
        (["eval/cost", "eval/reward"], "eval/reward", "max"),
        (["val/gpu_temp", "train/loss"], "train/loss", "min"),
        (["val/count_mae", "train/loss"], "val/count_mae", "min"),
        (["loss_scale", "train/lm_loss"], "train/lm_loss", "min"),
        (["val/kl_loss", "val/total_loss"], "val/total_loss", "min"),
        (["loss/value_loss", "eprewmean"], "eprewmean", "max"),
        (["train_loss", "val_acc", "val_loss", "lr"], "val_loss", "min"),
        (["Loss/train", "Loss/validation"], "Loss/validation", "min"),
        (["interval_loss", "eval/accuracy", "eval/runtime"], "eval/accuracy", "max"),
        (
            ["train/loss", "rollout/ep_rew_mean", "rollout/ep_len_mean"],
            "rollout/ep_rew_mean",
            "max",
        ),
        (["epoch", "train_loss_step", "train_loss_epoch"], "train_loss_epoch", "min"),
        (["reward_max", "reward_mean", "reward_min"], "reward_mean", "max"),
        (["train vs val loss/train", "train vs val loss/valid"], "train vs val loss/valid", "min"),
        (
            ["lm loss", "lm loss validation", "lm loss validation vs samples"],
            "lm loss validation",
            "min",
        ),
        (["epoch", "lr-Adam", "time/fps", "eval/samples_per_second", "global_step"], None, None),
    ],
)
def test_the_ranked_tag_is_a_result(tmp_path, tags, ranked, goal):
    append(tmp_path, b"".join(curve([0, 1], tag) for tag in tags))
    answer = document(tmp_path)
    assert (answer["rank"], answer["goal"], answer["best"]) == (ranked, goal, ranked and ".")


def test_a_tag_that_few_runs_have_is_not_ranked_by(tmp_path):
    for run in range(11):
        write_run(tmp_path / str(run), tag="charts/episodic_return")
    append(tmp_path / "0", curve([1], "losses/alpha") + curve([1], "eval/loss"))
    assert document(tmp_path)["rank"] == "charts/episodic_return"


def test_what_the_configuration_monitors_wins_with_its_direction(tmp_path):
    for name in ("hydra", "trainer", "counter"):
        tags = ("val/loss", "eval/loss", "val/gap", "eval/wer", "step")
        append(tmp_path / name, b"".join(curve([0, 1], tag) for tag in tags))
    write(tmp_path / "hydra/.hydra/config.yaml", "checkpoint: {monitor: val/gap, mode: min}")
    write(tmp_path / "counter/.hydra/config.yaml", "checkpoint: {monitor: step, mode: max}")
    args = '{"metric_for_best_model": "wer", "greater_is_better": true}'
    append(tmp_path / "trainer", logged_text("args", args))
    answers = [document(tmp_path / name) for name in ("hydra", "trainer", "counter")]
    expected = [("val/gap", "min"), ("eval/wer", "max"), ("val/loss", "min")]
    assert [(answer["rank"], answer["goal"]) for answer in answers] == expected


@pytest.mark.parametrize(
    ("tag", "slopes", "goal"),
    [
        *((tag, [0], "min") for tag in ("val/loss", "reward_loss", "valPerplexity")),
        *((tag, [0], "max") for tag in ("Loss/accuracy", "eval/mIoU", "val_f1", "ep_rew_mean")),
        ("val/loss", [1], "min"),
        # Where the words say nothing, or both, the curves decide.
        ("q", [-1, -2, 1], "min"),
        ("q", [1], "max"),
        *((tag, [-1], "min") for tag in ("val/loss_dice", "loss/iou", "fid_score", "brier_score")),
        ("val/log_likelihood", [-1], "max"),
    ],
)
def test_which_way_is_better(tmp_path, tag, slopes, goal):
    for run, slope in enumerate(slopes):
        append(tmp_path / str(run), curve([0, 1], tag, slope.__mul__))
    assert document(tmp_path, tag=tag)["goal"] == goal


def test_ties_go_by_name_and_a_placeholder_is_no_score(tmp_path):
    for name, value in {"a": math.nan, "run10": 2, "run9": 2, "e": 3}.items():
        append(tmp_path / name, curve([0, 1], "hp_metric", lambda step, v=value: v if step else -1))
    answer = document(tmp_path, goal="min")
    assert answer["best"] == "run9" and document(tmp_path, goal="max")["best"] == "e"
    assert [run["score"] for run in answer["runs"].values()] == [None, 3, 2, 2]


@pytest.mark.parametrize("length", [5, 29, 4000, 54_321])
def test_the_final_value_is_the_exact_mean_of_the_last_tenth(tmp_path, length):
    values = np.random.default_rng(0).normal(size=length).astype(np.float32)
    cut = length - max(1, length // 20)
    append(tmp_path, many_scalars(np.arange(cut), {"reward": values[:cut]}))
    rest = many_scalars(np.arange(cut, length), {"reward": values[cut:]}, start=START + 10**5)
    append(tmp_path, rest, "events.out.tfevents.2")
    final = values[-max(1, length // 10) :].astype(float).mean()
    assert document(tmp_path)["runs"]["."]["score"] == pytest.approx(final, abs=1e-12)
    assert document(tmp_path, by="last")["runs"]["."]["score"] == values[-1]


def groups(folder, **more):
    return sorted(setting["runs"] for setting in document(folder, **more)["settings"])


@pytest.mark.parametrize(
    ("names", "is_one"),
    [
        ("adam_s0 adam_s1", True),
        ("adam/0 adam/1", True),
        ("adam_1 adam_2", True),
        ("env__algo__1__1766000000 env__algo__2__1766000099", True),
        ("adam_42 adam_43 adam_44", True),
        ("adam_s0 sgd_s1", False),
        *((names, False) for names in ("topk_1 topk_2 topk_4", "shots_0 shots_5", "m_s128 m_s256")),
        ("bs/32 bs/64", False),
        ("resnet_18 resnet_50", False),
        ("layers_2 layers_3", False),
        ("lora_r_2 lora_r_3", False),
        ("vit_s16 vit_s32", False),
        ("lr_0_1 lr_0_01", False),
        ("version_0 version_1", False),
        ("0 1", False),
    ],
)
def test_seeds_by_names_alone(tmp_path, names, is_one):
    for name in names.split():
        write_run(tmp_path / name)
    assert len(groups(tmp_path)) == (1 if is_one else len(names.split()))


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ({"0": 1, "1": 2, "Dec28_10-15-02_gpu10": 3, "4812301_0": 4}, 1),
        ({"ppo_0": 1, "ppo_1": 2, "sac_0": 3, "sac_1": 4}, 2),
        ({"ours_0": 1, "ours_1": 2, "base_0": 3}, 2),
        ({"ours_seed1": 1, "baseline_seed42": 42}, 2),
        ({"net18_seed1": 1, "net18_seed2": 2, "net50_seed3": 3, "net50_seed4": 4}, 2),
        ({"sunny-sea-1": 1, "calm-moon-2": 2}, 1),
        ({"version_0": 0, "version_1": 1, "version_2": 2, "version_3": 0}, 2),
        ({"bs/32": 1, "bs/64": 2}, 2),
        ({"vit/1": 1, "vit/2": 2, "mlp/1": 1, "mlp/2": 2}, 2),  # the model was not logged
        ({"version_0": 1, "version_1": 1, "version_2": 2}, 3),
    ],
)
def test_seeds_by_hyperparameters(tmp_path, runs, expected):
    for job, (name, seed) in enumerate(runs.items()):
        values = {"seed": seed, "lr": 0.1, "slurm_job_id": job}
        append(write_run(tmp_path / name), hyperparameters(values))
    assert len(groups(tmp_path)) == expected
    assert len(groups(tmp_path, group_by=["lr"])) == 1


@pytest.mark.parametrize(
    ("paths", "expected"), [("/m/a.pt /m/a.pt /m/b.pt /m/b.pt", 2), ("None None last last", 1)]
)
def test_a_checkpoint_that_several_start_from_is_a_setting(tmp_path, paths, expected):
    for seed, path in enumerate(paths.split()):
        append(write_run(tmp_path / str(seed)), hyperparameters({"seed": seed, "ckpt_path": path}))
    assert len(groups(tmp_path)) == expected


def test_a_setting_whose_seeds_all_end_sooner_has_not_failed(tmp_path):
    for seed in range(3):
        write_run(tmp_path / f"short_s{seed}", range(110))
        write_run(tmp_path / f"long_s{seed}", range(739))
        write_run(tmp_path / f"dying_s{seed}", range(110 if seed else 739))
    failed = [name for name, fate in fates(tmp_path).items() if fate == "failed?"]
    assert sorted(failed) == ["dying_s1", "dying_s2"]


# By folder: trainings, ranked tag, those in trouble, settings, and the best one with n and mean.
SWEEPS = {
    "trainer": (11, "eval/loss", {"_4/": "failed?", "_8/": "diverged"}, 5, (0.04, 2, 0.1824)),
    "hydra": (9, "val_mse", {"/8/": "failed?"}, 3, (16, 3, 0.3299)),
    "sb3": (9, "rollout/ep_rew_mean", {}, 3, (0.001, 3, 136.1)),
    "cleanrl": (6, "charts/episodic_return", {"1798518966": "failed?"}, 2, (0.99, 2, 328.2)),
    "all-crashed": (
        3,
        None,
        dict.fromkeys(["-17/", "-40/", "-57/"], "failed?"),
        3,
        (0.001, 0, None),
    ),
}


@pytest.mark.parametrize("name", SWEEPS)
def test_sweeps_by_real_libraries(real_sweeps, name):
    count, tag, troubled, settings, (value, n, mean) = SWEEPS[name]
    now = time.time() + 10**8
    answer = document(real_sweeps / name, now=now)
    assert (len(answer["runs"]), answer["rank"], len(answer["settings"])) == (count, tag, settings)
    for run, fate in fates(real_sweeps / name, now=now).items():
        expected = next((fate for part, fate in troubled.items() if part in run), None)
        assert fate == expected or (expected is None and fate.startswith("finished")), run
    best = answer["settings"][0]
    assert value in best["hparams"].values() and best["n"] == n
    assert best["mean"] == (mean and pytest.approx(mean, rel=5e-4))
