"""schemathesis makes requests, valid and not, from our OpenAPI document, for a service on loopback.

RAMANLIVE_EXAMPLES sets how many each operation gets.
"""

import json
import os
from collections import Counter

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rig import TOKEN, scan, serving, sim_station
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from ramanlive.api.app import describe_api
from ramanlive.api.context import Context

EXAMPLES = int(os.environ.get("RAMANLIVE_EXAMPLES", 3))


def without_tuples(node):
    """schemathesis turns `prefixItems` in a reply into an older form, which it then refuses."""
    if "prefixItems" in node:
        node["items"] = {"anyOf": node.pop("prefixItems")}
    return node


DOCUMENT = json.loads(json.dumps(describe_api().openapi()), object_hook=without_tuples)
# Without its security entry, which would spend the invalid requests on leaving out the token.
SCHEMA = schemathesis.openapi.from_dict(DOCUMENT | {"security": []})
OPERATIONS = {result.ok().label: result.ok() for result in SCHEMA.get_all_operations()}
# A stream never ends.
del OPERATIONS["GET /v1/events"]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    statuses = Counter()
    with sim_station(tmp_path_factory.mktemp("generated")) as station, serving(station) as client:
        scan(station, count=3)
        yield station, str(client.base_url), statuses
    print(f"{statuses.total()} requests: {sorted(statuses.items())}")


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    until = Context.until
    monkeypatch.setattr(Context, "until", lambda self, look, wait_s: until(self, look, min(wait_s, 0.001)))


@pytest.mark.parametrize("label", OPERATIONS)
def test_no_request_gives_a_server_error_or_an_undocumented_reply(service, label):
    station, url, statuses = service
    cases = st.one_of(
        OPERATIONS[label].as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
    )

    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
    @given(cases, st.integers(1, 3) | st.none())
    def check(case, stored_id):
        # A random id would nearly always be a 404.
        if stored_id:
            case.path_parameters = dict.fromkeys(case.path_parameters, stored_id)
        if station.guard.power_mw is None:
            station.arm(50, "tester")
        response = case.call(url, headers={"Authorization": f"Bearer {TOKEN}"}, allow_redirects=False)
        statuses[response.status_code] += 1
        assert response.status_code != 401
        case.validate_response(response, checks=[not_a_server_error, response_schema_conformance])
        if response.status_code == 202:
            station.halt("the next request needs the bench")
            station.trainer.abort()
            station.scans.wait_until_ended(60)

    check()
