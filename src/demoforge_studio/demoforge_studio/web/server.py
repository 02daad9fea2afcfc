"""One port for the page, its link and viser's scene, behind the rules of `Access`.

viser checks no origin and has no hook for doing so, and a proxy would leave its own port open to
any site. So it is made to listen with our socket and our rules. Its connection goes one way: of all
that its client could ask, such as a tunnel to the internet, nothing reaches it.
"""

import asyncio
import io
import logging
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import redirect_stdout
from typing import Any, NoReturn, Self

import viser
from websockets import CloseCode, Request, Response, ServerConnection
from websockets.asyncio import server as websockets_server

from demoforge_core.errors import DemoforgeError
from demoforge_studio.web.access import LOOPBACK, Access
from demoforge_studio.web.certificate import tls_context
from demoforge_studio.web.site import LINK, Site
from demoforge_studio.web.tabs import Tabs

MAX_MESSAGE_BYTES = 16_384

# Each tab has two.
_MAX_CONNECTIONS = 64
_LOG = logging.getLogger(__name__)
# Browsers open spare connections, and drop those whose certificate they do not know yet.
_LOG.addFilter(lambda record: record.msg != "opening handshake failed")


class Server:
    """Serves the pages, their link and viser's scene, from a thread of its own."""

    def __init__(self, host: str, port: int, tabs: Tabs, pages: Mapping[str, str]) -> None:
        access, self._tabs = Access.on(host), tabs
        self.site = Site(access, pages)
        tls = tls_context() if access.token else None
        listener = _listen(access.host, port)
        self.url = access.url(listener.getsockname()[1])
        serve, guarded = websockets_server.serve, False

        def serve_guarded(scene: Any, *_: object, **options: Any) -> Any:
            nonlocal guarded
            guarded = True
            options |= {"process_request": self._answer, "max_size": MAX_MESSAGE_BYTES}
            options |= {"sock": listener, "ssl": tls, "logger": _LOG, "server_header": None}
            return serve(lambda connection: self._route(connection, scene), **options)

        websockets_server.serve = serve_guarded  # type: ignore[assignment, misc]
        try:
            with redirect_stdout(io.StringIO()):
                self.viser = viser.ViserServer(LOOPBACK, 0, verbose=False)
        finally:
            websockets_server.serve = serve  # type: ignore[misc]
        if not guarded:
            self.close()
            raise DemoforgeError(
                f"viser {viser.__version__} cannot be guarded: pip install 'demoforge[studio]'"
            )
        self.viser.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with redirect_stdout(io.StringIO()):
            self.viser.stop()

    async def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        # On another thread, so that a slow disk does not pass for a silent tab.
        return await asyncio.to_thread(self.site.answer, request, connection.local_address[0])

    async def _route(
        self, connection: ServerConnection, scene: Callable[[Any], Awaitable[None]]
    ) -> None:
        assert connection.request
        if len(connection.server.connections) > _MAX_CONNECTIONS:
            await connection.close(CloseCode.TRY_AGAIN_LATER, "too many tabs")
        elif connection.request.path.partition("?")[0] == LINK:
            await self._tabs.serve(connection)
        else:
            await scene(_OneWay(connection))


class _OneWay:
    """A connection as viser sees it: it can send, and receives nothing."""

    def __init__(self, connection: ServerConnection) -> None:
        self._connection = connection
        self.subprotocol, self.send = connection.subprotocol, connection.send
        self.close = connection.close

    async def recv(self) -> NoReturn:
        """Discard all that arrives, and raise when the connection ends."""
        while True:
            await self._connection.recv()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, UnicodeError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise DemoforgeError(
            f"the studio cannot listen on {host}:{port} ({reason}). "
            "Give another port, or an address of this machine."
        ) from None
