"""Reads how jobs ran and ended from what `squeue` and `sacct` print."""

import os
import re
import signal
from collections.abc import Iterator

from ..portable.jobs import OUT_OF_MEMORY, REQUEUED, JobRecord, Outcome
from .base import Phase
from .slurm_words import FIELD, ROW, STATES, STEP_NAME, expand_hosts

ACCOUNT_FIELDS = ["JobID", "JobIDRaw", "State", "ExitCode", "DerivedExitCode", "Start", "End"]
ACCOUNT_FIELDS += ["NodeList", "JobName", "User", "WorkDir"]
# Each with what `sacct` calls it, if that differs.
QUEUE_FIELDS = {
    **dict.fromkeys(["JobID", "ArrayJobID", "ArrayTaskID", "State", "NodeList", "BatchHost"]),
    **dict.fromkeys(["WorkDir", "StdOut", "StdErr"]),
    "exit_code": "ExitCode",
    "DerivedEC": "DerivedExitCode",
    "StartTime": "Start",
    "EndTime": "End",
    "UserName": "User",
    "Name": "JobName",
}
QUEUE_FORMAT = f":{FIELD},".join(QUEUE_FIELDS) + f":{ROW}"
OUTPUT_FIELDS = ["StdOut", "StdErr"]  # `sacct` has these from 24.05 on
MEMORY_SIGNAL = 125  # Slurm puts this in the place of a signal, for a step that ran out of memory
NO_TASK = "4294967294"
SESSION_NAME = re.compile(
    r"jupyter|sys/dashboard|^ood/|spawner|vscode|code-server|^(interactive|bash|zsh|tcsh|sh)$", re.I
)
PATTERN = re.compile(r"%(\d*)(.)")

Row = dict[str, str]
Status = tuple[int, int]  # an exit status, and the signal that ended the process instead


def rows_in(output: str, end_of_row: str, fields: list[str]) -> Iterator[Row]:
    for line in output.split(end_of_row):
        first, *rest = line.split(FIELD)
        if len(rest) + 1 == len(fields):
            # With several clusters, each has a heading.
            yield dict(zip(fields, [first.rpartition("\n")[2], *rest], strict=True))


def status_in(text: str) -> Status:
    """`sacct` writes `3:0`. So does a newer `squeue`; an older one writes what `wait` gives."""
    code, colon, signal_number = text.partition(":")
    if not code.isdigit():
        return 0, 0
    return (int(code), int(signal_number)) if colon else (int(code) >> 8, int(code) & 0x7F)


def ending_of(state: str, status: Status, of_steps: Status) -> tuple[Outcome, str]:
    code, signal_number = status
    meaning = STATES.get(state)
    if state == "REQUEUED":
        return "killed", REQUEUED
    if meaning is None or meaning.phase is not Phase.ENDED:
        return "running", ""
    if state not in ("COMPLETED", "FAILED"):
        return "killed", meaning.cause
    if MEMORY_SIGNAL in (signal_number, of_steps[1]):
        return "killed", OUT_OF_MEMORY
    if signal_number:
        names = {each.value: each.name for each in signal.Signals}
        return "failed", f"it was ended by {names.get(signal_number, 'a signal')}"
    if state == "FAILED":
        return "failed", f"it failed with exit status {code}" if code else meaning.cause
    # A step that a signal ended may have been one of ours.
    if of_steps[0]:
        return "failed", f"one of its steps failed with exit status {of_steps[0]}"
    return "completed", ""


def record_of(row: Row, number: str, array: str | None, task: str | None) -> JobRecord:
    """`row` has the fields of `sacct`."""
    state = row["State"].split()[0]  # as in "CANCELLED by 1000"
    status = status_in(row["ExitCode"])
    outcome, cause = ending_of(state, status, status_in(row["DerivedExitCode"]))
    has_exited = state in ("COMPLETED", "FAILED") and not status[1]
    job = JobRecord(
        id=f"{array}_{task}" if array else number,
        number=number,
        outcome=outcome,
        started=float(row["Start"]),
        ended=float(row["End"]) if outcome != "running" and row["End"].isdigit() else None,
        state=state,
        cause=cause,
        exit_code=status[0] if has_exited else None,
        array=array,
        task=task,
        nodes=tuple(node.partition(".")[0] for node in expand_hosts(row["NodeList"])),
        workdir=row["WorkDir"],
        is_session=bool(SESSION_NAME.search(row["JobName"])),
    )
    return job._replace(output=output_of(job, row))


def usual_output(job: JobRecord) -> str:
    return os.path.join(job.workdir, f"slurm-{job.id}.out")


def output_of(job: JobRecord, row: Row) -> str | None:
    """The file that gets a job's errors, with Slurm's patterns filled in."""
    pattern = row.get("StdErr") or row.get("StdOut")
    if pattern in (None, "", "N/A", "(null)"):
        return None
    # For a task of an array, `squeue` gives this in place of the real default.
    if pattern == os.path.join(job.workdir, f"slurm-{job.number}.out"):
        return usual_output(job)
    values = {"j": job.number, "J": job.number, "A": job.array or job.number, "%": "%"}
    values |= {"a": job.task or NO_TASK, "x": row["JobName"], "u": row["User"], "s": "batch"}
    values |= {"N": row.get("BatchHost") or job.nodes[0], "n": "0", "t": "0"}

    def filled(match: re.Match[str]) -> str:
        value = values.get(match[2], match[0])
        return value.zfill(min(int(match[1] or 0), 10)) if value.isdigit() else value

    return os.path.join(job.workdir, PATTERN.sub(filled, pattern or ""))


def has_run(row: Row) -> bool:
    return row["Start"].isdigit() and row["NodeList"] not in ("", "None assigned", "(null)")


def records_in_queue(output: str) -> list[JobRecord]:
    """From `squeue` in `QUEUE_FORMAT`."""
    jobs = []
    for row in rows_in(output, ROW, [alias or field for field, alias in QUEUE_FIELDS.items()]):
        task = row["ArrayTaskID"] if row["ArrayTaskID"].isdigit() else None
        if has_run(row):
            jobs.append(record_of(row, row["JobID"], task and row["ArrayJobID"], task))
    return jobs


def records_in_accounts(output: str, fields: list[str]) -> list[JobRecord]:
    """The ended jobs, from `sacct`. Only a job's steps, which follow it, show a lack of memory."""
    jobs: list[JobRecord] = []
    for row in filter(has_run, rows_in(output, "\n", fields)):
        number, is_step, _ = row["JobIDRaw"].partition(".")
        if not is_step:
            array, _, task = row["JobID"].partition("_")
            jobs.append(record_of(row, number, array if task else None, task or None))
        elif row["State"] == "OUT_OF_MEMORY" and row["JobName"] != STEP_NAME:
            job = jobs[-1] if jobs else None
            if job and job.number == number and job.outcome in ("completed", "failed"):
                jobs[-1] = job._replace(outcome="killed", cause=OUT_OF_MEMORY)
    return [job for job in jobs if job.has_ended]
