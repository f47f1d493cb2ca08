"""Starts a worker by path, without putting Jupyter's site-packages on `sys.path`."""

import importlib
import importlib.machinery
import os
import sys
import types


class YamlLender:
    """Gives an environment that has no PyYAML the one of Jupyter's, and nothing else of that."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def find_spec(self, name: str, *_: object) -> "importlib.machinery.ModuleSpec | None":
        if name != "yaml":
            return None
        return importlib.machinery.PathFinder.find_spec(name, [self._folder])


if __name__ == "__main__":
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(here)]
    sys.meta_path.append(YamlLender(sys.argv.pop(1)))
    package = types.ModuleType("tb_hpc_portable")
    sys.modules["tb_hpc_portable"] = package
    package.__path__ = [os.path.dirname(here)]
    importlib.import_module("tb_hpc_portable.worker.version_check")
    importlib.import_module("tb_hpc_portable.worker.main").main()
