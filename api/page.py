"""Serve the bench page. It holds no data, so it needs no token."""

from importlib.resources import files

from fastapi import APIRouter, HTTPException, Request, Response

from ramanlive.api.sign_in import follow_link

router = APIRouter(include_in_schema=False)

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


@router.get("/static/{name}")
def asset(name: str) -> Response:
    for file in files("ramanlive.api").joinpath("static").iterdir():
        if file.name == name:
            return Response(
                file.read_bytes(), headers=_HEADERS, media_type=_CONTENT_TYPES[name.rpartition(".")[2]]
            )
    raise HTTPException(404, "no such file")
