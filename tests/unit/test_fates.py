"""How each training ended: by what was recorded, by a guess that says it is one, or unknown."""

import math
import os
import socket
import time

import pytest

from jupyter_tb_hpc.portable.keeping.marks import Mark, write_mark

from ..support.events import START, append, curve, hyperparameters, image, opening, record
from ..support.judged import LATER, document, fates, judgement_of
from ..support.libraries import falling, lightning, logged_text, trainer, write


def write_lengths(folder, wall_time=START, **lengths):
    for name, length in lengths.items():
        append(folder / name, curve(range(1, length + 1), value=falling, wall_time=wall_time))


def failed(folder, **more):
    return [name for name, fate in fates(folder, **more).items() if fate == "failed?"]


def test_an_early_stop_with_a_clean_end_is_finished_and_a_kill_is_not(tmp_path):
    trainer(tmp_path / "early", range(10, 91, 10), is_clean=True)
    trainer(tmp_path / "killed", range(10, 271, 10), is_clean=False)
    trainer(tmp_path / "nearly", range(1, 300), is_clean=False)
    trainer(tmp_path / "by epochs", range(10, 51, 10), is_clean=False, max_steps=-1)
    runs = document(tmp_path)["runs"]
    assert failed(tmp_path) == ["by epochs", "killed", "nearly"]
    assert runs["killed"]["reason"] == "It stopped at step 270 of 300, and Trainer logged no end."
    assert "epoch 1.56 of 3" in runs["by epochs"]["reason"]
    assert [runs["early"][key] for key in ("fate", "guessed", "status")] == [
        "finished",
        False,
        "quiet",
    ]
    assert fates(tmp_path, now=START + 9)["early"] == "finished"


def test_a_nan_that_trainer_logs_as_zero_is_no_best_loss(tmp_path):
    def broken(value):
        return lambda step: value if step > 200 else 0.5

    trainer(tmp_path / "nan", range(10, 301, 10), True, broken(0), broken(math.nan))
    trainer(tmp_path / "sound", range(10, 301, 10), True)
    answer = document(tmp_path)
    run = answer["runs"]["nan"]
    assert (answer["best"], run["fate"], run["status"]) == ("sound", "diverged", "non-finite")
    assert "since step 210" in run["reason"] and run["scalars"]["train/loss"]["min"] == 0


def test_a_run_that_is_lowest_just_before_its_nan_is_best_only_if_none_is_sound(tmp_path):
    append(tmp_path / "nan", curve(range(9), value=lambda step: 0.1 if step < 5 else math.nan))
    assert document(tmp_path)["best"] == "nan"
    write_lengths(tmp_path, sound=9)
    answer = document(tmp_path)
    assert answer["best"] == "sound" and answer["runs"]["nan"]["score"] == pytest.approx(0.1)


def test_a_loss_that_blows_up_and_stays_up_has_probably_diverged(tmp_path):
    append(tmp_path / "up", curve(range(50), value=lambda step: 0.34 if step < 20 else 119_573))
    append(tmp_path / "spike", curve(range(50), value=lambda step: 1e6 if step == 20 else 0.34))
    rewards = curve(range(50), "reward") + curve(range(50), "value_loss", lambda step: 1 + step**3)
    append(tmp_path / "rl", rewards)
    assert fates(tmp_path) == {"rl": "finished?", "spike": "finished?", "up": "diverged?"}
    assert document(tmp_path)["runs"]["up"]["status"] == "ended early"


@pytest.mark.parametrize(
    ("tag", "value"),
    [
        ("grad_norm", lambda step: math.inf if step < 2 else 1),
        ("mean_reward", lambda step: math.nan if step < 30 else 1),
        ("side/kl_loss", lambda _: math.inf),
        ("train/loss", lambda step: math.nan if step % 7 == 0 else 1),
    ],
)
def test_a_harmless_nan_is_a_note_and_hides_no_dead_or_diverged_run(tmp_path, tag, value):
    for name, length in {"a": 50, "b": 50, "dead": 20, "nan": 50}.items():
        loss = curve(
            range(length), value=lambda s, n=name: math.nan if (n, s > 9) == ("nan", True) else 1
        )
        append(tmp_path / name, loss + curve(range(length), tag, value))
    assert fates(tmp_path) == {
        "a": "finished?",
        "b": "finished?",
        "dead": "failed?",
        "nan": "diverged",
    }
    assert document(tmp_path)["runs"]["a"]["notes"][0].startswith(f"{tag} was ")


