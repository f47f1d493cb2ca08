"""Taking every point out."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from tests.support import envs
from tests.support.system import run

from .measure import limit, peak_megabytes, ratio
from .reading import write_scalars

TIMED = """
import sys, time, pandas
{}
began = time.perf_counter()
count = len({})
print((time.perf_counter() - began) / count * 1e6)
"""
OURS = TIMED.format("from jupyter_tb_hpc import read_scalars", "read_scalars(sys.argv[1])")
TBPARSE = TIMED.format("from tbparse import SummaryReader", "SummaryReader(sys.argv[1]).scalars")


def into_pandas(folder: Path) -> Iterator[str]:
    write_scalars(folder, 2, 20, 25_000)
    tbparse = envs.venv("tbparse", ["tbparse"]) / "bin/python"
    ours = sorted(float(run(sys.executable, "-c", OURS, folder)) for _ in range(3))[1]
    peer = float(run(tbparse, "-c", TBPARSE, folder))
    yield ratio("`read_scalars` of a million points, against tbparse", ours, peer, "s", 1 / 30)


def export_memory(folder: Path) -> Iterator[str]:
    write_scalars(folder / "logs", 20, 20, 250_000)
    for name in ("CSV", "Parquet"):
        output = folder / f"points.{name}"
        process = subprocess.Popen(
            [envs.BIN / "jupyter-tb-hpc", "export", folder / "logs", "-o", output]
        )
        peak = 0.0
        while process.poll() is None:  # the kernel's own figure would count our memory before exec
            peak = max(peak, peak_megabytes(process.pid))
            time.sleep(0.1)
        assert process.returncode == 0
        output.unlink()
        yield limit(f"Exporting 100 million points as {name}: peak memory", peak, "MB", 300)
