import contextlib
import os
from pathlib import Path

import pytest

from .support import system
from .support.browser import Lab, chromium
from .support.jupyter import Jupyter
from .support.system import SITE, need


@pytest.hookimpl(tryfirst=True)  # before `-m` looks at the marks
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "running_cluster" in item.fixturenames:
            item.add_marker("site")
    if not SITE:
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("site")])
        items[:] = [item for item in items if not item.get_closest_marker("site")]


@pytest.hookimpl(tryfirst=True)  # before any fixture
def pytest_runtest_setup(item):
    system.in_unmarked_test = not item.get_closest_marker("site")


@pytest.fixture
def launch(tmp_path):
    """Starts servers that share one empty home and root, and ends them after the test."""
    with contextlib.ExitStack() as stack:

        def start(options=None, **more):
            server = stack.enter_context(Jupyter(tmp_path, options, **more))
            stack.callback(lambda: print(server.log()[-6000:]))
            return server

        yield start


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jupyter")
    with Jupyter(folder, env={"SCRATCH": folder / "scratch", "WORK": folder / "work"}) as server:
        yield server


@pytest.fixture
def jupyter(shared_server):
    """The module's server, with no boards. It must get through each test without a traceback."""
    logged = len(shared_server.log())
    yield shared_server
    shared_server.forget_all()
    assert "Traceback" not in shared_server.log()[logged:]


def folder_in(variable):
    return Path(need(os.environ.get(variable), f"{variable} is not set")).resolve()


@pytest.fixture(scope="session")
def real_logdirs():
    return folder_in("TB_HPC_REAL_LOGDIRS")


@pytest.fixture(scope="session")
def writer_logdirs():
    return folder_in("TB_HPC_WRITER_LOGDIRS")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def lab(browser, request):
    lab = Lab(browser)
    yield lab
    lab.picture(f"last-{request.node.name}")
    lab.context.close()


@pytest.fixture(scope="session")
def real_sweeps():
    return folder_in("TB_HPC_REAL_SWEEPS")