def test_a_nan_that_a_resume_superseded_is_over(tmp_path):
    append(tmp_path, curve(range(100), value=lambda step: math.nan if step > 90 else 1))
    append(tmp_path, curve(range(80, 120), wall_time=START + 9), "events.out.tfevents.2")
    assert document(tmp_path)["runs"]["."]["status"] != "non-finite"


def test_where_every_trial_crashed_all_failed_and_none_is_best(tmp_path):
    for trial in range(3):
        lightning(tmp_path / str(trial), epochs=0, config={"lr": trial})
    assert set(fates(tmp_path).values()) == {"failed?"}
    assert document(tmp_path)["best"] is document(tmp_path, tag="hp_metric")["best"] is None
    assert judgement_of(tmp_path).criterion() is None


def test_a_run_with_only_images_has_not_failed_and_one_with_an_error_file_has(tmp_path):
    append(tmp_path / "samples", record(image("sample", 1, b"")))
    append(tmp_path / "trial", b"")
    write(tmp_path / "trial/error.txt", "Traceback\n  File x\nValueError: bad rate\n")
    assert fates(tmp_path) == {"samples": "unknown", "trial": "failed"}
    assert document(tmp_path)["runs"]["trial"]["reason"].endswith("ValueError: bad rate")


@pytest.mark.parametrize("has_budget", [True, False])
def test_runs_that_reached_a_small_budget_have_finished_beside_long_ones(tmp_path, has_budget):
    for run, budget in enumerate([10**5] * 2 + [10**6] * 3):
        table = logged_text("hyperparameters", f"|total_timesteps|{budget}|") * has_budget
        append(tmp_path / str(run), table + curve(range(2048, budget + 2048, 2048), "reward"))
    assert set(fates(tmp_path).values()) == {"finished" if has_budget else "finished?"}


@pytest.mark.parametrize(
    ("steps", "fate"),
    [
        (range(0, 25_000, 500), "finished"),
        (range(500, 25_001, 500), "finished"),
        (range(512, 25_000, 512), "finished"),
        (range(4, 24_577, 4), "finished?"),  # rounded down to whole batches
        (range(500, 24_001, 500), "failed?"),
    ],
)
def test_a_budget_is_reached_once_no_further_point_was_due(tmp_path, steps, fate):
    append(
        tmp_path, logged_text("hyperparameters", "|total_timesteps|25000|") + curve(steps, "reward")
    )
    assert fates(tmp_path) == {".": fate}


def test_a_key_that_only_sounds_like_a_budget_decides_nothing(tmp_path):
    append(
        tmp_path / "beyond",
        hyperparameters({"max_steps": 500}) + curve(range(0, 9000, 90), value=falling),
    )
    append(
        tmp_path / "short", hyperparameters({"max_steps": 10**6}) + curve(range(90), value=falling)
    )
    assert set(fates(tmp_path).values()) == {"unknown"}


def test_epochs_are_counted_whole_whatever_the_batch_size(tmp_path):
    config = {"trainer": {"max_epochs": 12}}
    for name, epochs, per_epoch in (("a", 12, 38), ("b", 12, 3), ("c", 11, 38), ("d", 11, 38)):
        lightning(tmp_path / name, epochs, per_epoch, config=config)
    append(tmp_path / "d", curve([11 * 38], "epoch", lambda _: 11))  # it died in its last epoch
    assert fates(tmp_path) == {"a": "finished", "b": "finished", "c": "failed?", "d": "failed?"}


@pytest.mark.parametrize("patience", [{"patience": 3}, {}], ids=["configured", "in the code"])
def test_runs_that_end_a_fixed_time_after_their_best_stopped_early(tmp_path, patience):
    config = {"max_epochs": 50, **patience}
    for best in (4, 9, 17):
        lightning(
            tmp_path / str(best), best + 4, loss=lambda e, b=best: 1 + abs(e - b), config=config
        )
    lightning(tmp_path / "killed", 7, config=config)
    assert failed(tmp_path) == ["killed"] and fates(tmp_path)["9"] == "finished?"


