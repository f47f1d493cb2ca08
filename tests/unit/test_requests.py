"""What a request for a board may hold: odd folders, and flags that TensorBoard refuses."""

import os

import pytest
from tensorboard.plugins.core.core_plugin import CorePluginLoader
from tensorboard.program import TensorBoard

from jupyter_tb_hpc.boards.record import Record
from jupyter_tb_hpc.boards.refusals import needs_other_flags
from jupyter_tb_hpc.boards.requests import RequestReader
from jupyter_tb_hpc.boards.spec import Spec
from jupyter_tb_hpc.environments.catalog import EnvironmentCatalog
from jupyter_tb_hpc.flags import clean_flags
from jupyter_tb_hpc.logdirs.resolve import RootPolicy
from jupyter_tb_hpc.magic.arguments import request_from
from jupyter_tb_hpc.portable.worker.application import parse_flags
from jupyter_tb_hpc.portable.worker.errors import LaunchError

from ..support.events import write_run
from ..support.odd_names import ODD_NAMES
from ..support.reference import drawn, loaded
from ..support.scheduler import InProcessScheduler


@pytest.mark.anyio
@pytest.mark.parametrize("name", ODD_NAMES, ids=ascii)
async def test_an_odd_name_is_one_directory_for_the_api_the_magic_and_the_reader(tmp_path, name):
    write_run(tmp_path / name / name)
    write_run(tmp_path / "x")  # which `[x]` would match as a glob
    environments = EnvironmentCatalog({}, None, None, "no secret")
    reader = RequestReader(RootPolicy(str(tmp_path), []), environments, InProcessScheduler())
    for body in ({"logdirs": [name]}, request_from([f"--logdir={name}"], str(tmp_path))):
        assert (await reader.read(body)).spec == Spec((str(tmp_path / name),))
    logs = loaded(tmp_path / name)
    (run,) = logs.runs()
    assert run == os.fsencode(name).decode(errors="backslashreplace")
    assert len(drawn(logs, run)) == 20


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (["--no_such_flag"], "unrecognized arguments: --no_such_flag"),
        (["--reload_interval", "soon"], "invalid float: 'soon'"),
        (["--samples_per_plugin=images"], "--samples_per_plugin"),
        (["--samples_per_plugin=images=-1"], "0 (keep all) or more"),
    ],
)
def test_a_bad_flag_gives_one_line_that_is_known_for_a_refusal(typed, cause):
    args, _ = clean_flags(typed)
    with pytest.raises(LaunchError) as refusal:
        parse_flags(TensorBoard([CorePluginLoader()], lambda: None), args)
    error = str(refusal.value)
    assert cause in error
    assert "\n" not in error and "usage" not in error
    assert needs_other_flags(Record(Spec(("/logs",), args=tuple(args))), error)
