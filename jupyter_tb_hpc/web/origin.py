"""Tells a board's own requests from those that another site makes with the user's cookie.

TensorBoard knows nothing of Jupyter's XSRF token, so we go by what the browser says about the
request's origin. Over plain HTTP that is only `Origin` and `Referer`.
"""

import re
from urllib.parse import urlsplit

from jupyter_server.base.handlers import JupyterHandler
from tornado.httputil import HTTPServerRequest
from tornado.web import HTTPError


def is_page_load(request: HTTPServerRequest) -> bool:
    if request.method != "GET":
        return False
    if "Sec-Fetch-Mode" in request.headers:
        return request.headers["Sec-Fetch-Mode"] == "navigate"
    return "text/html" in request.headers.get("Accept", "")


def is_trusted(handler: JupyterHandler) -> bool:
    request, headers = handler.request, handler.request.headers
    if handler.token_authenticated or handler.settings.get("disable_check_xsrf"):
        return True
    if is_page_load(request):
        return True  # a link from anywhere may lead here; the other site sees nothing of it
    site = headers.get("Sec-Fetch-Site")
    if claimed := headers.get("Origin") or headers.get("Referer"):
        try:
            url = urlsplit(claimed.lower())
        except ValueError:
            return False
        if url.netloc == request.host.lower():
            return site in (None, "same-origin")
        origin, pattern = f"{url.scheme}://{url.netloc}", handler.allow_origin_pat
        return handler.allow_origin in ("*", origin) or bool(
            pattern and re.fullmatch(pattern, origin)
        )
    if site is not None:
        return site in ("same-origin", "none")
    return request.method in ("GET", "HEAD") or has_xsrf_token(handler)


def has_xsrf_token(handler: JupyterHandler) -> bool:
    try:
        JupyterHandler.check_xsrf_cookie(handler)
    except HTTPError:
        return False
    return True
