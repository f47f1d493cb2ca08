"""Tells our own pages' requests from those that another site makes with the user's cookie.

TensorBoard knows nothing of Jupyter's XSRF token, so we go by what the browser says about the
request's origin. Over plain HTTP that is only `Origin` and `Referer`. Portals set `allow_origin`
to `*` and switch XSRF checks off just to get past their own proxy, so neither admits other sites.
"""

import re
from urllib.parse import urlsplit

from jupyter_server.base.handlers import JupyterHandler
from tornado.httputil import HTTPServerRequest
from tornado.web import HTTPError

from ..service import Service


def is_page_load(request: HTTPServerRequest) -> bool:
    if request.method != "GET":
        return False
    if "Sec-Fetch-Mode" in request.headers:
        return request.headers["Sec-Fetch-Mode"] == "navigate"
    return "text/html" in request.headers.get("Accept", "")


def claimed_origin(request: HTTPServerRequest) -> str | None:
    """The origin that the browser gives: None if it gives none, "null" if it is no address."""
    if not (claimed := request.headers.get("Origin") or request.headers.get("Referer")):
        return None
    try:
        url = urlsplit(claimed.lower())
    except ValueError:
        return "null"
    return f"{url.scheme}://{url.netloc}" if url.netloc else "null"


def check(handler: JupyterHandler, service: Service) -> None:
    """Refuses another site's request. From JupyterLab's own, it learns where users reach us."""
    request = handler.request
    origin = claimed_origin(handler.request)
    # Another site's page can add no header to a request that has the user's cookie.
    is_jupyters_own = "X-XSRFToken" in request.headers or handler.token_authenticated
    site = request.headers.get("Sec-Fetch-Site")
    is_from_script = "X-XSRFToken" in request.headers or "Authorization" in request.headers
    if is_jupyters_own and is_from_script and origin not in (None, "null") and site != "cross-site":
        service.browser_origin = origin
    if not is_jupyters_own and not is_trusted(handler, origin, service.browser_origin):
        raise HTTPError(403, "This request came from another site. Open the board itself.")


def is_trusted(handler: JupyterHandler, origin: str | None, known_origin: str | None) -> bool:
    """Whether a request without Jupyter's token comes from a page that the site allows."""
    request = handler.request
    site = request.headers.get("Sec-Fetch-Site")
    if is_page_load(request):
        return True  # a link from anywhere may lead here; the other site sees nothing of it
    if site == "same-origin":
        return True
    if origin:
        hosts = [request.host, *request.headers.get("X-Forwarded-Host", "").split(",")]
        if origin == known_origin or origin.partition("://")[2] in own_hosts(hosts):
            return site is None
        pattern = handler.allow_origin_pat
        return handler.allow_origin == origin or bool(pattern and re.fullmatch(pattern, origin))
    if site is not None:
        return site == "none"
    return request.method in ("GET", "HEAD") or has_xsrf_token(handler)


def own_hosts(hosts: list[str]) -> set[str]:
    return {host.strip().lower() for host in hosts} - {""}


def has_xsrf_token(handler: JupyterHandler) -> bool:
    try:
        JupyterHandler.check_xsrf_cookie(handler)
    except HTTPError:
        return False
    return True
