"""Answers HTTP requests. Every path is looked up in a table, and none is joined to a folder."""

import re
from collections.abc import Callable, Mapping
from http import HTTPStatus
from pathlib import Path
from urllib.parse import parse_qs

import viser
from websockets import Headers, Request, Response

from demoforge_core.errors import DemoforgeError
from demoforge_studio.web.access import Access

LINK = "/link"

_PAGE = Path(__file__).parents[1] / "page"
_TYPES = {".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8"}
_PIECE_BYTES = 2**21
_GUARDS = {
    # viser's client unpacks itself, and runs from inline scripts, blobs and eval.
    "Content-Security-Policy": "default-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    "script-src 'self' blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Connection": "close",
}


class Site:
    """Serves the pages, their files and videos. `pages` names the page at each path."""

    def __init__(self, access: Access, pages: Mapping[str, str]) -> None:
        self.videos: Mapping[str, Callable[[], Path]] = {}
        """What finds the file behind each path."""
        self._access = access
        self._pages = {path: _page(name) for path, name in pages.items()}
        self._files = {f"/{file.name}": file for file in _PAGE.iterdir() if file.suffix in _TYPES}

    def answer(self, request: Request, own_address: str) -> Response | None:
        """Answer a request, or return None to let a WebSocket in."""
        access, (path, _, query) = self._access, request.path.partition("?")
        if refusal := access.refusal(request.headers, own_address):
            return _text(HTTPStatus.FORBIDDEN, refusal)
        offered = parse_qs(query).get("token", []) if access.token else []
        if not (access.admits(request.headers) or any(map(access.is_token, offered))):
            return _text(HTTPStatus.FORBIDDEN, "Open the address that was printed, with its token.")
        if "Upgrade" in request.headers and (path == LINK or path in self._pages):
            return None
        if path in self._pages and query:
            # viser's client obeys a query, even one that names another server.
            cookie = {"Set-Cookie": access.cookie()} if access.token else {}
            return _response(HTTPStatus.SEE_OTHER, "text/plain", b"", {"Location": path} | cookie)
        if path in self._pages:
            return _response(HTTPStatus.OK, "text/html; charset=utf-8", self._pages[path])
        if file := self._files.get(path):
            return _response(HTTPStatus.OK, _TYPES[file.suffix], file.read_bytes())
        try:
            if find := self.videos.get(path):
                return _video(find(), ",".join(request.headers.get_all("Range")))
        except (DemoforgeError, OSError):
            pass
        return _text(HTTPStatus.NOT_FOUND, "There is nothing here.")


def _page(name: str) -> bytes:
    """Build viser's own page, with ours around the element that it draws in."""
    client = (Path(viser.__file__).parent / "client/build/index.html").read_text("utf-8")
    head = client.rpartition("</head>")[0].replace("<title>Viser", "<title>demoforge studio", 1)
    body = (_PAGE / f"{name}.html").read_text("utf-8")
    body = body.replace("<!-- header.html -->", (_PAGE / "header.html").read_text("utf-8"))
    return f'{head}<link rel="stylesheet" href="/style.css"></head>{body}</html>'.encode()


def _video(path: Path, wanted: str) -> Response:
    """Serve one piece of a video. A browser asks for the rest, and for others as it seeks."""
    size = path.stat().st_size if path.is_file() else 0
    span = re.fullmatch(r"bytes=(\d{1,18})-(\d{0,18})", wanted or "bytes=0-")
    start, last = (int(span[1]), int(span[2] or size)) if span else (size, size)
    if start > min(last, size - 1):
        whole = {"Content-Range": f"bytes */{size}"}
        return _response(HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, "text/plain", b"", whole)
    with path.open("rb") as file:
        file.seek(start)
        piece = file.read(min(last + 1 - start, _PIECE_BYTES))
    part = {"Content-Range": f"bytes {start}-{start + len(piece) - 1}/{size}"}
    return _response(
        HTTPStatus.PARTIAL_CONTENT, "video/mp4", piece, part | {"Accept-Ranges": "bytes"}
    )


def _text(status: HTTPStatus, text: str) -> Response:
    return _response(status, "text/plain; charset=utf-8", f"{text}\n".encode())


def _response(
    status: HTTPStatus, kind: str, body: bytes, more: Mapping[str, str] | None = None
) -> Response:
    headers = {"Content-Type": kind, "Content-Length": str(len(body)), **_GUARDS, **(more or {})}
    return Response(status, status.phrase, Headers(headers), body)
