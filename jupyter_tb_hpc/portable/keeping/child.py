"""Runs a command as if nothing stood between it and its caller."""

from __future__ import annotations

import contextlib
import os
import queue
import resource
import signal
import subprocess
from typing import Callable

NAMES = ["HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "ALRM", "URG", "XCPU", "VTALRM", "PROF"]
PASSED_ON = [getattr(signal, f"SIG{name}") for name in NAMES]
PASSED_ON += range(getattr(signal, "SIGRTMIN", 0), getattr(signal, "SIGRTMAX", 0))
SPREAD = 0.2  # seconds that a signal for all may take to reach each process


class Witness:
    """An idle process beside the command. If a signal ends it, the command got that one too.

    Terminals and some schedulers signal every process. Passing that on would make it two, and a
    second signal cuts many a trainer's last save short.
    """

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        with contextlib.suppress(OSError):
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", "ulimit -c 0; read line"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def saw(self, number: int) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._process is not None and self._process.wait(SPREAD) == -number
        return False

    def end(self) -> None:
        if self._process:
            self._process.communicate()


class Child:
    """Has our streams, descriptors and process group, and gets each signal of ours once."""

    def __init__(self, command: list[str]) -> None:
        self._signals: queue.SimpleQueue[int] = queue.SimpleQueue()
        # What our caller ignores, as nohup does, the command must inherit as ignored.
        heeded = [number for number in PASSED_ON if signal.getsignal(number) != signal.SIG_IGN]
        for number in [*heeded, signal.SIGCHLD]:
            signal.signal(number, lambda received, _: self._signals.put(received))
        self._process = subprocess.Popen(command, close_fds=False)

    def wait(self, on_signal: Callable[[], None]) -> int:
        """Returns its status: negative for the signal that ended it."""
        witness = Witness()
        while (status := self._process.poll()) is None:
            number = self._next_signal(timeout=1)
            if number is not None and number != signal.SIGCHLD:
                on_signal()
                if not (witness.saw(number) and self._is_in_our_group()):
                    with contextlib.suppress(OSError):
                        self._process.send_signal(number)
                witness.end()
                witness = Witness()
        witness.end()
        self.is_interrupted()  # one that ended the command is not meant for what follows
        return status

    def is_interrupted(self) -> bool:
        """Whether Ctrl-C was pressed since this was last asked."""
        return signal.SIGINT in list(iter(lambda: self._next_signal(timeout=0), None))

    def _next_signal(self, timeout: float) -> int | None:
        try:
            return self._signals.get(timeout=timeout)
        except queue.Empty:
            return None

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
