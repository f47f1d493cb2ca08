"""Private, per-user TensorBoards behind Jupyter's login."""

from typing import Any

__version__ = "0.1.0"


def _jupyter_server_extension_points() -> list[dict[str, Any]]:
    from .app import TensorBoardHPC

    return [{"module": "jupyter_tb_hpc.app", "app": TensorBoardHPC}]


def _jupyter_labextension_paths() -> list[dict[str, str]]:
    return [{"src": "labextension", "dest": "jupyter-tb-hpc"}]
