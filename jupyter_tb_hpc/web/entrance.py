"""Keeps the private socket and the stand-ins in place, and tells kernels and terminals of them."""

import os
import time
from typing import Any

from jupyter_server.serverapp import ServerApp
from tornado import httpserver, netutil
from tornado.ioloop import PeriodicCallback

from ..magic import install, programs, shells
from ..magic.connection import SOCKET_NAME, SOCKET_VARIABLE, is_private
from ..service import Service
from . import private

CHECK_INTERVAL = 2.0


class Entrance:
    """Cleaners of /tmp delete files under a Jupyter that runs for weeks. This puts them back."""

    def __init__(self, service: Service, server: ServerApp) -> None:
        self._service = service
        self._server = server
        self._http: httpserver.HTTPServer | None = None
        self._checker = PeriodicCallback(self._check, CHECK_INTERVAL * 1000)
        self._started = time.time()
        self._lasting = None
        programs.add_to_path()
        if service.options.route_magic:
            self._lasting = install.lasting_client()
        self._prepare()

    def open(self) -> None:
        """Begin to serve. Call it once the event loop runs and the terminals have loaded."""
        self._serve()
        self._checker.start()
        if terminals := self._routed_terminals():
            self._type_into_new(terminals)

    def close(self) -> None:
        self._checker.stop()

    def _prepare(self) -> None:
        runtime = self._service.runtime.path
        base_url = self._server.base_url
        socket_path = os.path.join(runtime, SOCKET_NAME)
        os.environ[SOCKET_VARIABLE] = socket_path
        self._listener = netutil.bind_unix_socket(socket_path, mode=0o600)
        install.write_client(runtime)
        names = [*install.client_files(), *shells.startup_files(runtime)]
        self._needed = [socket_path, *(os.path.join(runtime, name) for name in names)]
        if self._service.options.route_magic:
            os.environ.update(
                install.magic_variables(runtime, self._lasting, socket_path, base_url)
            )

    def _serve(self) -> None:
        if self._http:
            self._http.stop()
        self._http = httpserver.HTTPServer(private.app(self._service, self._server, self._started))
        self._http.add_socket(self._listener)
        if terminals := self._routed_terminals():
            ours = shells.terminal_variables(self._service.runtime.path, terminals.shell_command)
            terminals.extra_env = {**(terminals.extra_env or {}), **ours}

    def _routed_terminals(self) -> Any:
        """Jupyter's terminal manager, or None if there is none or we are to leave it alone."""
        if not self._service.options.route_terminal:
            return None
        return self._server.web_app.settings.get("terminal_manager")

    def _type_into_new(self, terminals: Any) -> None:
        """Give each new terminal the first input that its shell needs, if any."""
        start_terminal = terminals.new_terminal

        def new_terminal(**options: Any) -> Any:
            terminal = start_terminal(**options)
            if keys := shells.first_input(self._service.runtime.path, terminals.shell_command):
                terminal.ptyproc.write(keys)
            return terminal

        terminals.new_terminal = new_terminal

    def _check(self) -> None:
        if is_private(os.path.dirname(self._needed[0])) and all(map(os.path.exists, self._needed)):
            return
        try:
            self._service.runtime.restore()
            self._prepare()
        except OSError as error:
            self._server.log.debug("Cannot restore the socket directory yet: %s", error)
        else:
            self._serve()