@pytest.mark.parametrize(
    ("lengths", "dead"),
    [
        ({"a": 49, "b": 49, "c": 49, "x": 41}, "x"),
        ({"a": 1000, "b": 1000, "u": 130, "v": 270, "w": 410, "x": 555, "y": 720}, "uvwxy"),
        ({"a": 1000, "u": 130, "v": 270, "w": 270, "x": 555}, "uvwx"),
        ({"a": 50, "b": 50, "long": 200, "x": 20}, "x"),
        ({"a": 100, "b": 93}, ""),
    ],
)
def test_runs_that_stop_short_of_those_beside_them_probably_failed(tmp_path, lengths, dead):
    write_lengths(tmp_path, **lengths)
    write_lengths(tmp_path, LATER, **{f"new{n}": 2 for n in range(6)})
    assert failed(tmp_path) == list(dead)
    assert set(fates(tmp_path, now=START + 299).values()) == {"running"}


def test_runs_are_held_only_against_their_like(tmp_path):
    write_lengths(tmp_path / "pretrain", a=100, b=100, c=100)
    write_lengths(tmp_path / "finetune", a=10, b=10)
    append(tmp_path / "pretrain/tested", curve([0]) + curve([0], "test_acc"))
    for name, per_epoch in {"a": 100, "b": 100, "large batch": 25}.items():
        lightning(tmp_path / "batches" / name, 6, per_epoch)
    for epochs in (25, 35):
        lightning(tmp_path / "tries" / str(epochs), epochs)
    assert failed(tmp_path) == []


def test_a_lone_quiet_run_is_unknown(tmp_path):
    write_lengths(tmp_path, a=100)
    run = document(tmp_path)["runs"]["a"]
    assert (run["fate"], run["guessed"], run["status"]) == ("unknown", True, "quiet")
    assert judgement_of(tmp_path, now=START + 299).holds_until == START + 300


def test_tags_that_count_samples_do_not_make_a_dead_run_look_long(tmp_path):
    for name, last in {"a": 100, "b": 100, "dead": 40}.items():
        samples = curve([52_428_800] if name == "dead" else [9], "loss vs samples")
        append(tmp_path / name, curve(range(last + 1), value=falling) + samples)
    assert [run["step"] for run in document(tmp_path)["runs"].values()] == [100, 100, 40]
    assert failed(tmp_path) == ["dead"]


@pytest.mark.parametrize("simulated", [1, time.time() + 10**6], ids=["from 1", "days ahead"])
def test_with_a_simulated_clock_the_files_time_counts(tmp_path, simulated):
    now = time.time()
    points = (curve([step], value=falling, wall_time=simulated + 9999 * step) for step in range(10))
    path = append(tmp_path, opening(now) + b"".join(points))
    assert fates(tmp_path, now=now + 9) == {".": "running"}
    os.utime(path, (now - 3600, now - 3600))
    assert fates(tmp_path, now=now) == {".": "unknown"}


def test_a_run_that_logs_every_twenty_minutes_runs_between_its_points(tmp_path):
    write_lengths(tmp_path, a=100, b=100)
    for point in range(4):
        append(tmp_path / "slow", curve([point], value=falling, wall_time=START + 1200 * point))
    assert fates(tmp_path, now=START + 3600 + 1199)["slow"] == "running"
    assert fates(tmp_path)["slow"] == "failed?"


def kept(folder, state="finished", began=START - 9, **more):
    files = {str(path.relative_to(folder)): 1 for path in folder.rglob("events*")}
    mark = Mark(state, time.time(), host=socket.gethostname(), files=files, began=began, **more)
    write_mark(str(folder), "keeper", mark)


@pytest.mark.parametrize(
    ("mark", "fate", "words"),
    [
        ({"exit_status": 0}, "finished", "status 0"),
        ({"exit_status": 3}, "failed", "status 3"),
        ({"exit_status": -9}, "failed", "SIGKILL"),
        ({"exit_status": 0, "began": START + 5000}, "unknown", ""),  # it only finished the copy
        ({"state": "copying"}, "stalled", "still runs"),
    ],
)
def test_keep_tells_how_the_last_training_of_its_command_stands(tmp_path, mark, fate, words):
    append(tmp_path / "earlier", curve(range(9), "reward"))
    append(tmp_path / "last", curve(range(20), value=falling, wall_time=START + 60))
    kept(tmp_path, **mark)
    earlier, last = document(tmp_path)["runs"].values()
    assert (earlier["fate"], last["fate"]) == ("unknown", fate) and words in last["reason"]


