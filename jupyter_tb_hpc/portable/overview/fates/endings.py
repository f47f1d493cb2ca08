"""What the end of a training's job, or of the command that `keep` ran, says of the training."""

from __future__ import annotations

import signal

from ...logtree.trainings import LIVE_SECONDS
from ..jobs import Ran
from ..model import Fate, Training

LONG_SILENCE = 10  # times a training's usual one


def failed_job(training: Training, ran: Ran) -> Fate | None:
    job = ran.job
    if job is None or not ran.is_last or (ran.keeper and ran.keeper.exit_status == 0):
        return None
    printed = ran.output.cause if ran.output and job.outcome != "killed" else None
    cause = printed or job.cause
    if not cause:
        return None
    reason = f"Job {job.id} ended: {cause}."
    silence = 0 if job.outcome == "forgotten" else (job.ended or 0) - training.last_write
    if silence > max(LIVE_SECONDS, LONG_SILENCE * training.pace.seconds):
        # It may have hung, or it may have been done while the job went on with other work.
        reason += f" By then the run had logged nothing for {silence / 60:,.0f} minutes."
        return None if job.is_session else Fate("failed", reason, is_guess=True)
    is_whole_job = bool(printed) or job.outcome == "killed"
    return Fate("failed", reason, is_guess=not (ran.is_sure and (is_whole_job or ran.is_alone)))


def failed_command(ran: Ran) -> Fate | None:
    status = ran.keeper.exit_status if ran.keeper else None
    if not status:
        return None
    if status > 0:
        return Fate("failed", f"The command that keep ran exited with status {status}.")
    names = {each.value: each.name for each in signal.Signals}
    return Fate(
        "failed", f"The command that keep ran was ended by {names.get(-status, 'a signal')}."
    )


def crashed(ran: Ran) -> Fate | None:
    """A script can exit with 0 after its trainer has crashed."""
    if ran.job and ran.is_last and not ran.job.is_session and ran.output and ran.output.has_crash:
        return Fate("failed", f"The output of job {ran.job.id} ends in a crash.", is_guess=True)
    return None


def clean_exit(ran: Ran) -> Fate | None:
    if ran.keeper and ran.keeper.exit_status == 0:
        return Fate("finished", "The command that keep ran exited with status 0.")
    job = ran.job
    if job and job.outcome == "completed" and ran.is_last and not job.is_session:
        # With no output to read, a crash that the script passed over would not show.
        return Fate("finished", job.sentence, is_guess=not (ran.is_sure and ran.output))
    return None
