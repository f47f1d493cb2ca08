"""Runs a command as if nothing stood between it and its caller."""

from __future__ import annotations

import contextlib
import errno
import os
import queue
import resource
import secrets
import signal
import subprocess
import time
from typing import Callable

from . import processes

# These signals cannot be caught, concern only us, or come from the terminal to the whole group.
NOT_PASSED_ON = "KILL STOP CHLD SEGV BUS FPE ILL TRAP SYS PIPE XFSZ CONT TSTP TTIN TTOU WINCH"
PASSED_ON = set(signal.valid_signals()) - {
    signal.Signals[f"SIG{name}"] for name in NOT_PASSED_ON.split()
}
SIGNAL_SPREAD = 0.2  # seconds that a signal for all may take to reach each process
FAMILY_VARIABLE = "TB_HPC_KEEP"  # The command's descendants inherit it, so we can find them.
# We wait this many seconds for descendants that outlive the command. If they were signalled
# together with it, they are probably saving their work, and we wait longer.
FAMILY_WAIT = 2.0
SIGNALLED_FAMILY_WAIT = 120.0


class Witness:
    """An idle process that blocks signals, so that we can see which were sent to it too.

    Terminals and some schedulers signal every process. Passing that on would make it two, and a
    second signal cuts many a trainer's last save short.
    """

    def __init__(self, has_own_session: bool) -> None:
        self._has_own_session = has_own_session
        self._seen: set[int] = set()
        self._process = self._start()

    def _start(self) -> subprocess.Popen[bytes] | None:
        before = signal.pthread_sigmask(signal.SIG_BLOCK, PASSED_ON)
        try:
            return subprocess.Popen(
                ["cat"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=self._has_own_session,
            )
        except OSError:
            return None
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def saw(self, number: int) -> bool:
        """Whether this signal was sent to the witness since we last asked about it."""
        if (old := self._process) and number not in self._seen:
            # A blocked signal stays pending for good, so a fresh process takes over.
            self._process = self._start()
            pending = int(processes.status(old.pid, "ShdPnd") or "0", 16)
            self._seen |= {each for each in PASSED_ON if pending >> (each - 1) & 1}
            old.communicate()
        has_seen = number in self._seen
        self._seen.discard(number)
        return has_seen

    def end(self) -> None:
        if self._process:
            self._process.communicate()


class Child:
    """The running command. It shares our streams, descriptors and process group."""

    def __init__(self, command: list[str]) -> None:
        self._signals: queue.SimpleQueue[tuple[int, float]] = queue.SimpleQueue()
        # What our caller ignores, as nohup does, the command must inherit as ignored.
        heeded = [number for number in PASSED_ON if signal.getsignal(number) != signal.SIG_IGN]
        for number in [*heeded, signal.SIGCHLD]:
            signal.signal(number, lambda got, _: self._signals.put((got, time.monotonic())))
        self._family = secrets.token_hex(8)
        self._was_signalled_with_all = False
        self.ending_signal = 0  # SIGTERM or SIGINT, once we have had one
        env = {**os.environ, FAMILY_VARIABLE: self._family}
        try:
            self._process = subprocess.Popen(command, env=env, close_fds=False)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            as_script = ["/bin/sh", "-c", '"$@"', "sh", *command]  # it has no #! line
            self._process = subprocess.Popen(as_script, env=env, close_fds=False)

    def wait(self, on_signal: Callable[[], None]) -> int:
        """Pass signals on until the command ends, unless they have reached it already.

        Returns its exit status, or minus the number of the signal that ended it.
        """
        group_witness = Witness(has_own_session=False)
        outside_witness = Witness(has_own_session=True)
        while (status := self._process.poll()) is None or not self._signals.empty():
            with contextlib.suppress(queue.Empty):
                number, received_at = self._signals.get(timeout=1)
                if number == signal.SIGCHLD:
                    continue
                if number in (signal.SIGTERM, signal.SIGINT):
                    self.ending_signal = int(number)
                on_signal()
                time.sleep(max(0, received_at + SIGNAL_SPREAD - time.monotonic()))
                in_our_group = group_witness.saw(number)
                everywhere = outside_witness.saw(number)
                self._was_signalled_with_all |= in_our_group
                if not (everywhere or (in_our_group and self._is_in_our_group())):
                    with contextlib.suppress(OSError):
                        self._process.send_signal(number)
        group_witness.end()
        outside_witness.end()
        return status

    def outlast_family(self) -> processes.Doubt | None:
        """Wait for the command's descendants that may log. Returns a warning if one is left.

        A shell dies of a signal at once, while the trainer that it started still flushes.
        """

        def is_awaited(pid: int) -> bool:
            assignment = f"{FAMILY_VARIABLE}={self._family}"
            is_family = any(
                processes.has_variable(each, assignment) for each in processes.lineage(pid)
            )
            return is_family and processes.may_log(pid)

        patience = SIGNALLED_FAMILY_WAIT if self._was_signalled_with_all else FAMILY_WAIT
        return processes.outlast(is_awaited, patience, self.is_interrupted)

    def is_interrupted(self) -> bool:
        """Whether Ctrl-C was pressed since this was last asked, or since the command ended."""
        received = [self._signals.get()[0] for _ in range(self._signals.qsize())]
        return signal.SIGINT in received

    def _is_in_our_group(self) -> bool:
        with contextlib.suppress(OSError):
            return os.getpgid(self._process.pid) == os.getpgrp()
        return True


def end_like(status: int) -> int:
    """End by the signal that ended the command; or else return the status to exit with."""
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(OSError):  # SIGKILL has no handler to take away
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return status if status >= 0 else 128 - status
