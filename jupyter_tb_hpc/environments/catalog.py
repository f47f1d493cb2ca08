"""The Pythons that a board can run in, and the command that starts one.

A board's spec names its environment by an identity: a site's name for it, or a Python's path. A
terminal's Python may need variables that a module set, and is then `NAME=value /path/python`.
"""

import asyncio
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..blocking import in_thread, last_line, run_command
from ..errors import RefusedError
from ..portable.wire import FRUGAL_ENVIRONMENT
from ..validation import TEXT, TEXTS, Schema, check
from . import shell

OWN_NAME = "jupyter"
ASSIGNMENT = re.compile(r"[A-Z_]+=")
SECRET_NAME = re.compile(
    r"JUPYTERHUB_.*|JPY_.*|.*(JUPYTER|NOTEBOOK|CONFIGPROXY).*(TOKEN|SECRET|PASSWORD).*|password",
    re.I,
)
# These describe Jupyter's Python, and would put its packages on another Python's path.
OWN_PYTHON_ONLY = ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV")
TUNING = {
    "PYTHONUNBUFFERED": "1",
    "MALLOC_ARENA_MAX": "2",
    # glibc would give the reader's arrays back after each chunk, and fault them in again.
    "MALLOC_MMAP_THRESHOLD_": str(4 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(24 * 2**20),
}
PROBE = """
import sys
if sys.version_info < (3, 9): sys.exit("its Python is older than 3.9")
import importlib.util
if not importlib.util.find_spec("tensorboard"): sys.exit("it has no tensorboard")
from tensorboard.version import VERSION
if [int(n) for n in VERSION.split(".")[:2]] < [2, 14]:
    sys.exit("its tensorboard is older than 2.14")
"""
ENTRY: Schema = {
    "type": "object",
    "title": "a dictionary of python, modules, setup, env",
    "additionalProperties": False,
    "properties": {
        "python": TEXT,
        "modules": TEXTS,
        "setup": TEXT,
        "env": {
            "type": "object",
            "title": "a dictionary of text",
            "propertyNames": TEXT,
            "additionalProperties": TEXT,
        },
    },
}


@dataclass(frozen=True)
class Environment:
    name: str
    kind: str  # jupyter, site or kernel
    label: str
    python: str | None = None  # None: the one that `modules` or `setup` put on PATH
    modules: list[str] = field(default_factory=list)
    setup: str = ""
    env: dict[str, str] = field(default_factory=dict)


def fault_in(name: object, entry: object) -> str | None:
    """What is wrong with an entry of the `environments` option, or None."""
    if not isinstance(name, str) or not name or name.startswith("/"):
        return f"{name!r} is no name for an environment. Use a word, such as pytorch."
    try:
        check(entry, ENTRY, "It")
    except RefusedError as error:
        return f"The environment {name!r}: {error}"
    return None


def location_of(python: str) -> tuple[str, str]:
    """A Python's real folder and target. Both count, since a venv's Python links to another."""
    return os.path.realpath(os.path.dirname(python)), os.path.realpath(python)


def plain_name(python: str) -> str:
    """One spelling for `python`, `python3` and `python3.11` in the same environment."""
    folder, target = location_of(python)
    spellings = [os.path.join(folder, n) for n in ("python", "python3", os.path.basename(python))]
    return next(path for path in spellings if os.path.realpath(path) == target)


def checked_python(python: str) -> str:
    if not os.path.isfile(python) or not os.access(python, os.X_OK):
        raise RefusedError(f"{python} is not a program. Give the path of a Python.")
    return plain_name(python)


def join_identity(python: str, variables: Mapping[str, str]) -> str:
    """A Python with the variables that it needs, as a shell would be given them."""
    words = [f"{name}={shlex.quote(value)}" for name, value in sorted(variables.items())]
    return " ".join([*words, shlex.quote(python)])


def split_identity(identity: str) -> tuple[str, dict[str, str]]:
    try:
        *assignments, python = shlex.split(identity)
        return python, dict(word.split("=", 1) for word in assignments)
    except ValueError:
        raise RefusedError(
            f"{identity!r} is no environment. Write NAME=value /path/python."
        ) from None


def needed_variables(python: str, variables: Mapping[str, str]) -> dict[str, str]:
    """The variables of a shell that `python` would not get from Jupyter."""
    is_own = location_of(python) == location_of(sys.executable)
    inherited = {
        name: value for name, value in os.environ.items() if is_own or name not in OWN_PYTHON_ONLY
    }
    needed = {
        name: value for name, value in variables.items() if value and value != inherited.get(name)
    }
    # Jupyter's own Python is known to run without the shell's libraries.
    return {} if is_own and needed.keys() <= {"LD_LIBRARY_PATH"} else needed


class EnvironmentCatalog:
    """Jupyter's Python, the site's and the user's kernels. None of them gets Jupyter's secrets."""

    def __init__(
        self, site: dict[str, Any], default: str | None, kernel_specs: Any, secret: str
    ) -> None:
        self._site = {name: Environment(name, "site", name, **e) for name, e in site.items()}
        self._own = Environment(OWN_NAME, "jupyter", "Jupyter's own", sys.executable)
        self._kernel_specs = kernel_specs
        self._secret = secret
        self._default = self._own
        self.default_problem = None
        if default in self._site:
            self._default = self._site[default]
        elif default and os.path.isabs(default):
            self._default = Environment(default, "site", default, default)
        elif default and default != OWN_NAME:
            self.default_problem = f"{default!r} is neither in `environments` nor an absolute path."

    def base_variables(self) -> dict[str, str]:
        """Jupyter's environment without its secrets."""
        return {
            name: value
            for name, value in os.environ.items()
            if not SECRET_NAME.fullmatch(name) and not self._holds_secret(value)
        }

    def _holds_secret(self, value: str) -> bool:
        if len(self._secret) >= 8:  # a shorter one could be part of any value by chance
            return self._secret in value
        return bool(value) and value == self._secret

    async def all(self) -> list[Environment]:
        """All environments, with the default first."""
        kernels = await in_thread(self._kernels, "your kernels")
        by_name = {self._default.name: self._default}
        for environment in [*self._site.values(), self._own, *kernels]:
            by_name.setdefault(environment.name, environment)
        return list(by_name.values())

    def _kernels(self) -> list[Environment]:
        kernels = []
        for name, described in sorted(self._kernel_specs.get_all_specs().items()):
            spec = described["spec"]
            python = (spec.get("argv") or [""])[0]
            is_python = os.path.isabs(python) and os.path.basename(python).startswith("python")
            if is_python and location_of(python) != location_of(sys.executable):
                env = {k: os.path.expandvars(v) for k, v in spec.get("env", {}).items()}
                label = spec.get("display_name") or name
                kernels.append(Environment(name, "kernel", label, plain_name(python), env=env))
        return kernels

    async def identify(self, text: str | None) -> str | None:
        """What a board's spec says for a name or path: None for the default environment."""
        if not text or text == self._default.name:
            return None
        if text in self._site or text == OWN_NAME:
            return text
        if ASSIGNMENT.match(text):
            python, variables = split_identity(text)
            return join_identity(await in_thread(lambda: checked_python(python), python), variables)
        if not os.path.isabs(text):
            known = {environment.name: environment for environment in await self.all()}
            if text not in known:
                raise RefusedError(
                    f"There is no environment {text!r}. Use one of {', '.join(known)}, or the "
                    "absolute path of a Python."
                )
            text = str(known[text].python)
        return await in_thread(lambda: self._identify_python(text), text)

    def _identify_python(self, python: str) -> str | None:
        checked_python(python)
        for known in [self._default, self._own, *self._site.values()]:
            is_plain = known is self._default or not (known.modules or known.setup or known.env)
            if known.python and is_plain and location_of(known.python) == location_of(python):
                return None if known is self._default else known.name
        return plain_name(python)

    async def _lookup(self, identity: str | None) -> Environment:
        if identity is None:
            return self._default
        if identity in self._site or identity == OWN_NAME:
            return self._site.get(identity, self._own)
        if ASSIGNMENT.match(identity):
            python, variables = split_identity(identity)
            return Environment(identity, "kernel", identity, python, env=variables)
        if not os.path.isabs(identity):
            raise RefusedError(
                f"The site no longer has the environment {identity!r}. Pick another."
            )
        kernels = [kernel for kernel in await self.all() if kernel.python == identity]
        return kernels[0] if kernels else Environment(identity, "kernel", identity, identity)

    async def command(
        self, identity: str | None, arguments: list[str]
    ) -> tuple[list[str], dict[str, str]]:
        """The command and variables that run an environment's Python with `arguments`."""
        chosen = await self._lookup(identity)
        env = self.base_variables()
        python = chosen.python and os.path.expanduser(chosen.python)
        if python and python != sys.executable:
            env = {name: value for name, value in env.items() if name not in OWN_PYTHON_ONLY}
            if os.path.isabs(python):
                env["PATH"] = os.pathsep.join(
                    [os.path.dirname(python), env.get("PATH", os.defpath)]
                )
        env |= FRUGAL_ENVIRONMENT | TUNING | chosen.env
        if not chosen.modules and not chosen.setup:
            return [python or sys.executable, *arguments], env
        # In a variable rather than an argument, since `ps` shows arguments to everybody.
        env["TB_HPC_SETUP"] = shell.script(chosen.modules, chosen.setup, python)
        return ["bash", "-c", 'eval "$TB_HPC_SETUP"', "bash", *arguments], env

    async def for_caller(
        self, python: str | None, binary: str | None, variables: Mapping[str, str] | None = None
    ) -> tuple[str | None, str | None]:
        """The environment for a Python or a `tensorboard` program, and why not, if not.

        `variables` come from a terminal, where modules may have changed them.
        """
        origin = f"The program {binary}" if binary else f"The Python {python}"
        try:
            if binary:
                python = await in_thread(lambda: python_behind(binary), binary)
            if python and variables:
                path = python
                needed = await in_thread(lambda: needed_variables(path, variables), path)
                python = join_identity(path, needed) if needed else path
            identity = await self.identify(python)
            if identity in (None, OWN_NAME):
                return None, None
            probe = await run_command(*await self.command(identity, ["-c", PROBE]), timeout=20)
            if probe.returncode == 0:
                return identity, None
            cause = last_line(probe.stderr, "it does not run here")
        except RefusedError:
            cause = "no Python was found there"
        except asyncio.TimeoutError:
            cause = "it did not answer"
        return None, f"{origin} cannot serve this board: {cause}. The default environment does."


def python_behind(binary: str) -> str:
    """The Python that runs a `tensorboard` script, by its first lines or else its folder."""
    path = shutil.which(binary)
    if path is None:
        raise RefusedError(binary)
    with open(path, errors="replace") as script:
        words = re.split(r"""[\s"'!]+""", script.read(512))
    named = [w for w in words if os.path.isabs(w) and os.path.basename(w).startswith("python")]
    return named[0] if named else os.path.join(os.path.dirname(os.path.realpath(path)), "python3")
