"""How `keep` tells a board inside the same job where the logs will be after the job.

It holds a small file open that no longer has a name. The board's worker reads that through /proc,
so nothing is left behind, however the job ends.
"""

from __future__ import annotations

import contextlib
import json
import os
import tempfile
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ..logtree.sources import is_within
from ..wire import ScriptCopies
from . import processes

FILE_PREFIX = "tb-hpc-keep-notice-"


class Notice(NamedTuple):
    source: str
    copy: str


def post(notice: Notice) -> None:
    """Show the notice for as long as this process lives. Where that fails, copying goes on."""
    with contextlib.suppress(OSError):
        descriptor, path = tempfile.mkstemp(prefix=FILE_PREFIX)
        os.unlink(path)
        os.write(descriptor, json.dumps(notice).encode())


def notices_of(pid: int) -> Iterator[Notice]:
    """What a process has posted."""
    if b"\0--\0" not in processes.proc_file(pid, "cmdline"):
        return  # It is not `keep`. We stop here, since a trainer can have thousands of open files.
    with contextlib.suppress(OSError):
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            # The file may have been closed since, or not be written yet.
            with contextlib.suppress(OSError, ValueError, TypeError):
                if FILE_PREFIX in os.readlink(f"/proc/{pid}/fd/{descriptor}"):
                    yield Notice(*json.loads(processes.proc_file(pid, f"fd/{descriptor}")))


def copies_of(logdirs: list[str], notices: Collection[Notice]) -> ScriptCopies:
    """The folders that will hold a board's logs, and what of those logs they will lack."""
    folders = set()
    uncovered = []
    for logdir in map(os.path.realpath, logdirs):
        around = [notice for notice in notices if is_within(logdir, [notice.source])]
        inside = [notice for notice in notices if is_within(notice.source, [logdir])]
        folders |= {notice.copy + logdir[len(notice.source) :] for notice in around}
        if not around:
            folders |= {notice.copy for notice in inside}
            uncovered.append(logdir)
    if not folders or not uncovered:
        return ScriptCopies(sorted(folders))
    sources = ", ".join(sorted({notice.source for notice in notices}))
    gap = (
        f"The job has ended. This is the copy of {sources} that its script kept. Any other logs "
        f"in {', '.join(uncovered)} were not kept."
    )
    return ScriptCopies(sorted(folders), gap)
