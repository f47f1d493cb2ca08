"""What a worker costs."""

import contextlib
import os
import time

import psutil


class UsageMeter:
    """One worker's latest memory, and its share of a CPU since the reading before."""

    def __init__(self) -> None:
        self.memory_bytes = 0
        self.cpu_percent = 0.0
        self._cpu_seconds = 0.0
        self._measured_at = time.monotonic()

    def record(self, memory_bytes: int, cpu_seconds: float) -> None:
        self.memory_bytes = memory_bytes
        elapsed = time.monotonic() - self._measured_at
        if elapsed > 0.5:
            self.cpu_percent = round(100 * max(0, cpu_seconds - self._cpu_seconds) / elapsed, 1)
            self._cpu_seconds = cpu_seconds
            self._measured_at = time.monotonic()

    def measure(self, pid: int) -> None:
        """Add up a local process and its children, such as a profiler plugin's parsers."""
        memory = 0
        seconds = 0.0
        for member in [pid, *descendants(pid)]:
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(member)
                memory += process.memory_info().rss
                seconds += sum(process.cpu_times()[:2])
        self.record(memory, seconds)


def descendants(pid: int) -> list[int]:
    """A process's descendants, on Linux only. psutil would read every process of the node."""
    children: list[int] = []
    with contextlib.suppress(OSError):
        for task in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{task}/children") as file:
                children += map(int, file.read().split())
    return children + [grandchild for child in children for grandchild in descendants(child)]
