"""Checks a request for a board, wherever it came from, and normalises it into a `Spec`."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..blocking import in_thread
from ..environments.catalog import EnvironmentCatalog
from ..errors import RefusedError
from ..flags import clean_flags, parse_flags
from ..logdirs.resolve import RootPolicy, check_text, resolve, resolve_elsewhere, variables_in
from ..portable.logtree.failures import missing_warning
from ..portable.logtree.sources import is_url, printable, split_pattern
from ..schedulers import JOB_PLACEHOLDER, LIST_COMMAND, path_variables, uses_job_variables
from ..schedulers.base import Job, Scheduler
from ..validation import TEXT, TEXTS, Schema, check
from .spec import Spec

MAX_LOGDIRS = 256
MAX_TITLE = 200
NO_LOGDIR = "No log directory was given. Put at least one in 'logdirs'."
REQUEST: Schema = {
    "type": "object",
    "title": 'a JSON object, such as {"logdirs": ["logs"]}',
    "additionalProperties": False,
    "properties": {
        "logdirs": {
            **TEXTS,
            "minItems": 1,
            "maxItems": MAX_LOGDIRS,
            "refusals": {
                "minItems": NO_LOGDIR,
                "maxItems": f"{{count}} directories are over the limit of {MAX_LOGDIRS}. "
                "Use their parent, or a glob.",
            },
        },
        "names": TEXTS,
        "args": TEXTS,
        "cwd": TEXT,
        "environment": TEXT,
        "job": {**TEXT, "type": ["string", "integer"]},
        "node": TEXT,
        "mirror": TEXT,
        "like": {"type": "integer", "title": "the id of a board"},
    },
    "required": ["logdirs"],
    "refusals": {"required": NO_LOGDIR},
}


@dataclass(frozen=True)
class Request:
    spec: Spec
    warnings: list[str] = field(default_factory=list)  # about the request itself
    first_look: list[str] = field(default_factory=list)  # about the logs, until the worker knows
    refusal_if_new: str | None = None  # the job has ended, so only a board with a copy may open
    job_name: str | None = None
    like: int | None = None  # the board whose name and view it takes over

    @property
    def window_title(self) -> str | None:
        return plain_title(parse_flags(list(self.spec.args)).get("window_title") or "")


def plain_title(text: str) -> str | None:
    """Make a title of one printable line. Returns None if nothing is left of the text."""
    return " ".join(printable(text).split())[:MAX_TITLE] or None


def checked(body: object) -> dict[str, Any]:
    """Return a request's fields, or refuse a request of the wrong shape."""
    fields: Any = body
    if isinstance(body, dict):  # null stands for a field that is left out
        known = REQUEST["properties"]
        fields = {k: value for k, value in body.items() if value is not None or k not in known}
    check(fields, REQUEST, "The request")
    if "job" in fields:
        fields["job"] = str(fields["job"])
    for value in (value for name, value in fields.items() if name != "like"):
        for text in value if isinstance(value, list) else [value]:
            check_text(text)
    if len(fields.get("names") or fields["logdirs"]) != len(fields["logdirs"]):
        raise RefusedError("'names' must have one entry for each of 'logdirs'.")
    if not fields.get("job") and (fields.get("node") or fields.get("mirror")):
        raise RefusedError("'node' and 'mirror' are for a board inside a job. Give 'job' too.")
    return dict(fields)


class RequestReader:
    """Holds no state. Equal requests, however they are spelled, give equal specs."""

    def __init__(
        self, policy: RootPolicy, environments: EnvironmentCatalog, scheduler: Scheduler
    ) -> None:
        self._policy = policy
        self._environments = environments
        self._scheduler = scheduler

    async def read(self, body: object, variables: Mapping[str, str] = os.environ) -> Request:
        """Turn a request's JSON into a `Request`. `variables` are those that its paths may use."""
        fields = checked(body)
        args, warnings = clean_flags(fields.get("args", []))
        environment = await self._environments.identify(fields.get("environment"))
        cwd = os.path.join(self._policy.root, os.path.expanduser(fields.get("cwd", "")))
        texts = fields["logdirs"]
        subject = texts[0] if len(texts) == 1 else f"one of the {len(texts)} directories"
        job = None
        node = None
        first_look: list[str] = []
        if fields.get("job"):
            job = await self._scheduler.own_job(fields["job"].strip())
            await self._scheduler.check_steps()
            node = job.chosen_node(fields.get("node"))
            paths = await self._resolve_in_job(texts, cwd, variables, job)
        else:
            values = [variables.get(name) for text in texts for name in variables_in(text)]
            place = cwd, *texts, *values
            paths, first_look = await in_thread(
                lambda: self._resolve_here(texts, cwd, variables), subject, place=place
            )
        sources = dict(zip(paths, fields.get("names") or [""] * len(paths), strict=True))
        names = tuple(sources.values()) if any(sources.values()) else ()
        spec = Spec(tuple(sources), names, tuple(args), environment, job.id if job else None, node)
        refusal = None
        if job and job.has_ended:
            refusal = f"{job.sentence} Pick a job from `{LIST_COMMAND}`."
        job_name = job.name if job and job.name else None
        return Request(spec, warnings, first_look, refusal, job_name, fields.get("like"))

    async def _resolve_in_job(
        self, texts: list[str], cwd: str, variables: Mapping[str, str], job: Job
    ) -> list[str]:
        number = job.number or JOB_PLACEHOLDER
        variables = {**variables, **path_variables(job)}
        paths = [resolve_elsewhere(text, cwd, variables) for text in texts]
        actual = [path.replace(JOB_PLACEHOLDER, number) for path in paths]
        await in_thread(lambda: self._policy.check(actual, number), "allowed_roots")
        if not job.array:
            return paths
        # A path with the task's number written out is the same board as one with the variable.
        written_out = re.compile(rf"(?<![0-9A-Za-z]){re.escape(number)}(?![0-9A-Za-z])")
        return [
            path if uses_job_variables(text) else written_out.sub(JOB_PLACEHOLDER, path)
            for text, path in zip(texts, paths, strict=True)
        ]

    def _resolve_here(
        self, texts: list[str], cwd: str, variables: Mapping[str, str]
    ) -> tuple[list[str], list[str]]:
        paths = [resolve(text, cwd, variables, self._policy) for text in texts]
        plain = [path for path in paths if not is_url(path) and not split_pattern(path)[1]]
        return paths, [missing_warning(path) for path in plain if not os.path.exists(path)]
