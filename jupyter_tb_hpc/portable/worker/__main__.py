"""Starts a worker by path, without putting Jupyter's site-packages on `sys.path`."""

import importlib
import os
import sys
import types

if __name__ == "__main__":
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(here)]
    package = types.ModuleType("tb_hpc_portable")
    sys.modules["tb_hpc_portable"] = package
    package.__path__ = [os.path.dirname(here)]
    importlib.import_module("tb_hpc_portable.worker.version_check")
    importlib.import_module("tb_hpc_portable.worker.main").main()
