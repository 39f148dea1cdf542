"""Turn a token, or the printed link, into a sign-in cookie for the bench page."""

import secrets
import threading
import time

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from ramanlive.api.middleware.access import cookie_name
from ramanlive.station.tokens import SIGN_IN_LIFETIME_S, Tokens

CODE_LIFETIME_S = 3600

_EXPIRED = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="light dark">
<title>ramanlive: this link has expired</title>
<body style="font: 1rem/1.5 system-ui; max-width: 34rem; margin: 4rem auto">
<h1>This sign-in link has expired</h1>
<p>A link works once, within an hour of the service's start. This one is used, too old or wrong.</p>
<p><a href="/">Sign in with a token</a> instead. On the service's PC, <code>ramanlive token show</code> prints
one; add <code>--demo</code> for the demo. A restart of the service prints a new link.</p>
</html>"""


class SignInCode:
    """Signs the owner in once. The printed link holds it, and may end up in a log."""

    def __init__(self) -> None:
        self.text = secrets.token_urlsafe(24)
        self._made_at = time.time(), time.monotonic()
        self._used = threading.Lock()

    def redeem(self, text: str) -> bool:
        # The wall clock can be set back, and the other one stops while the PC sleeps.
        age_s = max(time.time() - self._made_at[0], time.monotonic() - self._made_at[1])
        matches = secrets.compare_digest(text.encode(errors="replace"), self.text.encode())
        return matches and age_s < CODE_LIFETIME_S and self._used.acquire(blocking=False)


def follow_link(request: Request, given: str) -> Response:
    """Redirect to the page, so that the secret leaves the address bar."""
    tokens: Tokens = request.app.state.context.station.tokens
    token = tokens.owner_token if request.app.state.sign_in_code.redeem(given) else given
    response = RedirectResponse("/", 303)
    if tokens.identify(token):
        set_cookie(request, response, tokens.sign_in(token))
    elif not tokens.identify(request.cookies.get(cookie_name(request.headers["host"]), "")):
        return HTMLResponse(_EXPIRED, 401)
    return response


def set_cookie(request: Request, response: Response, sign_in: str | None) -> None:
    """None removes it."""
    response.set_cookie(
        cookie_name(request.headers["host"]),
        sign_in or "",
        max_age=SIGN_IN_LIFETIME_S if sign_in else 0,
        httponly=True,
        samesite="strict",
        secure=request.url.scheme == "https",
    )
