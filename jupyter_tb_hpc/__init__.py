"""Private, per-user TensorBoards behind Jupyter's login."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .scalars import read_scalars

__all__ = ["read_scalars"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """Imports the reader only for those who use it. Jupyter's own process never does."""
    if name != "read_scalars":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(".scalars", __name__).read_scalars


def _jupyter_server_extension_points() -> list[dict[str, Any]]:
    from .app import TensorBoardHPC

    return [{"module": "jupyter_tb_hpc.app", "app": TensorBoardHPC}]


def _jupyter_labextension_paths() -> list[dict[str, str]]:
    return [{"src": "labextension", "dest": "jupyter-tb-hpc"}]
