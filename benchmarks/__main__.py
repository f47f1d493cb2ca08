"""`make bench`, or `make bench BENCH_ARGS="scalars start"` for some groups only."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

import pytest
from tensorboard.version import VERSION

from . import (
    charts,
    cluster,
    exports,
    files,
    jobs,
    overview,
    reading,
    scaling,
    serving,
    shapes,
    starting,
)

GROUPS = {
    "scalars": reading.scalars,
    "cores": reading.second_core,
    "again": cluster.second_load,
    "nfs": cluster.slow_file_system,
    "hydra": cluster.hydra_sweep,
    "long": reading.ten_times_the_steps,
    "sweep": reading.many_long_runs,
    "runs": reading.many_runs,
    "images": reading.images_and_histograms,
    "shapes": shapes.other_shapes,
    "huge": shapes.one_huge_record,
    "charts": charts.six_charts,
    "live": charts.live_board,
    "later": charts.later_board,
    "table": overview.click_to_answer,
    "sorting": overview.sorting_many_runs,
    "growing": scaling.one_growing_run,
    "tenfold": scaling.ten_times_the_runs,
    "shell": cluster.runs_in_a_shell,
    "zoom": overview.zoom,
    "snapshot": overview.snapshot_size,
    "pandas": exports.into_pandas,
    "export": exports.export_memory,
    "start": starting.first_data,
    "tensorflow": starting.with_tensorflow,
    "click": starting.click_to_chart,
    "extension": starting.extension_load,
    "files": files.file_system_calls,
    "load": serving.under_load,
    "cycles": serving.start_stop_cycles,
    "latency": serving.small_request,
    "jobs": jobs.in_a_job,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    chosen = parser.parse_args().groups or list(GROUPS)
    if unknown := set(chosen) - GROUPS.keys():
        parser.error(f"there is no group {min(unknown)}; use {', '.join(GROUPS)}")
    print(f"TensorBoard {VERSION}, Python {platform.python_version()}, {os.cpu_count()} cores\n")
    print("| Work | Ours | Peer | Result | Target | Met |\n|---|--:|--:|--:|--:|---|")
    for name in chosen:
        with tempfile.TemporaryDirectory(prefix="tb-bench-") as folder:
            try:
                for row in GROUPS[name](Path(folder)):
                    print(row, flush=True)
            except pytest.skip.Exception as reason:
                print(f"| {name}: skipped, {reason} | | | | | |", flush=True)


if __name__ == "__main__":
    main()
