"""Our routes under Jupyter's base URL."""

from typing import Any

from jupyter_server.base.handlers import APIHandler, JupyterHandler
from jupyter_server.utils import ensure_async
from tornado import web

from ..service import Service
from . import api, origin

RESOURCE = "tensorboard"


async def authorize(handler: JupyterHandler, permission: str) -> None:
    """Refuse the request unless Jupyter's authorizer gives its user this permission."""
    verdict = handler.authorizer.is_authorized(handler, handler.current_user, permission, RESOURCE)
    if not await ensure_async(verdict):
        raise web.HTTPError(
            403, f"You lack the {permission} permission on {RESOURCE}. Ask your admin."
        )


class ApiHandler(APIHandler):
    """Lets a request reach its route only with Jupyter's login and its method's permission."""

    def initialize(self, service: Service, routes: dict[str, api.Route]) -> None:
        self._service = service
        self._routes = routes
        # The panel polls, and must not keep an unattended server from being culled.
        is_polling = self.request.method == "GET" or self.request.path.endswith("/prewarm")
        self._track_activity = service.options.count_as_activity or not is_polling

    @web.authenticated
    async def get(self, board_id: str = "0") -> None:
        entry = self._routes.get(str(self.request.method))
        if entry is None:
            raise web.HTTPError(405, f"Use {' or '.join(self._routes)} here.")
        await authorize(self, "read" if entry.method == "GET" else "execute")
        origin.check(self, self._service)
        body, kind = await api.respond(entry, api.Call(self._service, self, int(board_id)))
        self.finish(body, set_content_type=kind)

    post = patch = delete = get


class LazyBoardHandler(JupyterHandler):
    """Imports the proxy at its first use. jupyter-server-proxy is slow to import, if disabled."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        from .proxy import BoardHandler

        return BoardHandler(*args, **kwargs)


def routes(service: Service) -> list[tuple[Any, ...]]:
    return [
        *(
            (pattern, ApiHandler, {"service": service, "routes": methods})
            for pattern, methods in api.by_pattern(api.ROUTES).items()
        ),
        (r"/tensorboard/scripts/[0-9a-f]+/index\.js", LazyBoardHandler, {"service": service}),
        (r"/tensorboard/[0-9]{1,20}(?:/.*)?", LazyBoardHandler, {"service": service}),
    ]
