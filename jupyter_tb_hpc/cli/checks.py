"""The doctor's checks of an installation, each with how to mend what is wrong."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Iterator
from importlib import metadata
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_core.paths import jupyter_config_path, jupyter_path
from jupyter_server.serverapp import ServerApp
from jupyter_server.services.config.manager import ConfigManager

from ..app import TensorBoardHPC
from ..boards.requests import Request
from ..boards.spec import Spec
from ..errors import RefusedError
from ..service import Service
from ..web.upstream import fetch
from .containers import container_kernels, why_not_private
from .switches import LAB_FILES, SERVER_FILES, how_to_switch

Finding = tuple[str, str, str]  # verdict, subject, detail
OK = "ok"
NOTE = "note"
PROBLEM = "PROBLEM"
INSTALL = "Install the package into Jupyter's environment."

# These claim the same /tensorboard/ routes, or serve TensorBoard on an open port.
CLASHING = (
    "jupyter_tensorboard",
    "jupyter_tensorboard_proxy",
    "jupyterlab_tensorboard",
    "jupyterlab_tensorboard_pro",
)
# An event file with one point of the scalar "doctor".
SAMPLE = bytes.fromhex(
    "1a00000000000000129bd82d09000000000000f03f2a0f0a0d0a06646f63746f72150000803f0c7684e7"
)


def configured() -> tuple[ServerApp, TensorBoardHPC]:
    """The options as a server would read them, without starting one."""
    server = ServerApp()
    server.load_config_file()
    server.find_server_extensions()
    app = TensorBoardHPC(serverapp=server)
    app.load_config_file()
    app.update_config(server.config)
    app.load_drop_ins()
    return server, app


def verdict(subject: str, problem: str | None) -> Finding:
    return (PROBLEM, subject, problem) if problem else (OK, subject, "")


def check_extensions(server: ServerApp) -> Iterator[Finding]:
    enabled = {name for name, on in server.jpserver_extensions.items() if on}
    problem = None
    if "jupyter_tb_hpc" not in enabled:
        remedy = how_to_switch("jupyter_tb_hpc", True, SERVER_FILES)
        problem = f"It is not enabled. {remedy or INSTALL}"
    yield verdict("server extension", problem)

    labconfig = [os.path.join(folder, "labconfig") for folder in jupyter_config_path()]
    page_config = ConfigManager(read_config_path=labconfig).get("page_config")
    problem = None
    installed_at = jupyter_path("labextensions", "jupyter-tb-hpc", "package.json")
    if not any(map(os.path.exists, installed_at)):
        problem = f"It is not where JupyterLab looks. {INSTALL}"
    elif dict.get(page_config.get("disabledExtensions") or {}, "jupyter-tb-hpc"):
        remedy = how_to_switch("jupyter-tb-hpc", False, LAB_FILES)
        problem = f"It is among `disabledExtensions`. {remedy or 'Take it out of those.'}"
    yield verdict("JupyterLab extension", problem)

    clashes = []
    for name in sorted(enabled.intersection(CLASHING)):
        remedy = how_to_switch(name, False, SERVER_FILES)
        clashes.append(f"{name} also serves TensorBoard. {remedy or 'Uninstall it.'}")
    proxied = server.config.get("ServerProxy", {}).get("servers")
    entry_points = metadata.entry_points(group="jupyter_serverproxy_servers").names
    if "tensorboard" in entry_points or (isinstance(proxied, dict) and "tensorboard" in proxied):
        clashes.append("jupyter-server-proxy has a server named tensorboard. Remove or rename it.")
    yield verdict("other extensions", " ".join(clashes))


async def try_board(service: Service, environment: str | None) -> str | None:
    """Start a real board on a sample, and read the sample back. Returns what went wrong."""
    with tempfile.TemporaryDirectory(dir=service.runtime.path) as logdir:
        with open(os.path.join(logdir, "events.out.tfevents.0"), "wb") as file:
            file.write(SAMPLE)
        board, _ = await service.boards.open(Request(Spec((logdir,), environment=environment)))
        try:
            board = await service.boards.settled(board.id)
            if board.worker is None or board.state != "running":
                return board.error
            for _ in range(20):  # TensorBoard's own loader answers before it has read
                if b"doctor" in await fetch(board.worker, "/data/plugin/scalars/tags"):
                    return None
                await asyncio.sleep(0.25)
            return f"It started but read no data. Reinstall tensorboard there. {board.output}"
        finally:
            await service.boards.forget(board.id)


async def findings(records: str) -> AsyncIterator[Finding]:
    server, app = configured()
    for finding in check_extensions(server):
        yield finding
    allowed_roots = app.allowed_roots
    app.allowed_roots = []  # the sample lies outside them
    complaints: dict[str, Any] = {}
    specs = KernelSpecManager(parent=server)
    service = Service(
        app,
        root=os.getcwd(),
        base_url="/",
        kernel_specs=specs,
        secret="",
        complaints=complaints,
        on_change=lambda *_: None,
        records=records,
    )
    bad = [f"Correct {name}: {why}" for name, why in (app.complaints | complaints).items()]
    yield verdict("options", " ".join(bad))
    for note in service.policy.unset_in([*allowed_roots, *app.expected_search_roots]):
        yield NOTE, "options", note
    for root in allowed_roots:
        if not service.policy.unset_in([root]) and not os.path.isdir(service.policy.place(root)):
            yield NOTE, "allowed_roots", f"{root} is not a directory here, for you, now."
    try:
        yield OK, "socket directory", os.path.dirname(service.runtime.path)
    except OSError as error:
        yield PROBLEM, "socket directory", str(error)
        return
    try:
        for environment in await service.environments.all():
            try:
                identity = await service.environments.identify(environment.name)
                problem = await try_board(service, identity)
            except RefusedError as error:
                problem = str(error)
            subject = f"a board in the environment {environment.name}"
            # A kernel without TensorBoard is ordinary: its magic uses the default environment.
            is_optional = environment.kind == "kernel" and "has no TensorBoard" in (problem or "")
            yield (NOTE, subject, str(problem)) if is_optional else verdict(subject, problem)
        for name in container_kernels(specs) if app.route_magic else []:
            problem = await why_not_private(name, specs, service.runtime.path)
            yield verdict(f"%tensorboard in the kernel {name}", problem)
        jobs = await service.jobs.describe()
        if jobs["available"]:
            yield verdict(jobs["scheduler"], jobs["error"])
    finally:
        await service.close()


async def report() -> int:
    """Print each finding as it comes, and return the doctor's exit status."""
    problems = 0
    # Trial boards get a folder of records of their own, and so stay out of the user's list.
    with tempfile.TemporaryDirectory() as records:
        async for outcome, subject, detail in findings(records):
            print(f"{outcome:8}{subject}{': ' if detail else ''}{detail}", flush=True)
            problems += outcome == PROBLEM
    print(f"{problems} problem(s) found." if problems else "All is well.")
    return 1 if problems else 0
