"""The shell that every step of ours runs in, so that none leaves a mark on its job."""

import re

from ..portable.wire import STEP_VARIABLE

# A step's status becomes the job's, so it is printed instead. Warning signals go to every step.
# Some sites signal only a step's first process, so SIGTERM is passed on, also if it comes early.
# A signal cuts `wait` short, so the status is asked for again; 127 means that it was given before.
HARMLESS = """
trap '' HUP INT QUIT USR1 USR2 ALRM XCPU VTALRM PROF ABRT PWR IO
exec 3<&0
is_ending=
trap 'is_ending=1; kill -TERM $! 2>/dev/null' TERM
"$@" <&3 3<&- &
[ -z "$is_ending" ] || kill -TERM $! 2>/dev/null
while wait $!; status=$?; kill -0 $! 2>/dev/null; do :; done
wait $! 2>/dev/null; again=$?
[ $again = 127 ] || status=$again
[ $status = 0 ] || printf '\\ntb-hpc step status %s\\n' $status >&2
exit 0
"""
STATUS_LINE = re.compile(r"\r?\ntb-hpc step status ([0-9]+)\r?\n")


def harmless(command: list[str], env: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    """Wrap a command so that it exits with 0, and prints any other status as `STATUS_LINE`."""
    return ["/bin/sh", "-c", HARMLESS, "sh", *command], {**env, STEP_VARIABLE: "1"}
