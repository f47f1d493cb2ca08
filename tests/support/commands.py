"""`jupyter tb-hpc` in the tests' own process, for tables of cases. It has done the imports."""

import contextlib
import io
import os
import subprocess
from unittest import mock

from jupyter_tb_hpc.cli.main import main


def in_this_process(*words):
    """What `subprocess.run` would give, with no terminal."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        mock.patch("signal.signal"),  # A command's handlers would outlive it.
        mock.patch.dict(os.environ, COLUMNS="80"),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        status = main(list(map(str, words)))
    texts = [stream.buffer.getvalue().decode() for stream in (out, err)]
    return subprocess.CompletedProcess(words, status, *texts)
