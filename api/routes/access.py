"""Who is calling, and who did what."""

from fastapi import APIRouter, Request, Response

from ramanlive.api.context import After, Limit, TheStation, reply
from ramanlive.api.sign_in import set_cookie
from ramanlive.station.replies import Items, Reply
from ramanlive.station.replies.scans import AuditEntry
from ramanlive.station.tokens import Operator

router = APIRouter(prefix="/v1", tags=["access"])


@router.get("/session", response_model=Operator)
async def get_session(request: Request) -> Response:
    """The caller's name, and whether the token is read-only."""
    return reply(request.state.operator)


@router.post("/session", response_model=Operator)
def sign_in(request: Request, station: TheStation) -> Response:
    """Set the page's cookie to a sign-in of its own, made from the token of this request."""
    response = reply(request.state.operator)
    set_cookie(request, response, station.tokens.sign_in(request.state.token))
    return response


@router.delete("/session", response_model=Reply)
def sign_out(request: Request, station: TheStation) -> Response:
    """End this request's sign-in, for every copy of its cookie. A token stays valid."""
    station.tokens.sign_out(request.state.token)
    response = reply({})
    set_cookie(request, response, None)
    return response


@router.get("/audit", response_model=Items[AuditEntry])
def list_audit_entries(station: TheStation, after: After = 0, limit: Limit = 1000) -> Response:
    """Scans, calibrations, model changes, labels and laser arming, oldest first."""
    return reply({"items": station.history.audit(after, limit)})
