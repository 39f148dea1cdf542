"""Serve the bench page. It holds no data, so it needs no token."""

from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response

from ramanlive.api.sign_in import follow_link

router = APIRouter(include_in_schema=False)

_STATIC = Path(__file__).with_name("static")
# A request picks from this list, so its text never becomes a path.
_ASSETS = {file.relative_to(_STATIC).as_posix(): file for file in _STATIC.rglob("*.*")}
# Set here, because Windows may map .js to plain text.
_CONTENT_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:"
    ),
}


@router.get("/")
def index(request: Request, token: str | None = None) -> Response:
    return asset("index.html") if token is None else follow_link(request, token)


@router.get("/static/plotly.js")
def plotly() -> Response:
    script = files("plotly").joinpath("package_data", "plotly.min.js").read_bytes()
    return Response(script, headers={"Cache-Control": "max-age=86400"}, media_type=_CONTENT_TYPES["js"])


@router.get("/static/{name:path}")
def asset(name: str) -> Response:
    if name not in _ASSETS:
        raise HTTPException(404, "no such file")
    file = _ASSETS[name]
    return Response(file.read_bytes(), headers=_HEADERS, media_type=_CONTENT_TYPES[file.suffix[1:]])
