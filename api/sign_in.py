"""Turn a token, or the printed link, into a cookie for the bench page."""

import secrets
import time

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from ramanlive.api.access import cookie_name
from ramanlive.station.tokens import Tokens

CODE_LIFETIME_S = 3600
COOKIE_LIFETIME_S = 30 * 86400


class SignInCode:
    """Stands in for the owner's token in the printed link, which may end up in a system log."""

    def __init__(self) -> None:
        self.text = secrets.token_urlsafe(24)
        self._expires_at = time.time() + CODE_LIFETIME_S

    def matches(self, text: str) -> bool:
        return time.time() < self._expires_at and secrets.compare_digest(
            text.encode(errors="replace"), self.text.encode()
        )


def follow_link(request: Request, given: str) -> Response:
    """Redirect to the page, so that the secret leaves the address bar."""
    tokens: Tokens = request.app.state.context.station.tokens
    token = tokens.owner_token if request.app.state.sign_in_code.matches(given) else given
    response = RedirectResponse("/", 303)
    if tokens.identify(token):
        set_cookie(request, response, token)
    return response


def set_cookie(request: Request, response: Response, token: str | None) -> None:
    """None signs out."""
    response.set_cookie(
        cookie_name(request.headers["host"]),
        token or "",
        max_age=COOKIE_LIFETIME_S if token else 0,
        httponly=True,
        samesite="strict",
        secure=request.url.scheme == "https",
    )
