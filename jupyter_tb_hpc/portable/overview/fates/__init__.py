"""Each training's fate. Recorded facts come first, then guesses, and else it is unknown."""

from __future__ import annotations

from collections.abc import Mapping

from ...keeping.marks import HEARTBEAT, SILENT_AFTER
from ...logtree.trainings import LIVE_SECONDS
from ..jobs import Ran
from ..model import Criterion, Fate, Fates, Training, Trainings, remembered
from ..tags import Kind, meaning_of
from . import divergence, endings, records
from .budgets import Progress, progress_of
from .peers import Peers, checks_since_best, peers_of

# In multiples of a training's usual silence.
STILL_RUNNING = 2.5
STALLED = 10
# Many libraries log these before the first step.
PLUGINS_BEFORE_TRAINING = {"scalars", "hparams", "text"}
UNKNOWN = Fate("unknown", "It has stopped logging, and nothing says how long it was to be.", True)


def fates_of(
    trainings: Trainings,
    criterion: Criterion | None,
    ranked_tags: list[str],
    now: float,
    ran: Mapping[str, Ran],
) -> Fates:
    """`criterion` is what early stopping would watch. A breakdown of `ranked_tags` is trouble."""
    known = {
        name: by_own_evidence(training, ran[name], ranked_tags, now)
        for name, training in trainings.items()
    }
    if all(known.values()):
        return {name: fate for name, fate in known.items() if fate}
    # A budget whose unit no library vouches for is believed once some training has met it.
    proven = {each.budget for t in trainings.values() for each in progress_of(t) if each.is_reached}
    under_way = {name for name, fate in known.items() if fate and fate.is_under_way}
    sound = {name: t for name, t in trainings.items() if (known[name] or UNKNOWN).is_sound}
    peers = peers_of(sound, under_way, criterion)
    fates = {}
    for name, training in trainings.items():
        progress = progress_of(training)
        unmet = [each for each in progress if each.is_unit_known or each.budget in proven]
        fates[name] = known[name] or guess(training, unmet, ran[name], peers[name], criterion)
    return fates


def by_own_evidence(
    training: Training, ran: Ran, ranked_tags: list[str], now: float
) -> Fate | None:
    """None for a training that has stopped logging, with no sign of why."""
    activity = by_activity(training, ran, now)
    return (
        by_logs(training, ranked_tags)
        or budget_reached(training, is_active=activity is not None)
        or endings.failed_job(training, ran)
        or endings.failed_command(ran)
        or endings.crashed(ran)
        or activity
    )


@remembered
def by_logs(training: Training, ranked_tags: list[str]) -> Fate | None:
    """What holds whatever the time is, and whatever ran the training."""
    return (
        divergence.non_finite(training, ranked_tags)
        or records.recorded_failure(training)
        or divergence.blown_up(training, ranked_tags)
        or records.clean_end(training)
    )


def by_activity(training: Training, ran: Ran, now: float) -> Fate | None:
    keeper = ran.keeper
    job = ran.job
    if ran.is_writer_gone or (keeper and keeper.exit_status is not None) or (job and job.has_ended):
        return None
    usual = training.pace.seconds if training.has_real_times else 0
    is_kept = keeper is not None and keeper.is_live
    is_job_running = job is not None and job.outcome == "running" and not job.is_session
    is_in_job = is_job_running and ran.turn.is_last
    has_runner = is_kept or is_in_job
    allowed = max(LIVE_SECONDS, (STALLED if has_runner else STILL_RUNNING) * usual)
    quiet_at = training.last_write + allowed
    # No file changes when a keeper is killed, so its fate must be looked at again.
    look_again = now + SILENT_AFTER - HEARTBEAT if has_runner else quiet_at
    if now < quiet_at:
        is_recent = allowed == LIVE_SECONDS
        reason = (
            "It has logged in the last five minutes." if is_recent else "It logs at its usual pace."
        )
        return Fate("running", reason, holds_until=min(quiet_at, look_again))
    if has_runner:
        runner = f"Job {job.id}" if job and is_in_job else "Its command"
        minutes = (now - training.last_write) / 60
        reason = f"{runner} still runs, but it has logged nothing for {minutes:,.0f} minutes."
        return Fate("stalled", reason, not (is_kept or ran.is_sure), holds_until=look_again)
    return None


def budget_reached(training: Training, is_active: bool) -> Fate | None:
    for each in (each for each in progress_of(training) if each.is_reached):
        is_beyond = each.reached > each.limit + training.pace.steps
        if is_active and (is_beyond or not each.is_unit_known):
            continue
        # Short of its very end, it may yet log more; or its library would have logged that end.
        is_last_step = each.budget.unit == "step" and each.reached + 1 == each.limit
        is_over = is_last_step or not is_active
        logs_end = any(library.always_logs_end for library in training.libraries)
        if each.reached >= each.limit or (is_over and not logs_end):
            reason = f"It reached {each.text}, its {each.budget.key}."
            return Fate("finished", reason, is_guess=not each.is_certain)
    return None


def guess(
    training: Training,
    unmet: list[Progress],
    ran: Ran,
    peers: Peers,
    criterion: Criterion | None,
) -> Fate:
    """For a training that has stopped logging, and recorded no end."""
    if not training.measured:
        kinds = {key.plugin for run in training.runs for key in run.curves}
        has_begun = bool(
            kinds - PLUGINS_BEFORE_TRAINING - ({"graphs"} if training.hparams else set())
        )
        return UNKNOWN if has_begun else Fate("failed", "It logged no result.", is_guess=True)
    silent = [library.name for library in training.libraries if library.always_logs_end]
    if silent:
        where = unmet[0].text if unmet else f"step {training.step:,}"
        return Fate("failed", f"It stopped at {where}, and {silent[0]} logged no end.", True)
    if (
        fate := out_of_patience(training, criterion)
        or peers.stopped_early(training)
        or tested(training)
    ):
        return fate
    if unmet:
        return Fate("failed", f"It stopped at {unmet[0].text}, with no clean end.", is_guess=True)
    by_length = peers.by_length(training)
    # A script can exit with 0 after its trainer crashed, so this does not outweigh a short length.
    exited = endings.clean_exit(ran) if by_length is None or by_length.is_sound else None
    return exited or by_length or UNKNOWN


@remembered
def out_of_patience(training: Training, criterion: Criterion | None) -> Fate | None:
    waited = checks_since_best(training, criterion) or 0
    for key in (key for key in training.hparams if key.endswith("patience") and "sched" not in key):
        patience = training.hparams[key]
        if not isinstance(patience, str) and 0 < patience <= waited:
            reason = f"It did not improve for {waited} validations, and its {key} is {patience:g}."
            return Fate("finished", reason, is_guess=True)
    return None


@remembered
def tested(training: Training) -> Fate | None:
    """A script tests its model once, after the training has come to its end."""
    for tag, scalar in training.measured.items():
        is_last = scalar.curve.total == 1 and scalar.curve.highest_step == training.step != 0
        if is_last and meaning_of(tag).kind is Kind.TEST and training.pace.steps:
            return Fate("finished", f"It ended with a test, and logged {tag}.", is_guess=True)
    return None
