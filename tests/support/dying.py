"""A training for a job to run: `dying.py LOGS HOW`, with TensorBoard's own writer."""

import sys
import time
from pathlib import Path

from tensorboard.summary import Writer

logs, how = sys.argv[1:]
writer = Writer(logs)
for step in range(20):
    writer.add_scalar("loss", 1 / (step + 1), step)
writer.flush()
print("Training\x1b[2J", flush=True)
Path(f"began-{Path(logs).name}").touch()
if how in ("raises", "swallowed"):
    raise RuntimeError("CUDA out of sorts")
if how != "finishes":
    time.sleep(900)
