"""Finds kernels that run in containers, and tries whether the magic in them can reach Jupyter."""

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.paths import jupyter_runtime_dir

from ..magic import install
from ..magic.connection import SOCKET_NAME, SOCKET_VARIABLE
from ..schedulers import SUBMIT_COMMANDS

RUNTIME = re.compile(
    r"\b(apptainer|singularity|shifter|enroot|ch-run|podman(-hpc)?|docker)\b(?![-./_])"
)
# A kernel that starts on another machine is not tried, since that could cost a job.
ELSEWHERE = re.compile(rf"\b({'|'.join(SUBMIT_COMMANDS)}|(?<!/\.)ssh|qsub)\b")
TIMEOUT = 60.0
NEEDED = ["TENSORBOARD_BINARY", "TENSORBOARD_PROXY_URL", SOCKET_VARIABLE]


def launch_text(argv: list[str]) -> str:
    """A kernel's command, with the scripts that it names, less their comments."""
    text = " ".join(argv)
    for path in filter(None, [shutil.which(argv[0]), *argv[1:3]] if argv else []):
        with contextlib.suppress(OSError), open(path, errors="replace") as file:
            start = file.read(2**14)
            text += f"\n{start}" if start.startswith("#!") or path.endswith(".sh") else ""
    return re.sub(r"(?m)^\s*#.*", "", text)


def container_kernels(specs: KernelSpecManager) -> Iterator[str]:
    """Yield the names of the Python kernels that run in a container on this node."""
    for name in sorted(specs.get_all_specs()):
        spec = specs.get_kernel_spec(name)
        argv = [word.replace("{resource_dir}", spec.resource_dir) for word in spec.argv]
        text = launch_text(argv)
        is_python = spec.language.lower() == "python"
        if is_python and RUNTIME.search(text) and not ELSEWHERE.search(text):
            yield name


async def why_not_private(name: str, specs: KernelSpecManager, runtime: str) -> str | None:
    """Start a kernel as a server would, and say why its magic cannot reach Jupyter, if so."""
    install.write_client(runtime)
    lasting = install.lasting_client()
    socket_path = os.path.join(runtime, SOCKET_NAME)
    variables = install.magic_variables(runtime, lasting, socket_path, "/")
    system = "__import__('os')"
    is_set = f"all(map({system}.environ.get, {NEEDED}))"
    # It could be a literal `$NAME`, or an image's own program.
    is_ours = f"{install.OURS!r} in {system}.environ['TENSORBOARD_BINARY']"
    expressions = {
        "has_variables": f"{is_set} and {is_ours}",
        "sees_folder": f"{system}.path.isdir({runtime!r})",
        # Only Apptainer is given the copy beside the socket. `--env` passes on the lasting one.
        "sees_program": f"{system}.environ.get('TENSORBOARD_BINARY', '').startswith({runtime!r}) "
        f"or {system}.path.isdir({lasting or '/'!r})",
    }
    try:
        answers = await evaluate(name, specs, {**os.environ, **variables}, expressions)
    except (OSError, RuntimeError, TimeoutError) as error:
        return f"The kernel did not start ({error}). Try it in JupyterLab."
    spec = specs.get_kernel_spec(name)
    is_oci = re.search("podman|docker", launch_text(spec.argv))
    faults = []
    options = []
    if answers["has_variables"] != "True":
        faults.append("It loses Jupyter's variables, so the magic opens no private board.")
        options += [f"--env {v}" if is_oci else f'--env "{v}=${v}"' for v in NEEDED]
    for key, what, path in (
        ("sees_folder", "socket", runtime),
        ("sees_program", "stand-in for tensorboard", lasting),
    ):
        if path and answers[key] != "True":
            parent = os.path.dirname(path)
            faults.append(f"It cannot see Jupyter's {what} in {parent}.")
            options.append(f"--volume {parent}:{parent}" if is_oci else f"--bind {parent}")
    if not faults:
        return None
    line = " ".join(options)
    where = os.path.join(spec.resource_dir, "kernel.json")
    # No shell reads kernel.json, so a `$` there would stay as it is.
    place = f"a script that {where} runs" if "$" in line else f"{where} or its script"
    return " ".join([*faults, f"Add `{line}` to the container's command, in {place}."])


async def evaluate(
    name: str, specs: KernelSpecManager, env: dict[str, str], expressions: dict[str, str]
) -> dict[str, str]:
    """Evaluate each expression in a new kernel, and return the values as it prints them."""
    manager = AsyncKernelManager(kernel_name=name, kernel_spec_manager=specs)
    # Where a server would put it, since that is what such kernels bind into their containers.
    os.makedirs(jupyter_runtime_dir(), mode=0o700, exist_ok=True)
    manager.connection_file = os.path.join(
        jupyter_runtime_dir(), f"kernel-doctor-{os.getpid()}.json"
    )
    await manager.start_kernel(env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    client = manager.client()
    try:
        client.start_channels()
        await client.wait_for_ready(TIMEOUT)
        reply = await client.execute_interactive("", user_expressions=expressions, timeout=TIMEOUT)
    finally:
        client.stop_channels()
        await manager.shutdown_kernel(now=True)
    answers = reply["content"].get("user_expressions", {})
    return {key: answers.get(key, {}).get("data", {}).get("text/plain", "") for key in expressions}
