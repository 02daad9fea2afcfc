"""Who gets in. The page moves a robot, and any site that the operator visits may try it."""

import re
import secrets
import socket
import zlib
from dataclasses import dataclass
from typing import Self

from websockets import Headers

LOOPBACK = "127.0.0.1"

_OWN_NAMES = (LOOPBACK, "localhost", "[::1]")
# For typing in a headset: one case, and none that look alike. Sixteen of them make 79 bits.
_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"
_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[a-z0-9._-]+)(:\d{1,5})?")


@dataclass(frozen=True)
class Access:
    """The address that is served, and the token that a request to it needs."""

    host: str
    token: str
    """Empty if only this machine is served."""

    @classmethod
    def on(cls, host: str) -> Self:
        if host in (LOOPBACK, "localhost"):
            return cls(LOOPBACK, "")
        return cls(host, "".join(secrets.choice(_LETTERS) for _ in range(16)))

    @property
    def scheme(self) -> str:
        """HTTPS if there is a token, which must not travel in the clear. WebXR needs it too."""
        return "https" if self.token else "http"

    def url(self, port: int) -> str:
        name = socket.gethostname() if self.host in ("0.0.0.0", "::") else _bracketed(self.host)
        query = f"?token={self.token}" if self.token else ""
        return f"{self.scheme}://{name}:{port}/{query}"

    def refusal(self, headers: Headers, own_address: str) -> str:
        """Say why a request is not from our own page, or give an empty string.

        The port is not compared, as a tunnel may have another. A name that is not ours is how DNS
        rebinding shows.
        """
        hosts = [host.lower() for host in headers.get_all("Host")]
        match = _HOST.fullmatch(hosts[0]) if len(hosts) == 1 else None
        if not match or match[1] not in self._names(own_address):
            return "The Host header does not name this server."
        if any(
            origin.lower() != f"{self.scheme}://{hosts[0]}" for origin in headers.get_all("Origin")
        ):
            return "The request comes from another origin."
        # A link on another site would open a tab that takes control.
        if set(headers.get_all("Sec-Fetch-Site")) - {"same-origin", "none"}:
            return "The request comes from another site. Type the address, or paste it."
        return ""

    def is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), self.token.encode())

    def cookie(self) -> str:
        return f"{self._cookie_name}={self.token}; Path=/; HttpOnly; Secure; SameSite=Strict"

    def admits(self, headers: Headers) -> bool:
        pairs = (
            pair.strip().partition("=") for pair in ";".join(headers.get_all("Cookie")).split(";")
        )
        held = (value for name, _, value in pairs if name == self._cookie_name)
        return not self.token or any(map(self.is_token, held))

    @property
    def _cookie_name(self) -> str:
        """A name that depends on the token, since two studios on one machine share cookies."""
        return f"demoforge_{zlib.crc32(self.token.encode()) % 4096}"

    def _names(self, own_address: str) -> tuple[str, ...]:
        if not self.token:
            return _OWN_NAMES
        machine = socket.gethostname().lower()
        given = _bracketed(self.host.lower()), _bracketed(own_address)
        return (*_OWN_NAMES, *given, machine, f"{machine}.local")


def _bracketed(address: str) -> str:
    return f"[{address}]" if ":" in address else address
