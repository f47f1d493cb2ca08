"""Where this installation's commands are. Their folder is often not on a user's PATH."""

import functools
import os
import shutil
import sysconfig

OUR_PROGRAM = "jupyter-tb-hpc"


@functools.cache
def full_path(name: str) -> str:
    """The path of a program that was installed with Jupyter's Python, or else just its name."""
    own_folder = sysconfig.get_path("scripts")
    user_folder = sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    folders = [own_folder, user_folder, *os.get_exec_path()]
    path = shutil.which(name, path=os.pathsep.join(folders))
    return os.path.abspath(path) if path else name


def folder() -> str:
    """The folder that holds our command, and usually `jupyter` and `tensorboard` too."""
    return os.path.dirname(full_path(OUR_PROGRAM)) or sysconfig.get_path("scripts")


def add_to_path() -> None:
    """Let kernels and terminals find our command. At the end of PATH, it displaces nothing."""
    if folder() not in os.get_exec_path():
        os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), folder()])
