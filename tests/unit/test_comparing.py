"""What the Runs page is sent: its headline, table and chart, and the tables for a paper."""

import csv
import io
import math
import time

import numpy as np
import pandas as pd
import pytest

from jupyter_tb_hpc.portable.overview.papers import csv_of, latex_of, markdown_of

from ..support.events import START, append, curve, hyperparameters, many_scalars
from ..support.judged import comparison, document, view
from ..support.libraries import falling, trainer
from ..support.reference import exported, loaded


def write_seeds(folder, scores, tag="val/loss", **hparams):
    """A run for each score, which is its lowest and last value."""
    for seed, score in enumerate(scores):
        name = "_".join(map(str, [*hparams.values(), f"s{seed}"]))
        data = curve(range(10), tag, lambda step, score=score: score + 9 - step)
        append(folder / name, hyperparameters({**hparams, "seed": seed}) + data)


def headline(shown):
    parts = shown["headline"]
    return " ".join([parts["lead"] + parts["name"] + parts["rest"], *parts["remarks"]])


def labels(shown):
    return [row["label"] for row in shown["rows"]]


def texts(row):
    return [cell["text"] for cell in row["cells"]]


def kept(shown):
    rows = [row["key"] for row in shown["rows"]]
    return {"rows": rows, "keys": shown["options"]["shown_keys"], "isGrouped": shown["is_grouped"]}


def test_the_best_setting_goes_by_its_mean_and_not_by_one_lucky_seed(tmp_path):
    write_seeds(tmp_path, [0, 8, 10], lr=0.1)
    write_seeds(tmp_path, [1, 2, 3], lr=0.2)
    write_seeds(tmp_path, [20, 21, 22], lr=0.3)
    shown = view(tmp_path)
    assert headline(shown) == (
        "Best setting: lr=0.2, with the lowest val/loss: 2.000 ± 1.000 over 3 seeds. "
        "The next, lr=0.1 (6.000 ± 5.292), lies within the spread."
    )
    assert "spread" not in headline(view(tmp_path, filter="lr>0.1"))
    assert [column["label"] for column in shown["columns"]] == [
        *("lr", "Lowest val/loss", "n", "Fate", "seed")
    ]
    assert headline(view(tmp_path, groupsSeeds=False)).startswith("Best run: 0.1_s0,")
    band = shown["chart"]["lines"][0]["curve"]["band"]
    assert (band["mean"][-1], band["std"][-1], band["count"][-1]) == (2, 1, 3)


def test_a_survivor_does_not_pass_as_its_settings_mean(tmp_path):
    for seed in range(5):
        steps = range(0, 100 if seed else 301, 10)
        trainer(tmp_path / f"a{seed}", steps, is_clean=not seed, learning_rate=1, seed=seed)
        poor = {"loss": lambda step: 1 + falling(step), "learning_rate": 2, "seed": seed}
        trainer(tmp_path / f"b{seed}", range(0, 301, 10), True, **poor)
    shown = view(tmp_path)
    assert "over 1 of 5 seeds. The mean leaves out 4 seeds that" in headline(shown)
    assert texts(shown["rows"][0])[2:4] == ["1 of 5", "4 probably failed, 1 finished"]
    legend = [line["label"] for line in shown["chart"]["lines"]]
    assert legend == ["learning_rate=1 (1 of 5)", "learning_rate=2 (n = 5)"]


def test_a_reward_goes_by_its_final_mean_and_a_range_of_steps_by_its_own(tmp_path):
    steps = np.arange(100)
    append(tmp_path / "peaks", many_scalars(steps, {"reward": np.where(steps == 30, 900, 20)}))
    append(tmp_path / "steady", many_scalars(steps, {"reward": steps}))
    assert headline(view(tmp_path)) == "Best run: steady, with the highest final reward: 94.5."
    assert labels(view(tmp_path, by="best"))[0] == "peaks"
    early = view(tmp_path, **{"from": 0, "to": 19})
    assert headline(early) == "Best run: peaks, with the highest final reward in steps 0 to 19: 20."
    assert texts(early["rows"][1])[1] == "18.5"
    assert "No run has a result" in headline(view(tmp_path, **{"from": 500}))


def test_settings_are_named_by_the_keys_that_tell_them_apart(tmp_path):
    write_seeds(tmp_path, [1, 2], early="no", lr=1)
    write_seeds(tmp_path, [3, 4], early="no", lr=2)
    write_seeds(tmp_path, [5, 6], early="yes", lr=3)
    assert labels(view(tmp_path)) == ["lr=1", "lr=2", "lr=3"]
    by_early = view(tmp_path, groupBy=["early"])
    assert labels(by_early) == ["early=no", "early=yes"] and "over 4 runs" in headline(by_early)


def test_names_lose_the_parts_that_all_share_and_other_tags_have_no_column(tmp_path):
    for name in "ab":
        append(tmp_path / "runs" / name / "tb", curve([0]) + curve([0], "accuracy"))
    shown = view(tmp_path, tags=["loss"])
    assert labels(shown) == ["a", "b"] and "accuracy" not in str(shown["columns"])
    assert "Highest accuracy" in str(view(tmp_path, tags=["loss", "accuracy"])["columns"])


