"""The web application around one station."""

import importlib
import mimetypes
import pkgutil

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from ramanlive import __version__
from ramanlive.api import page, routes
from ramanlive.api.connections import Connections
from ramanlive.api.context import Context
from ramanlive.api.middleware.access import Access
from ramanlive.api.middleware.body_limits import BodyLimits
from ramanlive.api.middleware.departures import Departures
from ramanlive.api.problems import HANDLERS, Problem
from ramanlive.api.routes.metrics import Exporter
from ramanlive.api.sign_in import SignInCode
from ramanlive.station.station import Station


def describe_api() -> FastAPI:
    """The routes alone, which is enough for the OpenAPI document."""
    app: FastAPI = FastAPIOffline(
        title="ramanlive",
        version=__version__,
        summary="Trigger scans and poll diagnoses. For research use.",
        exception_handlers=HANDLERS,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},
        responses={code: {"model": Problem, "description": "The cause."} for code in ("4XX", "507")},
        generate_unique_id_function=lambda route: route.name,
    )
    # Routes are tried in turn, so the busiest goes first.
    for module in sorted(pkgutil.iter_modules(routes.__path__), key=lambda each: each.name != "classify"):
        app.include_router(importlib.import_module(f"{routes.__name__}.{module.name}").router)
    app.include_router(page.router)
    plain_document = app.openapi

    # The token is checked ahead of the routes, where FastAPI does not see it.
    def with_security() -> dict[str, object]:
        document = plain_document()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
        return document

    app.openapi = with_security  # type: ignore[method-assign]
    return app


def create_app(station: Station) -> FastAPI:
    # The scripts of /docs are served by guessed type, and Windows may map them to plain text.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app = describe_api()
    app.state.context = Context(station)
    app.state.sign_in_code = SignInCode()
    app.state.connections = Connections()
    app.state.metrics = Exporter(station)
    app.add_middleware(Departures)
    app.add_middleware(BodyLimits)
    app.add_middleware(Access, station=station, connections=app.state.connections)
    return app
