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
# A member's header in a zip file ends with the lengths of its name and of its extra field.
ZIP_LENGTHS_OFFSET = 26
# The first must run before TensorBoard's own script, and the second after it.
START_VIEW_SCRIPT = b'<script src="_hpc/start-view.js"></script>'
PAGE_SCRIPT = b'<script src="_hpc/page.js"></script>'
DAY = 86400


class Assets:
    """Serves TensorBoard's static files straight from their zip, and adds our scripts to its page.

    TensorBoard would unpack and gzip 15 MB at each start, so it gets the index page alone.
    """

    def __init__(self) -> None:
        self._open_zip = assets.get_default_assets_zip_provider()
        with self._open_zip() as file, zipfile.ZipFile(file) as archive:
            self._members = {f"/{info.filename}": info for info in archive.infolist()}
            index = archive.read(self._members.pop("/index.html"))
        self._index = index.replace(b"<script", START_VIEW_SCRIPT + b"<script", 1) + PAGE_SCRIPT
        script = self._members.get("/index.js")
        self.script_id = f"{script.CRC:08x}{script.file_size:x}" if script else ""

    def index_only(self) -> io.BytesIO:
        """Return a zip file for TensorBoard that holds nothing but the index page."""
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("index.html", self._index)
        return file

    def around(self, app: App) -> App:
        """Return an app that serves the static files, and leaves all else to `app`."""

        def serve(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
            path = split_path(environ["PATH_INFO"])[1]
            if path == "/" or path.endswith(".html"):
                script_id = self.script_id if path == "/" else ""
                response = with_our_addresses(app, environ, script_id)
            elif path in self._members:
                response = self._respond(Request({**environ, "PATH_INFO": path}))
            else:
                return app(environ, start_response)
            return response(environ, start_response)

        return serve

    def _respond(self, request: Request) -> Response:
        content_type = mimetypes.guess_type(request.path)[0] or "application/octet-stream"
        never_changes = "_file_hash" in request.args or request.path.endswith(".woff2")
        response: Response = http_util.Respond(
            request,
            self._gzipped(self._members[request.path]),
            content_type,
            content_encoding="gzip",
            expires=DAY if never_changes else 0,
        )
        return response

    def _gzipped(self, member: zipfile.ZipInfo) -> bytes:
        with self._open_zip() as file:
            if member.compress_type != zipfile.ZIP_DEFLATED:
                return gzip.compress(zipfile.ZipFile(file).read(member), 3)
            # Zip and gzip hold the same deflate stream, so only the wrapping changes.
            file.seek(member.header_offset + ZIP_LENGTHS_OFFSET)
            name_length, extra_length = struct.unpack("<HH", file.read(4))
            file.seek(name_length + extra_length, io.SEEK_CUR)
            stream: bytes = file.read(member.compress_size)
        return GZIP_HEADER + stream + struct.pack("<II", member.CRC, member.file_size)


def with_our_addresses(app: App, environ: dict[str, Any], script_id: str) -> Response:
    """Return the app's page, with the addresses of its fonts and its script changed.

    Pages ask for their fonts at the site's root, which is outside Jupyter's base URL. The script
    becomes `tensorboard/scripts/<id>/index.js`, which any board with the same script serves, so
    that a browser fetches and compiles it only once.
    """
    response = Response.from_app(app, {**environ, "HTTP_ACCEPT_ENCODING": "identity"})
    if response.mimetype != "text/html" or response.content_encoding not in (None, "identity"):
        return response
    to_board = b"../" * (environ["PATH_INFO"].count("/") - 1)
    page = response.get_data().replace(b"url(/font-roboto/", b"url(" + to_board + b"font-roboto/")
    if script_id:
        shared = b'src="%s../scripts/%s/index.js?' % (to_board, script_id.encode())
        page = page.replace(b'src="index.js?', shared)
    if "gzip" in environ.get("HTTP_ACCEPT_ENCODING", ""):
        page = gzip.compress(page, 1)
        response.content_encoding = "gzip"
    response.set_data(page)
    return response
