"""A machine without Slurm."""

import pytest

from jupyter_tb_hpc.errors import RefusedError
from jupyter_tb_hpc.schedulers.queue import JobQueue
from jupyter_tb_hpc.schedulers.slurm import Slurm


@pytest.mark.anyio
async def test_without_slurms_commands_there_are_no_jobs(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    slurm = Slurm(True, dict)
    assert not await slurm.is_present()
    queue = JobQueue(slurm)
    await queue.freshen()
    assert not queue.jobs
    with pytest.raises(RefusedError, match="not installed here, or is switched off"):
        await slurm.own_job("1")
