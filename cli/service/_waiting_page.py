"""A page that opens at once, shows what the demo is doing, and leads on to the bench page."""

import html
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><meta http-equiv="refresh" content="1">
<meta name="color-scheme" content="light dark"><title>ramanlive is starting</title>
<body style="font: 1.1rem system-ui; margin: 30vh auto; max-width: 32rem">
<h1>ramanlive is starting</h1><progress style="width: 100%"></progress><p>{}</p>"""


class WaitingPage(ThreadingHTTPServer):
    """On a port of its own, so that the service's port answers nothing until it is ready."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.step = "Loading"
        self.link: str | None = None
        # The link signs its holder in, so only the browser that was given this path may have it.
        self.path = f"/{secrets.token_urlsafe()}"
        self.url = f"http://127.0.0.1:{self.server_port}{self.path}"
        threading.Thread(target=self._serve_until_led_on, daemon=True).start()

    def _serve_until_led_on(self) -> None:
        with self:
            self.serve_forever()


class _Handler(BaseHTTPRequestHandler):
    server: WaitingPage

    def do_GET(self) -> None:
        if not secrets.compare_digest(self.path.encode(), self.server.path.encode()):
            self.send_error(404)
        elif link := self.server.link:
            self.send_response(303)
            self.send_header("Location", link)
            self.end_headers()
            self.server.shutdown()
        else:
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(_PAGE.format(html.escape(self.server.step)).encode())

    def log_message(self, *arguments: object) -> None:
        """The terminal already shows each step."""
