"""Boards whose flags TensorBoard refuses, and when one of them may go."""

from .record import Record

# How the messages of `parse_flags` in portable/worker/application.py begin.
FLAG_REFUSALS = ("TensorBoard refused its flags", "--samples_per_plugin takes")


def needs_other_flags(record: Record, error: str | None) -> bool:
    """Whether the board failed on its flags, and a board with other flags can take its place.

    None can take the place of a board that keeps a job's logs, since the copy belongs to its id.
    """
    if not record.spec.args or record.copy or record.job_ending:
        return False
    return error is not None and error.startswith(FLAG_REFUSALS)


def is_corrected_by(refused: Record, successor: Record, like: int | None) -> bool:
    """Whether `successor` is another try at a board that never worked, and holds all it had.

    `like` is the board that `successor` was asked to take over from, if any.
    """
    old = refused.spec
    new = successor.spec
    if old.id == new.id or not needs_other_flags(refused, refused.refusal):
        return False
    if refused.name and refused.name != successor.name:
        return False
    has_same_logs = set(old.logdirs) == set(new.logdirs) and old.job == new.job
    return has_same_logs or old.id == like
