import contextlib
import gc
import os
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from .support import envs, priority, system
from .support.jupyter import Jupyter, for_one_test
from .support.pool import ServerPool
from .support.system import SITE, need
from .support.warm_browser import WarmBrowser

# Workers take whole files in this order, so that none is left alone with a long one at the end.
LONGEST_FILES = [
    "test_deployments",
    "test_docs_install",
    "test_browser_board",
    "test_browser_view",
    "test_browser_changes",
    "test_jobs",
    "test_packaging",
    "test_job_copies",
    "test_browser_panel",
    "test_browser_points",
    "test_job_fates",
    "test_browser_runs",
    "test_stuck",
    "test_docs_environments",
    "test_docs_jobs",
    "test_browser_change",
    "test_limits",
    "test_terminal",
    "test_magic",
]


def place_in_queue(item):
    name = item.path.stem
    return LONGEST_FILES.index(name) if name in LONGEST_FILES else len(LONGEST_FILES)


def pytest_configure(config):
    is_worker = hasattr(config, "workerinput")  # which inherits the priority
    starts_boards = not all(path.startswith("tests/unit") for path in config.args)
    if starts_boards and not is_worker:
        priority.lower(config.add_cleanup)


@pytest.hookimpl(tryfirst=True)  # before `-m` looks at the marks
def pytest_collection_modifyitems(config, items):
    items.sort(key=place_in_queue)
    for item in items:
        if "running_cluster" in item.fixturenames:
            item.add_marker("site")
    if not SITE:
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("site")])
        items[:] = [item for item in items if not item.get_closest_marker("site")]


def pytest_collection_finish():
    gc.freeze()  # or the search for garbage goes through all imported modules again and again


@pytest.hookimpl(tryfirst=True)  # before any fixture
def pytest_runtest_setup(item):
    system.in_unmarked_test = not item.get_closest_marker("site")


@pytest.fixture(scope="session", autouse=True)
def own_surroundings(tmp_path_factory):
    """Commands that need no server use no folder of the real home, and ask no real scheduler."""
    folder = tmp_path_factory.mktemp("surroundings")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_DATA_DIR", str(folder / "data"))
        patch.setenv("PATH", str(system.without_slurm(folder)), prepend=":")
        patch.setenv("PATH", str(priority.with_lowered_chromium(folder)), prepend=":")
        yield


@pytest.fixture(scope="session")
def usual_port():
    """For each test's first server, since the browser caches scripts by their address."""
    return system.free_port()


@pytest.fixture
def launch(tmp_path, usual_port):
    """Starts servers that share one empty home and root, and ends them after the test."""
    preferred = [usual_port]
    with contextlib.ExitStack() as stack:

        def start(options=None, **more):
            more.setdefault("port", system.free_port(*preferred))
            preferred.clear()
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
    """The module's server, with no boards."""
    yield from for_one_test(shared_server)


@pytest.fixture(scope="session")
def pool(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield ServerPool(tmp_path_factory, stack)


@pytest.fixture
def empty_jupyter(pool, request):
    """A server with no files, boards, kernels or settings. It may have a spare worker.

    Boards run in Jupyter's own TensorBoard, the newest, unless the parameter is "oldest".
    """
    options = None
    if getattr(request, "param", None) == "oldest":
        python = str(envs.oldest() / "bin/python")
        options = {"environments": {"e": {"python": python}}, "default_environment": "e"}
    with pool.borrowed(options) as server:
        yield from for_one_test(server)


def folder_in(variable):
    return Path(need(os.environ.get(variable), f"{variable} is not set")).resolve()


@pytest.fixture(scope="session")
def real_logdirs():
    return folder_in("TB_HPC_REAL_LOGDIRS")


@pytest.fixture(scope="session")
def writer_logdirs():
    return folder_in("TB_HPC_WRITER_LOGDIRS")


@pytest.fixture(scope="module")
def browser_type():
    with sync_playwright() as playwright:
        yield playwright.chromium


@pytest.fixture(scope="module")
def warm_browser(browser_type, tmp_path_factory):
    """One for each module, since it grows by 50 MB with each load of JupyterLab and a board."""
    profile = tmp_path_factory.getbasetemp() / "profile"  # the same for all of a process's modules
    with contextlib.closing(WarmBrowser(browser_type, profile)) as warm:
        yield warm


@pytest.fixture
def lab(warm_browser, request):
    is_pooled = "empty_jupyter" in request.fixturenames
    pooled = request.getfixturevalue("empty_jupyter") if is_pooled else None
    failures = request.session.testsfailed
    with warm_browser.visit(pooled) as lab:
        yield lab
        lab.picture(f"last-{request.node.name}")
        if request.session.testsfailed > failures:
            lab.forbid_reuse()


@pytest.fixture(scope="session")
def real_sweeps():
    return folder_in("TB_HPC_REAL_SWEEPS")
