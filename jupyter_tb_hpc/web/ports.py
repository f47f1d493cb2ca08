"""Leads links that name a port, or a board's id in a port's place, to the board."""

import re
from typing import Any

from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.serverapp import ServerApp
from tornado import routing, web
from tornado.httputil import HTTPServerRequest

from ..boards.spec import FIRST_ID
from ..magic.ports import is_own_service
from ..service import Service
from .handlers import authorize


class PortMatcher(routing.Matcher):
    """Leaves every other port to jupyter-server-proxy, whose routes it precedes."""

    def __init__(self, service: Service) -> None:
        self._service = service
        ways = "(proxy|proxy/absolute|tensorboard)"
        self._path = re.compile(rf"{re.escape(service.base_url)}{ways}/([0-9]{{1,20}})(?:/(.*))?")

    def match(self, request: HTTPServerRequest) -> dict[str, Any] | None:
        if not (match := self._path.fullmatch(request.path)):
            return None
        way, digits, rest = match.groups("")
        is_ours = way == "tensorboard"
        number = int(digits)
        board_id = self._service.ports.board_at(number)
        if number >= FIRST_ID:
            board_id = None if is_ours else number
        elif board_id and not is_ours and is_own_service(number):
            return None
        address = f"{self._service.base_url}tensorboard/{board_id}/{rest}"
        return {"path_args": [address.encode()], "path_kwargs": {}} if board_id else None


class PortHandler(JupyterHandler):
    """Redirects, so that a page stays with its board when the port comes to mean another."""

    def check_xsrf_cookie(self) -> None:
        """It changes nothing, and the board's own address checks where a request came from."""

    @web.authenticated
    async def get(self, address: str) -> None:
        await authorize(self, "read")
        self.set_header("Cache-Control", "no-store")
        self.redirect(f"{address}?{self.request.query}".removesuffix("?"), status=307)

    head = post = get


def route_ports(service: Service, server: ServerApp) -> None:
    server.web_app.default_router.rules.insert(0, routing.Rule(PortMatcher(service), PortHandler))
