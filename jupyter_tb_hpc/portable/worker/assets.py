"""TensorBoard's static files, served lazily and made to work under a URL prefix."""

from __future__ import annotations

import gzip
import io
import mimetypes
import struct
import zipfile
from collections.abc import Iterable
from typing import Any, Callable

from tensorboard import assets
from tensorboard.backend import http_util
from werkzeug.wrappers import Request, Response

from .server import App
from .views import split_path

GZIP_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
FIRST_SCRIPTS = (
    b'<script src="_hpc/start-view.js"></script>'
    b'<script type="module" src="_hpc/answers.js"></script>'
)
PAGE_SCRIPT = b'<script src="_hpc/page.js"></script>'
DAY = 86400


class Assets:
    """TensorBoard would unpack and gzip 15 MB at each start. We hand it the index page alone."""

    def __init__(self) -> None:
        self._open = assets.get_default_assets_zip_provider()
        with self._open() as file, zipfile.ZipFile(file) as archive:
            self._members = {f"/{info.filename}": info for info in archive.infolist()}
            index = archive.read(self._members.pop("/index.html"))
        self._index = index.replace(b"<script", FIRST_SCRIPTS + b"<script", 1) + PAGE_SCRIPT
        script = self._members.get("/index.js")
        self.script_id = f"{script.CRC:08x}{script.file_size:x}" if script else ""

    def index_only(self) -> io.BytesIO:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("index.html", self._index)
        return file

    def around(self, app: App) -> App:
        def serve(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
            path = split_path(environ["PATH_INFO"])[1]
            if path == "/" or path.endswith(".html"):
                script_id = self.script_id if path == "/" else ""
                return with_our_addresses(app, environ, script_id)(environ, start_response)
            if path in self._members:
                return self._respond(Request({**environ, "PATH_INFO": path}))(
                    environ, start_response
                )
            return app(environ, start_response)

        return serve

    def _respond(self, request: Request) -> Response:
        kind = mimetypes.guess_type(request.path)[0] or "application/octet-stream"
        unchanging = "_file_hash" in request.args or request.path.endswith(".woff2")
        response: Response = http_util.Respond(
            request,
            self._gzipped(self._members[request.path]),
            kind,
            content_encoding="gzip",
            expires=DAY if unchanging else 0,
        )
        return response

    def _gzipped(self, member: zipfile.ZipInfo) -> bytes:
        with self._open() as file:
            if member.compress_type != zipfile.ZIP_DEFLATED:
                return gzip.compress(zipfile.ZipFile(file).read(member), 3)
            # Zip and gzip hold the same deflate stream, so only the wrapping changes.
            file.seek(member.header_offset + 26)
            file.seek(sum(struct.unpack("<HH", file.read(4))), io.SEEK_CUR)
            stream: bytes = file.read(member.compress_size)
        return GZIP_HEADER + stream + struct.pack("<II", member.CRC, member.file_size)


def with_our_addresses(app: App, environ: dict[str, Any], script_id: str) -> Response:
    """Pages ask for their fonts at the site's root, which is outside Jupyter's base URL.

    And a browser compiles a script once for each address, so all boards name one.
    """
    response = Response.from_app(app, {**environ, "HTTP_ACCEPT_ENCODING": "identity"})
    if response.mimetype != "text/html" or response.content_encoding not in (None, "identity"):
        return response
    up = b"../" * (environ["PATH_INFO"].count("/") - 1)
    page = response.get_data().replace(b"url(/font-roboto/", b"url(" + up + b"font-roboto/")
    if script_id:
        shared = b'src="%s../scripts/%s/index.js?' % (up, script_id.encode())
        page = page.replace(b'src="index.js?', shared)
    if "gzip" in environ.get("HTTP_ACCEPT_ENCODING", ""):
        page, response.content_encoding = gzip.compress(page, 1), "gzip"
    response.set_data(page)
    return response
