"""A sweep as PyTorch logs it, with a known best run and known bad ones."""

import numpy as np

from .events import START, append, hyperparameters, many_scalars, opening

BEST, DIVERGED, DEAD = (
    "lr=0.01_wide_seed1",
    ["lr=0.1_wide_seed0", "lr=0.1_wide_seed2"],
    "lr=0.003_deep_seed1",
)


def write_sweep(folder, steps=2000):
    """Thirty runs: five rates, two models and three seeds."""
    random = np.random.default_rng(0)
    for rate in (0.001, 0.003, 0.01, 0.03, 0.1):
        for model in ("wide", "deep"):
            for seed in range(3):
                name = f"lr={rate}_{model}_seed{seed}"
                step = np.arange(steps * 3 // 5 if name == DEAD else steps)
                floor = 0.2 + 0.1 * abs(np.log10(rate) + 2) + 0.01 * seed - 0.1 * (name == BEST)
                loss = floor + 2 * np.exp(-6 * step / steps) + random.normal(0, 0.004, len(step))
                if name in DIVERGED:
                    loss[steps // 2 :] *= np.geomspace(1, 1e30, steps - steps // 2)
                    loss[steps * 3 // 4 :] = np.nan
                tags = {"train/loss": loss * 0.9, "val/loss": loss, "val/accuracy": 1 / (1 + loss)}
                hparams = {"lr": rate, "model": model, "seed": seed, "epochs": 10}
                append(
                    folder / name,
                    opening(START) + hyperparameters(hparams) + many_scalars(step, tags),
                )
    return folder
