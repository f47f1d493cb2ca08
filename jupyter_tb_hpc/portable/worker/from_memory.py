"""Starts a worker from source text, on a node that may not see this package's files."""

import importlib
import importlib.abc
import importlib.util
import sys
import types


class SourceImporter(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Imports the modules that it was given as text, and no others."""

    def __init__(self, sources: "dict[str, str]") -> None:
        self._sources = sources

    def find_spec(
        self, name: str, path: object = None, target: object = None
    ) -> "importlib.machinery.ModuleSpec | None":
        if name not in self._sources:
            return None
        has_modules = any(other.startswith(name + ".") for other in self._sources)
        return importlib.util.spec_from_loader(name, self, is_package=has_modules)

    def exec_module(self, module: types.ModuleType) -> None:
        exec(compile(self._sources[module.__name__], module.__name__, "exec"), module.__dict__)


def start(sources: "dict[str, str]") -> None:
    sys.path[:] = [entry for entry in sys.path if entry]
    # It comes last, so that the environment's own PyYAML is used if there is one.
    sys.meta_path.append(SourceImporter(sources))
    importlib.import_module("tb_hpc_portable.worker.version_check")
    importlib.import_module("tb_hpc_portable.worker.main").main()
