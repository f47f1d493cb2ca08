"""The part of a board that is saved, and its form in a file:

    {"version": 1, "logdirs": ["/scratch/logs"], "names": [], "args": [], "environment": null,
     "job": null, "node": null, "opened": 1798200000.0, "stopped": false, "mirror": null,
     "job_ending": null, "name": "Sweep", "view": "#timeseries"}

The key "mirror" holds the record's `copy`. The fields in `OPTIONAL` are absent unless they are
set, and unknown fields are kept. This format may not change without a migration.
"""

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
    "runs_view": TEXT_OR_NULL,
    "hidden_runs": TEXTS,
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
    copy: str | None = None  # the folder where the board keeps its job's logs
    job_ending: str | None = None  # kept because the scheduler forgets within minutes
    job_name: str | None = None
    name: str | None = None  # the title that the user chose
    view: str | None = None  # the end of TensorBoard's address when it was last used
    runs_view: str | None = None  # the same for Runs
    hidden_runs: list[str] | None = None  # the ids of the trainings that Runs leaves out
    refusal: str | None = None  # what TensorBoard said of its flags, if it has never worked
    script_copies: list[str] | None = None  # where `keep`, in the job's script, copies the logs
    script_copies_gap: str | None = None  # a warning, if it copies only some of them

    @property
    def title(self) -> str:
        return self.name or self.spec.title_for(self.job_name)

    def rebased(self, baseline: "Record", saved: "Record") -> "Record":
        """Take on what another server has saved, in the fields that we left as in `baseline`."""
        shared = ["copy", "job_ending", *OPTIONAL]
        untouched = [key for key in shared if getattr(self, key) == getattr(baseline, key)]
        return replace(self, **{key: getattr(saved, key) for key in untouched})

    def as_json(self, earlier: dict[str, Any] | None = None) -> dict[str, Any]:
        """The record's saved form. It keeps what a later release added to the `earlier` form."""
        own = {key: value for key, value in vars(self).items() if key != "spec"}
        own["mirror"] = own.pop("copy")
        saved = {**(earlier or {}), "version": VERSION, **self.spec.as_json(), **own}
        return {key: value for key, value in saved.items() if value or key not in OPTIONAL}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Record":
        """Read a saved record. Raises `RefusedError` if it has another shape."""
        check(saved, SAVED, "It")
        logdirs = tuple(saved["logdirs"])
        names = tuple(saved["names"])
        if len(names) not in (0, len(logdirs)):
            raise RefusedError("'names' must have one entry for each of 'logdirs'.")
        args = tuple(saved["args"])
        spec = Spec(logdirs, names, args, saved["environment"], saved["job"], saved["node"])
        same_keys = {key: saved.get(key) for key in ("job_ending", *OPTIONAL)}
        return cls(spec, saved["opened"], saved["stopped"], copy=saved["mirror"], **same_keys)
