"""What a board shows, and the id that follows from it."""

import functools
import hashlib
import json
import re
from dataclasses import asdict, dataclass
from typing import Any

from ..logdirs.tree import is_container
from ..portable.logtree.names import short_names
from ..portable.logtree.sources import printable
from ..schedulers import JOB_PLACEHOLDER, main_number

# The magic puts ids where ports go, so no id may look like a port.
FIRST_ID = 2**16
ID_LIMIT = 2**53


@dataclass(frozen=True)
class Spec:
    """A request with its paths resolved and its flags in one spelling.

    Its hash is the board's id, so two requests for the same thing agree, and links need no table.
    """

    logdirs: tuple[str, ...]
    names: tuple[str, ...] = ()  # from --logdir_spec: none, or one for each directory
    args: tuple[str, ...] = ()
    environment: str | None = None  # a site's name or a Python's path; None for the default
    job: str | None = None
    node: str | None = None

    @functools.cached_property
    def id(self) -> int:
        """Saved notebooks link to ids, so this recipe must never change for existing fields."""
        sources = sorted(zip(self.logdirs, self.names or [""] * len(self.logdirs), strict=True))
        identity = json.dumps([sources, self.args, self.environment, self.job, self.node])
        digest = int.from_bytes(hashlib.sha256(identity.encode()).digest()[:8], "big")
        return FIRST_ID + digest % (ID_LIMIT - FIRST_ID)

    @functools.cached_property
    def _logs_title(self) -> str:
        names = [title_of(path) for path in self.logdirs]
        if len(names) > 1:
            short = short_names(list(self.logdirs))
            names = [given or made for given, made in zip(self.names or short, short, strict=True)]
        return ", ".join(names[:2]) + (f" +{len(names) - 2}" if len(names) > 2 else "")

    def title_for(self, job_name: str | None) -> str:
        """The title that a board has until the user gives it one."""
        if not self.job:
            return printable(self._logs_title)
        job = f"{job_name} (job {self.job})" if job_name else f"Job {self.job}"
        # A folder that is named after the job says nothing more.
        names_job = rf"{re.escape(JOB_PLACEHOLDER)}|(?<![0-9]){main_number(self.job)}(?![0-9])"
        folders = self._logs_title.split("/")
        logs = "/".join(folder for folder in folders if not re.search(names_job, folder))
        return printable(f"{job}: {logs}" if logs else job)

    def as_json(self) -> dict[str, Any]:
        return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}


def title_of(path: str) -> str:
    """A folder's name, with its parent's if the name is a common one such as `logs`."""
    parts = path.strip("/").split("/")
    return "/".join(parts[-2:] if is_container(parts[-1]) else parts[-1:]) or path
