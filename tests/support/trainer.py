"""A training for a job to run: `trainer.py LOGS NOTES`, with TensorBoard's own writer.

It logs until NOTES/end holds an exit status, or until SIGTERM. Either way its last points reach
the file only as it ends. NOTES/written then gets the steps of all its starts, one a line.
"""

import os
import signal
import sys
import time
from pathlib import Path

from tensorboard.summary import Writer

logs, notes = sys.argv[1], Path(sys.argv[2])
signals = []
for number in (signal.SIGTERM, signal.SIGUSR1):
    signal.signal(number, lambda received, _: signals.append(received))
first = 100_000 * int(os.environ.get("SLURM_RESTART_COUNT", 0))
writer, step = Writer(logs), first
while not (notes / "end").exists() and signal.SIGTERM not in signals:
    writer.add_scalar("loss", 1 / (step + 1), step)
    step += 1
    if step % 5 == 0:
        writer.flush()
        (notes / f"began-{first}").touch()
    time.sleep(0.1)
time.sleep(1)  # as saving a checkpoint does
for last in range(step, step + 10):
    writer.add_scalar("loss", 0, last)
writer.close()
with open(notes / "written", "a") as written:
    written.writelines(f"{each}\n" for each in range(first, step + 10))
(notes / "signals").write_text(" ".join(map(str, signals)))
sys.exit(int((notes / "end").read_text() or 0) if (notes / "end").exists() else 0)
