"""What a tag's name says: whether it is a result, of which kind, and which way is better."""

from __future__ import annotations

import enum
import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from ..logtree.libraries import OTHER_AXES
from .model import Goal

LOSS = re.compile(r".*loss(es)?|nll")
LOW = re.compile(
    r"err|errors?|r?mse|mae|mape|perplexity|ppl|bp[bcd]|wer|cer|[fk]id|regret|lpips"
    r"|cost|brier|ece|neg|negative"
)
REWARD = re.compile(r"rew|rewards?|returns?|eprew(mean)?|epret")
HIGH = re.compile(
    r".*accuracy|acc[0-9]*|top[15]|score|f1|r2|au(ro)?c|m?iou|m?ap[0-9]*|dice|bleu[0-9]*|rouge.*"
    r"|precision|recall|psnr|ssim|success|ndcg|mrr"
    r"|likelihood|spearman|pearson|chrf|meteor|cider|mcc|kappa|jaccard"
)
EITHER_WAY = {"metric", "objective"}
VALIDATION = {"val", "valid", "validation", "eval", "evaluation", "dev"}
TEST = {"test", "testing"}
TRAINING = {"train", "training"}
# With one of these, a tag is a clock, a schedule or a statistic, unless a measure follows it.
NO_RESULT = re.compile(
    r"scaler?|weights?|coef+(icient)?|factor|lr|learning|norm|grads?|gradients?|threshold|std|var"
    r"|variance|count|num|len|length|size|time|runtime|duration|seconds?|sec|ms|fps|sps|speed|memory"
    r"|[cg]pu|temp|temperature"
)
COUNTER = re.compile(r"epochs?|steps?|iter|iterations?|episodes?|samples|tokens|done|batch(es)?")
# These add nothing to what is measured. Any other word makes a tag one part of a whole.
FILLERS = {
    *("total", "mean", "avg", "average", "overall", "cumulative", "lm", "rate", "epoch", "step"),
    *("ep", "episode", "episodic", "rollout", "charts", "environment", "metrics", "hparam", "hp"),
    *("ray", "tune", "scalars", "env", "runners"),
}


class Kind(enum.IntEnum):
    """In the order in which people rank by them."""

    VALIDATION = enum.auto()
    TEST = enum.auto()
    REWARD = enum.auto()
    MEASURE = enum.auto()  # such as `psnr`, with no word on which data
    OTHER_VALIDATION = enum.auto()  # of a measure that we do not know
    LOSS = enum.auto()
    TRAINING_MEASURE = enum.auto()


class Meaning(NamedTuple):
    kind: Kind | None  # None if it is no result
    goals: tuple[Goal, ...]  # what each of its words suggests
    is_loss: bool
    is_reward: bool
    is_partial: bool  # such as `kl_loss`
    is_bookkeeping: bool  # a counter, a clock or a schedule


def words_of(tag: str) -> list[str]:
    spaced = re.sub(r"([a-z])([A-Z][a-z])", r"\1 \2", tag)
    return re.findall("[a-z]+[0-9]*", spaced.lower())


def goal_of(word: str) -> Goal | None:
    if LOSS.fullmatch(word) or LOW.fullmatch(word):
        return "min"
    return "max" if REWARD.fullmatch(word) or HIGH.fullmatch(word) else None


@functools.lru_cache(maxsize=2**14)
def meaning_of(tag: str) -> Meaning:
    words = words_of(tag)
    goals = tuple(filter(None, map(goal_of, words)))
    phases = [word for word in words if word in VALIDATION | TEST | TRAINING]
    others = [w for w in words if not goal_of(w) and w not in {*phases, *FILLERS, *EITHER_WAY}]
    is_measure = bool(goals or EITHER_WAY.intersection(words))
    last_measure = max((place for place, word in enumerate(words) if goal_of(word)), default=0)
    is_statistic = any(map(NO_RESULT.fullmatch, words[last_measure:]))
    is_bookkeeping = is_statistic or bool(OTHER_AXES.fullmatch(tag))
    is_bookkeeping |= not is_measure and any(map(COUNTER.fullmatch, words))
    is_loss = any(map(LOSS.fullmatch, words)) and "max" not in goals
    is_reward = any(map(REWARD.fullmatch, words)) and not is_loss
    # In `train vs val loss/train`, the last one counts.
    phase = phases[-1] if phases else None
    if is_bookkeeping:
        kind = None
    elif phase in VALIDATION:
        kind = Kind.VALIDATION if is_measure else Kind.OTHER_VALIDATION
    elif not is_measure:
        kind = None
    elif phase in TEST:
        kind = Kind.TEST
    elif is_reward or is_loss:
        kind = Kind.REWARD if is_reward else Kind.LOSS
    else:
        kind = Kind.TRAINING_MEASURE if phase else Kind.MEASURE
    return Meaning(kind, goals, is_loss, is_reward, bool(others), is_bookkeeping)


def results_among(tags: Iterable[str]) -> list[str]:
    """The tags that are results, the one that people most likely rank by first."""

    def preference(tag: str) -> tuple[object, ...]:
        meaning = meaning_of(tag)
        is_noisy = tag.endswith("step")
        kind = meaning.kind, meaning.is_partial, not meaning.goals, not meaning.is_loss
        return *kind, not meaning.is_reward, is_noisy, len(tag), tag

    return sorted((tag for tag in tags if meaning_of(tag).kind), key=preference)


def main_losses(tags: Iterable[str]) -> list[str]:
    """The whole losses; or all their parts, if only those are logged."""
    losses = [tag for tag in tags if meaning_of(tag).kind and meaning_of(tag).is_loss]
    return [tag for tag in losses if not meaning_of(tag).is_partial] or losses
