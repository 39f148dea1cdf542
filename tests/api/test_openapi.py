"""Run this file as a script to write docs/openapi.json afresh."""

import json
from pathlib import Path

from ramanlive.api.app import describe_api

COMMITTED = Path(__file__).parents[2] / "docs" / "openapi.json"


def test_the_committed_document_is_current():
    assert json.loads(COMMITTED.read_bytes()) == describe_api().openapi(), (
        "docs/openapi.json is out of date: run `uv run python tests/api/test_openapi.py`, and commit it"
    )


def test_every_json_reply_has_a_schema():
    without = [
        f"{method} {path} {status}"
        for path, methods in describe_api().openapi()["paths"].items()
        for method, operation in methods.items()
        for status, response in operation["responses"].items()
        if response.get("content", {}).get("application/json", {}).get("schema") == {}
    ]
    assert without == []


if __name__ == "__main__":
    COMMITTED.write_bytes(json.dumps(describe_api().openapi(), indent=1, ensure_ascii=False).encode() + b"\n")
