"""Servers that one test after another borrows, each time as empty as a new one."""

import contextlib
import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

from .jupyter import Jupyter
from .system import wait_until

# They take a quarter of each load of JupyterLab. Some tests of test_browser_board.py have them all.
UNUSED_EXTENSIONS = """
    audio cell-toolbar celltags completer console csvviewer debugger documentsearch
    extensionmanager help htmlviewer imageviewer inspector json logconsole lsp markdownviewer
    mathjax mermaid metadataform pdf pluginmanager settingeditor statusbar
    theme-dark-high-contrast toc tooltip vega5 video
"""


class ServerPool:
    """One server for each set of options, started when it is first asked for."""

    def __init__(self, tmp_path_factory, stack):
        self._folders = tmp_path_factory
        self._stack = stack
        self._servers = {}

    @contextlib.contextmanager
    def borrowed(self, options=None):
        key = json.dumps(options or {}, sort_keys=True)
        server = self._servers.get(key)
        if server and server.process.poll() is None:
            remove_what_a_test_left(server)
        else:
            folder = self._folders.mktemp("pooled")
            server = Jupyter(folder, options, env={"SCRATCH": folder / "scratch"})
            self._servers[key] = self._stack.enter_context(server)
        disable_unused_extensions(server)
        logged = len(server.log())
        try:
            yield server
        finally:
            print(server.log()[logged:][-6000:])
            end_boards_and_kernels(server)


def disable_unused_extensions(server):
    disabled = {f"@jupyterlab/{name}-extension": True for name in UNUSED_EXTENSIONS.split()}
    disabled["@jupyterlab/notebook-extension:export"] = True  # It has Jupyter import nbconvert.
    disabled["@jupyterlab/apputils-extension:announcements"] = True  # Its question never closes.
    folder = server.home / ".jupyter/labconfig"
    folder.mkdir(parents=True, exist_ok=True)
    config = {"disabledExtensions": disabled, "exposeAppInBrowser": True}  # for `ReusedLab`
    (folder / "page_config.json").write_text(json.dumps(config))


def lighten_jupyterlab(user):
    """The same for the servers of a Unix user."""
    home = Path(user.pw_dir)
    disable_unused_extensions(SimpleNamespace(home=home))
    os.chown(home / ".jupyter", user.pw_uid, user.pw_gid)


def end_boards_and_kernels(server):
    for kind, key in (("sessions", "id"), ("kernels", "id"), ("terminals", "name")):
        for running in server.client.get(f"{server.url}api/{kind}").json():
            server.client.delete(f"{server.url}api/{kind}/{running[key]}")
    server.forget_all()


def remove_what_a_test_left(server):
    end_boards_and_kernels(server)  # again, since a page that was closing may have opened one
    # Jupyter's own files of a running server are in .local.
    leftovers = [path for path in server.home.iterdir() if path.name != ".local"]
    leftovers += [*server.root.iterdir(), *server.root.parent.glob("scratch")]
    leftovers += server.home.glob(".local/share/jupyter/kernels")
    for path in leftovers:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()

    def has_forgotten_its_findings():
        answer = server.api("GET", "logdirs").json()
        return answer["complete"] and not answer["logdirs"]

    wait_until(has_forgotten_its_findings)
