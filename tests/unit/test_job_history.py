"""What is read from Slurm of ended jobs, how rarely, and what is remembered."""

import pytest

from jupyter_tb_hpc.errors import UnavailableError
from jupyter_tb_hpc.portable import jobs
from jupyter_tb_hpc.portable.jobs import JobRecord
from jupyter_tb_hpc.schedulers import history, slurm_records
from jupyter_tb_hpc.schedulers.history import JobMemory
from jupyter_tb_hpc.schedulers.slurm_words import FIELD, ROW

from ..support.scheduler import InProcessScheduler

pytestmark = pytest.mark.anyio
RUNNING = JobRecord("7", "7", "running", 100.0, state="RUNNING", output="/w/my.out")


def in_queue(**fields):
    row = dict.fromkeys(slurm_records.QUEUE_FIELDS, "")
    row |= {"JobID": "9", "ArrayJobID": "9", "ArrayTaskID": "N/A", "StartTime": "100"}
    row |= {"NodeList": "cn[1-2]", "WorkDir": "/w", "Name": "a|b", "State": "FAILED", **fields}
    (job,) = slurm_records.records_in_queue("CLUSTER: x\n" + FIELD.join(row.values()) + f"{ROW}\n")
    return job


@pytest.mark.parametrize(
    ("state", "status", "of_steps", "cause", "exit_code"),
    [
        ("FAILED", "768", "0", "it failed with exit status 3", 3),
        ("FAILED", "3:0", "0:0", "it failed with exit status 3", 3),
        ("FAILED", "11", "0", "it was ended by SIGSEGV", None),
        ("COMPLETED", "0", "1024", "one of its steps failed with exit status 4", 0),
        ("COMPLETED", "0", "9", "", 0),
        ("COMPLETED", "0", "253", jobs.OUT_OF_MEMORY, 0),
        ("OUT_OF_MEMORY", "253", "0", jobs.OUT_OF_MEMORY, None),
        ("NODE_FAIL", "0", "0", jobs.NODE_FAILURE, None),
        ("PREEMPTED", "15", "0", jobs.PREEMPTED, None),
    ],
)
def test_how_a_job_ended(state, status, of_steps, cause, exit_code):
    job = in_queue(State=state, exit_code=status, DerivedEC=of_steps)
    assert (job.cause, job.exit_code) == (cause, exit_code)


@pytest.mark.parametrize(
    ("pattern", "path"),
    [("/w/slurm-9.out", "/w/slurm-7_2.out"), ("logs/%x-%A_%3a-%j%%", "/w/logs/a|b-7_002-9%")],
)
def test_the_path_of_a_tasks_output(pattern, path):
    assert in_queue(ArrayJobID="7", ArrayTaskID="2", StdErr=pattern).output == path


@pytest.mark.parametrize(("step", "outcome"), [("python", "killed"), ("tensorboard", "completed")])
def test_only_a_steps_own_row_shows_that_it_ran_out_of_memory(step, outcome):
    rows = [
        "7_2|9|COMPLETED|0:0|0:0|100|200|cn1|train|ada|/w",
        f"7_2.0|9.0|OUT_OF_MEMORY|0:125||101|150|cn1|{step}||",
        "8|8|CANCELLED by 5|0:0|0:0|None|200|None assigned|train|ada|/w",
    ]
    text = "\n".join(rows).replace("|", FIELD)
    (job,) = slurm_records.records_in_accounts(text, slurm_records.ACCOUNT_FIELDS)
    assert (job.id, job.outcome) == ("7_2", outcome)


class Recorded(InProcessScheduler):
    queue = ()
    accounts = None

    async def recent_records(self):
        self._answer()
        return list(self.queue)

    async def past_records(self, since):
        if self.accounts is None:
            raise UnavailableError("There are no accounts.")
        return self.accounts


@pytest.fixture
def scheduler(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path))
    return Recorded()


async def test_all_servers_and_commands_share_one_question_a_minute(scheduler):
    scheduler.queue = [RUNNING]
    server = JobMemory(scheduler)
    assert scheduler.questions == 0
    for memory in (server, server, JobMemory(scheduler)):
        assert (await memory.current(None)).jobs == (RUNNING,)
    assert scheduler.questions == 1


async def test_what_was_learnt_outlasts_the_queue_and_nothing_runs_unconfirmed(
    scheduler, monkeypatch
):
    monkeypatch.setattr(history, "INTERVAL", 0)

    async def outcomes():
        return {job.id: job.outcome for job in (await JobMemory(scheduler).current(None)).jobs}

    scheduler.queue = [RUNNING, JobRecord("8", "8", "killed", 100.0, 200.0)]
    assert await outcomes() == {"7": "running", "8": "killed"}
    scheduler.is_down = True
    assert await outcomes() == {"7": "unrecorded", "8": "killed"}
    scheduler.is_down = False
    scheduler.queue = []
    assert await outcomes() == {"7": "forgotten", "8": "killed"}
    scheduler.accounts = [RUNNING._replace(outcome="completed", ended=300.0, output=None)]
    last = (await JobMemory(scheduler).current(None)).jobs[-1]
    assert (last.outcome, last.output) == ("completed", "/w/my.out")


@pytest.mark.parametrize("text", ["", "[1]\n[]", '[1, 0, "", 0]\n[[[1]]]', "\0"])
async def test_a_damaged_memory_is_an_empty_one(scheduler, tmp_path, text):
    (tmp_path / "tb-hpc").mkdir()
    (tmp_path / "tb-hpc/jobs.json").write_text(text)
    known = await JobMemory(scheduler).current(None)
    assert known.jobs == () and known.answered_at
