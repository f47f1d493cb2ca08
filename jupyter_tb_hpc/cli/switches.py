"""Finds the config files that switch an extension on or off.

Jupyter's own `enable` and `disable` commands write into its environment. That changes nothing if
another file has the last word, and an ordinary user may not write there at all.
"""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from jupyter_core.paths import jupyter_config_path

SERVER_FILES = ["jupyter_config.*", "jupyter_server_config.*", "jupyter_server_config.d/*"]
LAB_FILES = ["labconfig/page_config.*", "labconfig/page_config.d/*"]


def config_files(patterns: list[str]) -> Iterator[Path]:
    for folder in jupyter_config_path():
        for pattern in patterns:
            paths = sorted(Path(folder).glob(pattern))
            yield from (path for path in paths if path.suffix in (".json", ".py"))


def how_to_switch(name: str, wanted: bool, patterns: list[str]) -> str | None:
    """A sentence that names the files in which `name` has the other value; None if none has."""
    setting = re.compile(rf"""^[^#\n]*["']{name}["']\]?\s*[:=]\s*{not wanted}""", re.I | re.M)
    paths = []
    for path in config_files(patterns):
        with contextlib.suppress(OSError):
            if setting.search(path.read_text(errors="replace")):
                paths.append(str(path))
    if not paths:
        return None
    return f'Set "{name}" to {str(wanted).lower()} in {" and ".join(paths)}, or ask your admin to.'
