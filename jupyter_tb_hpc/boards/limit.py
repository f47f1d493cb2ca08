"""What to tell a user who is at the limit of running boards."""

from .board import Board


def why_no_room(active: list[Board]) -> str:
    """Say why none of the running boards can be put to sleep, and what would free one."""
    keeping = [board for board in active if board.keeps_copy]
    sentences = [f"{len(active)} boards are running, which is the limit (max_boards)."]
    if viewed := len(active) - len(keeping):
        sentences.append(
            f"{viewed} {'is' if viewed == 1 else 'are'} in use: stop one, or close its tab and "
            "wait a minute."
        )
    if keeping:
        jobs = list(dict.fromkeys(str(board.spec.job) for board in keeping))
        sentences.append(
            f"{len(keeping)} {'keeps' if len(keeping) == 1 else 'keep'} the logs of "
            f"{'job' if len(jobs) == 1 else 'jobs'} {', '.join(jobs)}, also while waiting for a "
            "job to start: wait for one to end, or stop its board, which ends the copying. "
            "`jupyter tb-hpc keep` in a job's script needs no board."
        )
    return " ".join(sentences)
