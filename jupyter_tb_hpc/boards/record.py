"""The part of a board that is saved, and its form in a file."""

import time
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import RefusedError
from ..validation import TEXT_OR_NULL, TEXTS, Schema, check
from .spec import Spec

VERSION = 1
FIELDS: dict[str, Schema] = {
    "logdirs": {**TEXTS, "minItems": 1},
    "names": TEXTS,
    "args": TEXTS,
    "environment": TEXT_OR_NULL,
    "job": TEXT_OR_NULL,
    "node": TEXT_OR_NULL,
    "opened": {"type": "number", "title": "a time"},
    "stopped": {"type": "boolean", "title": "true or false"},
    "mirror": TEXT_OR_NULL,
    "job_ending": TEXT_OR_NULL,
}
# Records that were saved without these still open.
OPTIONAL: dict[str, Schema] = {
    "job_name": TEXT_OR_NULL,
    "name": TEXT_OR_NULL,
    "view": TEXT_OR_NULL,
    "refusal": TEXT_OR_NULL,
    "script_copies": TEXTS,
    "script_copies_gap": TEXT_OR_NULL,
}
SAVED: Schema = {
    "type": "object",
    "title": "a whole record",
    "required": list(FIELDS),
    "properties": {**FIELDS, **OPTIONAL},
}


@dataclass(frozen=True)
class Record:
    """What a board shows, and what must be known of it after Jupyter restarts."""

    spec: Spec
    opened: float = field(default_factory=time.time)
    stopped: bool = False
    mirror: str | None = None
    job_ending: str | None = None  # kept because the scheduler forgets within minutes
    job_name: str | None = None
    name: str | None = None  # the title that the user chose
    view: str | None = None  # the end of the page's address when it was last used
    refusal: str | None = None  # what TensorBoard said of its flags, if it has never worked
    script_copies: list[str] | None = None  # where `keep`, in the job's script, copies the logs
    script_copies_gap: str | None = None  # a warning, if it copies only some of them

    @property
    def title(self) -> str:
        return self.name or self.spec.title_for(self.job_name)

    def rebased(self, known: "Record", current: "Record") -> "Record":
        """With what another server has saved since `known`, unless we have news."""
        shared = "mirror", "job_ending", *OPTIONAL
        untouched = [key for key in shared if vars(self)[key] == vars(known)[key]]
        return replace(self, **{key: vars(current)[key] for key in untouched})

    def as_json(self, earlier: dict[str, Any] | None = None) -> dict[str, Any]:
        """With what a later release of this format added to its `earlier` form."""
        rest = {key: value for key, value in vars(self).items() if key != "spec"}
        saved = {**(earlier or {}), "version": VERSION, **self.spec.as_json(), **rest}
        return {key: value for key, value in saved.items() if value or key not in OPTIONAL}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Record":
        """Raises `RefusedError` if `saved` has another shape."""
        check(saved, SAVED, "It")
        logdirs, names, args = (tuple(saved[key]) for key in ("logdirs", "names", "args"))
        if len(names) not in (0, len(logdirs)):
            raise RefusedError("'names' must have one entry for each of 'logdirs'.")
        spec = Spec(logdirs, names, args, saved["environment"], saved["job"], saved["node"])
        rest = (saved.get(key) for key in ("mirror", "job_ending", *OPTIONAL))
        return cls(spec, saved["opened"], saved["stopped"], *rest)