def test_the_x_axis_can_be_the_time_or_any_rising_tag(tmp_path):
    for size, per_epoch in ((16, 128), (2048, 1)):
        steps = np.arange(1, 11) * per_epoch
        tags = {"epoch": np.arange(1, 11), "loss": 1 / steps, "noise": steps % 3}
        append(tmp_path / f"bs{size}", many_scalars(steps, tags))
    append(tmp_path / "no_epochs", curve([0, 1], value=falling))

    def places(axis):
        return [line["curve"]["band"]["x"] for line in view(tmp_path, xAxis=axis)["chart"]["lines"]]

    assert view(tmp_path)["options"]["axes"] == ["epoch"]
    assert places("tag:epoch") == 2 * [list(range(1, 11))]
    assert "leaves out 1 run" in view(tmp_path, xAxis="tag:epoch")["chart"]["notes"][0]
    assert places("time")[0] == [64 * epoch for epoch in range(10)]


def test_smoothing_is_the_same_however_long_a_run_is_and_changes_no_score(tmp_path):
    for name, steps in (("dense", np.arange(1000)), ("sparse", np.arange(0, 500, 10))):
        append(tmp_path / name, many_scalars(steps, {"loss": steps >= 250}))
    shown = view(tmp_path, smoothing=0.2)
    for line in shown["chart"]["lines"]:
        band = line["curve"]["band"]
        smooth = np.interp([140, 200, 250, 360], band["x"], band["mean"])
        assert smooth == pytest.approx([0, 0.25, 0.5, 1], abs=0.04)
    assert shown["rows"] == view(tmp_path)["rows"]


def test_two_points_at_one_step_are_both_drawn(tmp_path):
    append(tmp_path, curve([0, 1]) + curve([1], value=lambda _: 5) + curve([2]))
    band = view(tmp_path)["chart"]["lines"][0]["curve"]["band"]
    assert (band["x"], band["mean"]) == ([0, 1, 1, 2], [0, 1, 5, 2])


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("opt=adam", "Café debug_1 seed=10"),
        ("lr>0.001", "debug_1 seed=10"),
        ("lr >= 1e-3 lr<1", "Café debug_1"),
        ("model/lr=1e-3", "Café"),
        ("lr!=0.01", "Café seed=10"),
        ("-debug", "Café seed=10"),
        ("-lr>0.001", "Café"),
        ("CAFE\u0301 ", "Café"),
        ("seed=1", ""),
        ("diverged", "seed=10"),
        ("non-finite", "seed=10"),
        ("-", "Café debug_1 seed=10"),
    ],
)
def test_the_filter(tmp_path, typed, expected):
    for name, rate in {"Café": float(np.float32(0.001)), "debug_1": 0.01, "seed=10": 1}.items():
        data = curve([0], value=lambda _, rate=rate: math.nan if rate == 1 else rate)
        append(tmp_path / name, hyperparameters({"opt": "Adam", "model/lr": rate}) + data)
    assert labels(view(tmp_path, filter=typed)) == expected.split()


def test_a_filter_that_cannot_match_says_why(tmp_path):
    write_seeds(tmp_path, [1], lr=1)
    assert headline(view(tmp_path, filter="rate>1")).endswith("No run has a hyperparameter rate.")
    assert "No run has a hyperparameter" in headline(view(tmp_path, filter="-rate=1"))
    assert "needs a number" in headline(view(tmp_path, filter="lr>high"))


@pytest.mark.parametrize(("is_reversed", "order"), [(False, "edbac"), (True, "bdeac")])
def test_what_is_missing_sorts_last_both_ways(tmp_path, is_reversed, order):
    for name, value in {"a": "auto", "b": 10, "c": None, "d": 9, "e": -1}.items():
        append(tmp_path / name, hyperparameters({"x": value} if value else {"y": 1}) + curve([0]))
    assert "".join(labels(view(tmp_path, sortBy="hparam:x", isReversed=is_reversed))) == order


def test_a_hidden_run_counts_for_nothing_and_is_counted(tmp_path):
    write_seeds(tmp_path, [0, 8, 10], lr=0.1)
    shown = view(tmp_path, hidden=view(tmp_path)["rows"][0]["ids"][:1])
    assert headline(shown).endswith("9.000 ± 1.414 over 2 seeds. This leaves out 1 hidden run.")
    assert [run["name"] for run in shown["options"]["hidden"]] == ["0.1_s0"]


def test_hiding_a_run_regroups_no_other(tmp_path):
    for number in (1, 2, 3):
        append(tmp_path / f"adam_{number}", curve(range(9)))
    shown = view(tmp_path, hidden=view(tmp_path)["rows"][0]["ids"][:1])
    assert labels(shown) == ["adam_*"] and "Only their names suggest" in headline(shown)


