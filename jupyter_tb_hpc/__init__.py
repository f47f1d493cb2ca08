"""Private, per-user TensorBoards behind Jupyter's login."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .overview import read_runs
    from .scalars import read_scalars

__all__ = ["read_runs", "read_scalars"]
__version__: str


def __getattr__(name: str) -> Any:
    """Imports the reader, and looks up the version, only for those who use them."""
    if name == "read_scalars":
        return importlib.import_module(".scalars", __name__).read_scalars
    if name == "read_runs":
        return importlib.import_module(".overview", __name__).read_runs
    if name == "__version__":
        return _installed_version()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _installed_version() -> str:
    from importlib import metadata

    try:
        return metadata.version("jupyter-tb-hpc")
    except metadata.PackageNotFoundError:  # `keep` also runs from a checkout that is not installed
        return "unknown"


def _jupyter_server_extension_points() -> list[dict[str, Any]]:
    from .app import TensorBoardHPC

    return [{"module": "jupyter_tb_hpc.app", "app": TensorBoardHPC}]


def _jupyter_labextension_paths() -> list[dict[str, str]]:
    return [{"src": "labextension", "dest": "jupyter-tb-hpc"}]
