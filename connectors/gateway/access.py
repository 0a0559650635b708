"""Who may connect."""

import base64
import time
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import web
from yarl import URL

from connectors.gateway import PORT
from connectors.health_server import is_loopback
from connectors.telephony.handshake import Credentials, Handshake, matches
from connectors.telephony.line import Line
from streamer import MoodlineError

_PROXIED = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    port: int = PORT
    public_url: URL | None = None
    credentials: Credentials = field(default_factory=Credentials)
    board_password: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not self.guarded and (self.public_url or not is_loopback(self.host)):
            raise MoodlineError(
                f"to be reached at {self.public_url or self.host}, set MOODLINE_TOKEN, "
                "MOODLINE_BOARD_PASSWORD or a phone system's credentials"
            )
        if self.credentials.audiohook_secret and not self.credentials.audiohook_api_key:
            raise MoodlineError("MOODLINE_AUDIOHOOK_SECRET needs MOODLINE_AUDIOHOOK_API_KEY")

    @property
    def guarded(self) -> bool:
        given = self.credentials
        secrets = (given.token, given.twilio_auth_token, given.audiohook_api_key)
        return any(secrets) or bool(self.board_password)

    def handshake(self, request: web.Request) -> Handshake:
        try:
            base = self.public_url or request.url.origin()
        except ValueError:
            raise web.HTTPBadRequest(text="The Host header is not a host.\n") from None
        url = URL(str(base).rstrip("/") + request.rel_url.raw_path_qs, encoded=True)
        return Handshake(url, request.headers, time.time())

    def admit(self, request: web.Request, protocol: type[Line] = Line) -> Handshake:
        """Raises unless the token, the protocol's own credentials or this machine vouch for it."""
        handshake = self.handshake(request)
        if (
            self.is_local(request)
            or matches(_token(request), self.credentials.token)
            or protocol.signed(handshake, self.credentials)
        ):
            return handshake
        raise web.HTTPUnauthorized(text="The token or signature is missing or wrong.\n")

    def is_local(self, request: web.Request) -> bool:
        """With no credentials set: not through a proxy, nor from another site's page."""
        if self.guarded or any(name in request.headers for name in _PROXIED):
            return False
        # A page can have its own name point at this machine, but cannot change its Host.
        return is_loopback(self.handshake(request).url.host or "") and self.same_site(request)

    def same_site(self, request: web.Request) -> bool:
        origin = request.headers.get("Origin")
        ours = {request.host, self.handshake(request).url.host_port_subcomponent}
        return origin is None or origin.partition("://")[2] in ours


def _token(request: web.Request) -> str | None:
    """A bearer token, Basic's password, or `token` in the URL for clients that set no headers."""
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).decode().partition(":")[2]
    return value if scheme.lower() == "bearer" else request.query.get("token")