def test_a_script_that_exits_with_0_short_of_its_budget_has_not_finished(tmp_path):
    trainer(tmp_path / "run", range(10, 271, 10), is_clean=False)
    kept(tmp_path, exit_status=0)
    assert fates(tmp_path) == {"run": "failed?"}


@pytest.mark.parametrize("checkpoint", [40, 30])
def test_a_training_that_was_resumed_into_a_new_folder_is_one_row_and_curve(tmp_path, checkpoint):
    def start(name, steps, day, seed=1, value=1):
        at = START + 86400 * day
        data = hyperparameters({"seed": seed, "log_dir": name}, at)
        append(tmp_path / name, data + curve(steps, value=lambda _: value, wall_time=at))

    start("day1", range(40), 1, value=5)
    start("day2", range(checkpoint, 100), 2, value=2)
    start("repeat", range(100), 3)
    start("seed2", range(40, 100), 4, seed=2)
    runs = document(tmp_path)["runs"]
    assert list(runs) == ["day1", "repeat", "seed2"]
    assert f"resumed at step {checkpoint}, in day2" in runs["day1"]["reason"]
    assert (runs["day1"]["fate"], runs["day1"]["scalars"]["loss"]["count"]) == ("finished", 100)


def test_a_resume_that_could_go_on_from_either_of_two_runs_is_joined_to_neither(tmp_path):
    for name, steps, day in (("a", range(40), 0), ("b", range(40), 1), ("c", range(40, 99), 2)):
        at = START + 86400 * day
        append(tmp_path / name, hyperparameters({"lr": 1}, at) + curve(steps, wall_time=at))
    assert list(document(tmp_path)["runs"]) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("parts", "values", "rows"),
    [
        ({"pre": (1, 10), "x": (11, 20), "y": (11, 20)}, {"lr": 1}, ["pre", "y"]),
        ({"a": (100, 900), "b": (115, 900), "c": (130, 900)}, {"lr": 1}, ["a", "b", "c"]),
        ({"resnet_lr0.1": (1, 10), "vit_lr0.1": (11, 20)}, {}, ["resnet_lr0.1", "vit_lr0.1"]),
        ({"version_0": (1, 10), "version_1": (11, 20)}, {}, ["version_0"]),
        ({"version_0": (1, 10), "version_1": (8, 20)}, {}, ["version_0", "version_1"]),
    ],
)
def test_branches_repeats_and_other_models_are_no_resumes(tmp_path, parts, values, rows):
    for day, (name, (first, last)) in enumerate(parts.items()):
        at = START + 86400 * day
        record = hyperparameters({**values, "ckpt": f"{day}.pt"}, at) if values else b""
        append(tmp_path / name, record + curve(range(first, last + 1), wall_time=at))
    assert list(document(tmp_path)["runs"]) == rows


@pytest.mark.parametrize(
    ("file", "text", "last_step", "now", "fate"),
    [
        (
            ".hydra/config.yaml",
            "trainer: {max_steps: 1000}\nenv: {max_steps: 200}",
            200,
            LATER,
            "failed?",
        ),
        ("config.yaml", "max_steps: 200", 200, START + 9, "running"),
        ("args.yaml", "epochs: 100", 120, LATER, "unknown"),
        ("params/agent.yaml", "max_iterations: 300", 305, START + 9, "running"),
    ],
)
def test_a_budget_of_something_else_finishes_no_run(tmp_path, file, text, last_step, now, fate):
    write_lengths(tmp_path, run=last_step)
    write(tmp_path / "run" / file, text)
    assert fates(tmp_path, now=now) == {"run": fate}


def test_where_all_lengths_differ_the_best_run_is_not_guessed_to_have_failed(tmp_path):
    write_lengths(tmp_path, long=100)
    append(tmp_path / "short", curve(range(60), value=lambda _: 0.1))
    assert (document(tmp_path)["best"], failed(tmp_path)) == ("short", [])


def test_a_scripts_own_text_named_args_is_not_held_to_trainers_end(tmp_path):
    append(tmp_path, logged_text("args", '{"num_train_epochs": 3}') + curve(range(9), "reward"))
    assert fates(tmp_path) == {".": "unknown"}
