"""What the end of a training's job, or of the command that `keep` ran, says of the training."""

from __future__ import annotations

import signal

from ...logtree.trainings import LIVE_SECONDS
from ..jobs import Ran
from ..model import Fate, Training

LONG_SILENCE = 10  # times a training's usual one


def failed_job(training: Training, ran: Ran) -> Fate | None:
    job = ran.job
    if job is None or not ran.turn.is_last or (ran.keeper and ran.keeper.exit_status == 0):
        return None
    printed = ran.output.cause if ran.output and job.outcome != "killed" else None
    cause = printed or (None if ran.ends_with_report else job.cause)
    if not cause:
        return None
    reason = f"Job {job.id} ended: {cause}."
    silence = 0 if job.outcome == "forgotten" else (job.ended or 0) - training.last_write
    if silence > max(LIVE_SECONDS, LONG_SILENCE * training.pace.seconds):
        # It may have hung, or it may have been done while the job went on with other work.
        reason += f" By then the run had logged nothing for {silence / 60:,.0f} minutes."
        return None if job.is_session else Fate("failed", reason, is_guess=True)
    is_whole_job = bool(printed) or job.outcome == "killed"
    # With an exit status of 0 only a step has failed, which may have been another program's.
    is_own_failure = ran.turn.is_alone and job.exit_code != 0
    return Fate("failed", reason, is_guess=not (ran.is_sure and (is_whole_job or is_own_failure)))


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
    job = ran.job
    # After an earlier training of the same job, the crash may be that one's.
    if job and ran.has_crash and ran.turn.is_last and ran.turn.is_first and not job.is_session:
        return Fate("failed", f"The output of job {job.id} ends in a crash.", is_guess=True)
    return None


def clean_exit(ran: Ran) -> Fate | None:
    if ran.keeper and ran.keeper.exit_status == 0:
        return Fate("finished", "The command that keep ran exited with status 0.")
    job = ran.job
    if job is None or job.is_session or ran.has_crash or not ran.turn.is_last:
        return None
    if ran.ends_with_report:
        reason = f"Job {job.id} went on to its last line, a report on the runs."
        return Fate("finished", reason, is_guess=True)
    if job.outcome == "completed":
        # With no output to read, a crash that the script passed over would not show.
        return Fate("finished", job.sentence, is_guess=not (ran.is_sure and ran.output))
    return None
