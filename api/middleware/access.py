"""The checks that every request passes first: Host, Origin and token."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import cookie_parser
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ramanlive.api.connections import Connections
from ramanlive.api.problems import problem
from ramanlive.station.settings import LOOPBACK_HOSTS
from ramanlive.station.station import Station

_PRIVATE = ("/v1/", "/metrics")
_PUBLIC = "/v1/health"
_NO_STORE = [(b"cache-control", b"no-store")]
_SAFE_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"SAMEORIGIN"),
    (b"referrer-policy", b"same-origin"),
]


def cookie_name(host: str) -> str:
    """Browsers share cookies between ports, and two services on one PC must not sign each other out."""
    return f"ramanlive_{urlsplit(f'//{host}').port or ''}"


class Access:
    def __init__(self, app: ASGIApp, station: Station, connections: Connections) -> None:
        self._app = app
        self._connections = connections
        self._tokens = station.tokens
        self._hosts = {*LOOPBACK_HOSTS, *(name.lower() for name in station.settings.allowed_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        private = scope["path"].startswith(_PRIVATE) and scope["path"] != _PUBLIC

        def refusal() -> Response | None:
            try:
                self._check_site(scope, headers)
                if private:
                    self._identify(scope, headers)
            except HTTPException as error:
                return problem(error.status_code, error.detail, error.headers)
            return None

        refused = refusal()

        async def send_checked(message: Message) -> None:
            nonlocal refused
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SAFE_HEADERS, *(_NO_STORE if private else ())]
                # A long poll may outlast its token.
                if scope["method"] == "GET" and (refused := refusal()):
                    await refused(scope, receive, send)
            if not refused:
                await send(message)

        with self._connections.serving(scope["client"], has_token=private and not refused):
            if refused:
                await refused(scope, receive, send)
            else:
                await self._app(scope, receive, send_checked)

    def _check_site(self, scope: Scope, headers: Headers) -> None:
        """A web page elsewhere must not reach the laser, by a form or by pointing its own name here."""
        host = headers.get("host", "")
        try:
            address = urlsplit(f"//{host}")
            known = address.hostname in self._hosts and address.port != 0 and address.username is None
        except ValueError:
            known = False
        if not known:
            raise HTTPException(
                403, "this Host is not allowed: use 127.0.0.1, or list the name in allowed_hosts"
            )
        if headers.get("origin", f"{scope['scheme']}://{host}") != f"{scope['scheme']}://{host}":
            raise HTTPException(403, "this Origin is not allowed: only the service's own page may call it")

    def _identify(self, scope: Scope, headers: Headers) -> None:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            token = cookie_parser(headers.get("cookie", "")).get(cookie_name(headers["host"]), "")
        token = token.strip()
        if (operator := self._tokens.identify(token)) is None:
            cause = (
                "the token is wrong or revoked" if token else "send a token, as Authorization: Bearer TOKEN"
            )
            raise HTTPException(401, f"{cause} (see `ramanlive token`)", {"WWW-Authenticate": "Bearer"})
        if operator.read_only and scope["method"] not in ("GET", "HEAD") and scope["path"] != "/v1/session":
            raise HTTPException(403, "this token is read-only")
        scope.setdefault("state", {}).update(operator=operator, token=token)
