"""Starts JupyterLab on a sweep that is still training. Arguments go to JupyterLab."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORKSPACE = HERE.parent / "build" / "demo"


def main() -> int:
    shutil.rmtree(WORKSPACE / "logs", ignore_errors=True)
    WORKSPACE.mkdir(parents=True, exist_ok=True)
    if not (WORKSPACE / "demo.ipynb").exists():
        shutil.copy(HERE / "demo.ipynb", WORKSPACE)
    training = subprocess.Popen([sys.executable, HERE / "train.py", WORKSPACE / "logs"])
    as_root = ["--allow-root"] if os.geteuid() == 0 else []
    command = [sys.executable, "-m", "jupyterlab", *as_root, *sys.argv[1:]]
    jupyter = subprocess.Popen(command, cwd=WORKSPACE)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Jupyter gets Ctrl-C too, and asks first
    signal.signal(signal.SIGTERM, lambda *_: jupyter.terminate())
    try:
        return jupyter.wait()
    finally:
        training.terminate()


if __name__ == "__main__":
    sys.exit(main())