def test_a_band_is_the_deviation_at_single_steps(tmp_path):
    values = np.random.default_rng(0).normal(size=(3, 3000)).astype(np.float32)
    for seed, own in enumerate(values):
        append(tmp_path / f"a_s{seed}", many_scalars(np.arange(3000), {"loss": own}))
    band = view(tmp_path)["chart"]["lines"][0]["curve"]["band"]
    at_steps = values[:, np.array(band["x"], int)].astype(float)
    assert band["std"] == pytest.approx(at_steps.std(axis=0, ddof=1))
    assert "local means" in view(tmp_path, smoothing=0.1)["chart"]["notes"][0]


def test_a_table_for_a_paper_says_what_still_runs_and_what_is_hidden(tmp_path):
    write_seeds(tmp_path, [1, 2, 3], net="损")
    hidden = view(tmp_path)["rows"][0]["ids"][:1]
    compared = comparison(tmp_path, now=START + 1, hidden=hidden)
    assert csv_of(compared).splitlines()[0].endswith("n,failed,running")
    assert markdown_of(compared).endswith("This leaves out 1 hidden run.\n")
    assert "% With 2 runs still running" in latex_of(compared)


def test_new_data_moves_no_row_and_no_column(tmp_path):
    write_seeds(tmp_path, [5], lr=0.1)
    write_seeds(tmp_path, [6], lr=0.2)
    before = view(tmp_path)
    write_seeds(tmp_path, [1, 2], lr=0.3, opt="sgd")
    after = view(tmp_path, kept=kept(before))
    assert labels(after)[:2] == labels(before) and after["columns"] == before["columns"]
    assert after["headline"]["name"] == "0.3_sgd_s0" and after["options"]["can_rearrange"]
    fresh = view(tmp_path)
    assert fresh["is_grouped"] and not view(tmp_path, kept=kept(fresh))["options"]["can_rearrange"]


def test_tables_for_a_paper_escape_names_and_name_their_steps(tmp_path):
    write_seeds(tmp_path, [1, 2], "val_loss", net="=a_b|50% & λ")
    write_seeds(tmp_path, [-3, -5], "val_loss", net='"x",*y*')
    compared = comparison(tmp_path, to=9)
    label = "lowest val_loss up to step 9"
    assert list(csv.reader(io.StringIO(csv_of(compared)))) == [
        [
            "net",
            f"lowest val_loss mean{label[15:]}",
            f"lowest val_loss std{label[15:]}",
            "n",
            "failed",
        ],
        ['"x",*y*', "-4", repr(math.sqrt(2)), "2", "0"],
        ["'=a_b|50% & λ", "1.5", repr(math.hypot(0.5, 0.5)), "2", "0"],
    ]
    assert markdown_of(compared).splitlines()[2:] == [
        r'| "x",\*y\* | **-4.000 ± 1.414** | 2 | 0 |',
        r"| =a\_b\|50% \& λ | 1.500 ± 0.707 | 2 | 0 |",
    ]
    assert latex_of(compared).splitlines()[3:7] == [
        r"net & Lowest val\_loss up to step 9 & n & Failed \\",
        r"\midrule",
        r'\texttt{"}x\texttt{"},{*}y{*} & \textbf{$-$4.000 $\pm$ 1.414} & 2 & 0 \\',
        r"=a\_b\textbar{}50\% \& $\lambda$ & 1.500 $\pm$ 0.707 & 2 & 0 \\",
    ]


@pytest.mark.parametrize("by", ["best", "last", "final"])
@pytest.mark.parametrize("name", ["trainer", "hydra", "sb3", "cleanrl"])
def test_the_figures_of_real_sweeps_are_what_pandas_makes_of_the_export(real_sweeps, name, by):
    folder = real_sweeps / name
    now = time.time() + 10**8
    answer = document(folder, now=now, by=by)
    compared = comparison(folder, now=now, by=by)
    runs = loaded(folder).runs()
    rows = exported(runs)
    points = pd.DataFrame(
        [(r[0], r[1], r[-2], r[-1]) for r in rows], columns=["run", "tag", "step", "value"]
    )
    points = points[points.tag == answer["rank"]].sort_values("step", kind="stable")

    def score(training):
        files = compared.judgement.trainings[training].files
        names = [name for name, run in runs.items() if run.files[0].path in files]
        values = points[points.run.isin(names)].drop_duplicates("step", keep="last").value
        tenth = values.tail(max(1, len(values) // 10)).mean()
        return {"best": values.agg(answer["goal"]), "last": values.iloc[-1], "final": tenth}[by]

    table = pd.read_csv(io.StringIO(csv_of(compared)))
    assert len(table) == len(answer["settings"])
    for setting, (*_, mean, std, n, _) in zip(answer["settings"], table.to_numpy(), strict=True):
        sound = [r for r in setting["runs"] if answer["runs"][r]["fate"] == "finished"]
        scores = pd.Series(map(score, sound), dtype=float)
        expected = pytest.approx([scores.mean(), scores.std(), len(scores)], nan_ok=True)
        assert [mean, std, n] == expected
        assert np.array([setting["mean"], setting["std"], setting["n"]], float) == expected
