"""What has been read of one folder of event files."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from ..logtree.files import is_event_file
from .assembly import Assembly
from .runs import Run
from .summary import EventFile, FileSummary


@dataclass
class FolderState:
    """The event files of one folder, and the runs that were last put together from them."""

    root: str
    files: dict[str, EventFile] = field(default_factory=dict)
    assembly: Assembly = field(default_factory=lambda: Assembly({}, {}))
    assembled: tuple[FileSummary, ...] = ()
    unread: int = 0  # files that this refresh has yet to read
    is_assembling: bool = False

    def summaries(self) -> tuple[FileSummary, ...]:
        return tuple(file.summary for file in list(self.files.values()))

    def as_empty_run(self) -> Run | None:
        """A run with no curves, if the event files were read and hold no event."""
        files = [f for path, f in list(self.files.items()) if is_event_file(os.path.basename(path))]
        times = [file.stat[2] / 1e9 for file in files if file.stat and not file.damage]
        if self.assembly.runs or not files or len(times) < len(files):
            return None
        return Run(max(times), [file.summary for file in files], {})

    def warnings(self, run_name: str) -> list[str]:
        """What the user should know about damaged files, and about values that are left out."""
        warnings = []
        for path, file in self.files.items():
            if file.damage:
                warnings.append(file.damage)
            if count := file.summary.malformed:
                warnings.append(
                    f"{count:,} of the values in {path} are left out: they are malformed, have "
                    "no valid time, or are scalars with several numbers. Check what logs them."
                )
        for tag in self.assembly.mixed_tags:
            warnings.append(
                f"The tag {tag!r} of the run {run_name} holds several kinds of value. Each is "
                "shown with its own kind. Give each a tag of its own."
            )
        return warnings
