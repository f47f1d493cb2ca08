"""Keeps the tests from starving the boards that they wait for.

A board lowers its own priority. Beside a few busy browsers at the usual one, it would need twenty
seconds for a start that takes one. So the tests lower theirs too, in both of the ways that Linux
counts: each process has a niceness, and each session may have one as a group.
"""

import contextlib
import os
from pathlib import Path

from jupyter_tb_hpc.portable.worker.main import NICENESS as BOARD_NICENESS

from .browser import find_chromium
from .system import IS_ROOT, script

OWN_GROUP = Path("/proc/self/autogroup")
# A board adds to this and stops at 19. It then has nearly the same share, and is still the lower.
PROCESS_NICENESS = 18
# Three times a board's share, since this one group holds every test process and its Jupyter.
GROUP_NICENESS = 5
# Chromium raises the priority of its own threads wherever it may.
UNABLE_TO_RISE = "setpriv --bounding-set=-sys_nice" if IS_ROOT else ""


def lower(at_the_end):
    """For this process and all that it starts. The group is the terminal's, so it is put back."""
    os.nice(max(PROCESS_NICENESS - os.nice(0), 0))
    before = None
    with contextlib.suppress(OSError):
        before = OWN_GROUP.read_text().rpartition(" ")[2]
    if before:
        set_group_niceness(GROUP_NICENESS)
        at_the_end(lambda: set_group_niceness(before))


def set_group_niceness(niceness):
    with contextlib.suppress(OSError):
        OWN_GROUP.write_text(str(niceness))


def with_lowered_chromium(folder):
    """A folder for the front of PATH. Playwright gives each browser a session of its own."""
    if program := find_chromium():
        lines = [
            f"echo {BOARD_NICENESS} 2>/dev/null >{OWN_GROUP}",
            f'exec {UNABLE_TO_RISE} "{program}" "$@"',
        ]
        script(folder / "lowered" / Path(program).name, "\n".join(lines))
    return folder / "lowered"
