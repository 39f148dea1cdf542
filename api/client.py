"""A small typed client of the REST API."""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import httpx2
import numpy as np
import orjson
from numpy.typing import ArrayLike

from ramanlive.errors import InputError, RamanliveError
from ramanlive.station.replies.diagnoses import Diagnoses, Diagnosis, Verdict
from ramanlive.station.replies.scans import Scan

DEFAULT_URL = "http://127.0.0.1:8470"
_WAIT_S = 20
_PROMPT_POLL_S = 0.2
_PAGE_ITEMS = 1000


class ServiceError(RamanliveError):
    """The service refused a request, or did not answer: then `status_code` is None."""

    def __init__(self, message: str, status_code: int | None = None) -> None:
        super().__init__(message)
        self.status_code = status_code


class ScanError(RamanliveError):
    """A scan failed or was aborted. The diagnoses that it gave until then are stored."""

    def __init__(self, scan: Scan) -> None:
        super().__init__(f"scan {scan.id} ended as {scan.state} after {scan.done} spectra: {scan.error}")
        self.scan = scan


class Client(AbstractContextManager["Client"]):
    """Close it, or use it in a `with` block. The token is `RAMANLIVE_TOKEN` unless given."""

    def __init__(self, url: str = DEFAULT_URL, token: str | None = None, *, timeout_s: float = 60) -> None:
        token = (token or os.environ.get("RAMANLIVE_TOKEN", "")).strip()
        if not (token and token.isascii() and token.isprintable()):
            raise InputError("give the token that `ramanlive token show` prints, or set RAMANLIVE_TOKEN")
        try:
            address = httpx2.URL(url)
        except httpx2.InvalidURL as error:
            raise InputError(f"the service's address is not valid: {error}") from None
        if address.scheme not in ("http", "https") or not address.host or address.query:
            raise InputError(f"write the service's address like {DEFAULT_URL}, with nothing after the port")
        self._http = httpx2.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
            timeout=httpx2.Timeout(timeout_s, read=timeout_s + _WAIT_S),
            # Plain HTTP is for loopback only, and a lab's proxy must not be sent the token in clear.
            trust_env=address.scheme == "https",
        )

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def scan(self, sample: str, **settings: Any) -> list[Diagnosis]:
        """Scan and wait. `settings` are the other fields of `POST /v1/scans`, such as `count`.

        A refusal is a diagnosis like any other; a scan that ends early raises `ScanError`. Ctrl-C aborts it.
        """
        scan = self.start(sample, **settings)
        try:
            scan = self.wait(scan.id)
        except KeyboardInterrupt:
            self.abort(scan.id)
            raise
        if scan.state != "completed":
            raise ScanError(scan)
        return list(self.diagnoses(scan_id=scan.id))

    def start(self, sample: str, *, idempotency_key: str | None = None, **settings: Any) -> Scan:
        """Queue a scan. Calling again with the same `idempotency_key` starts nothing new."""
        headers = {"Idempotency-Key": idempotency_key} if idempotency_key else {}
        body = {"sample": sample, **settings}
        return Scan.model_validate(self.request("POST", "/v1/scans", json=body, headers=headers))

    def wait(self, scan_id: int, *, until_prompt: bool = False) -> Scan:
        """The scan once it has ended or, with `until_prompt`, needs a person to switch the laser."""
        while True:
            scan = Scan.model_validate(self.request("GET", f"/v1/scans/{scan_id}", params={"wait": _WAIT_S}))
            if scan.finished_at or (scan.prompt and until_prompt):
                return scan
            if scan.prompt:
                # Until somebody answers on the bench page, the service replies at once.
                time.sleep(_PROMPT_POLL_S)

    def proceed(self, scan_id: int) -> Scan:
        """Say that the scan's `prompt` has been carried out."""
        return Scan.model_validate(self.request("POST", f"/v1/scans/{scan_id}/continue"))

    def abort(self, scan_id: int) -> Scan:
        return Scan.model_validate(self.request("POST", f"/v1/scans/{scan_id}/abort"))

    def diagnoses(
        self, after: int = 0, *, scan_id: int | None = None, follow: bool = False
    ) -> Iterator[Diagnosis]:
        """Each diagnosis with an id above `after`, once and in order. `follow` waits for more, for ever."""
        yield from map(Diagnosis.model_validate, self._poll("/v1/diagnoses", after, follow, scan_id=scan_id))

    def verdict(self, sample: str, patient: str | None = None) -> Verdict:
        """The verdict on a specimen. Give the patient if several have that sample id."""
        query = {"sample": sample} | ({} if patient is None else {"patient": patient})
        return Verdict.model_validate(self.request("GET", "/v1/specimens", params=query))

    def verdicts(self, after: int = 0, *, follow: bool = False) -> Iterator[Verdict]:
        """Each stored verdict with an id above `after`. One that changes comes again, under a new id."""
        yield from map(Verdict.model_validate, self._poll("/v1/verdicts", after, follow))

    def classify(
        self,
        shift_cm1: ArrayLike,
        intensity: ArrayLike,
        *,
        sample: str | None = None,
        patient: str | None = None,
        laser_nm: float | None = None,
        idempotency_key: str | None = None,
    ) -> list[Diagnosis]:
        """One diagnosis for each row of `intensity`, which is 1-D or 2-D. The service stores them."""
        axis = np.ascontiguousarray(shift_cm1, dtype=float)
        rows = np.atleast_2d(np.ascontiguousarray(intensity, dtype=float))
        if not (np.isfinite(axis).all() and np.isfinite(rows).all()):
            raise InputError("the spectra hold NaN or infinity, which JSON cannot carry")
        body = {
            "shift_cm1": axis,
            "intensity": rows,
            "sample": sample,
            "patient": patient,
            "laser_nm": laser_nm,
        }
        headers = {"Idempotency-Key": idempotency_key} if idempotency_key else {}
        return Diagnoses.model_validate(
            self.request("POST", "/v1/classify", json=body, headers=headers)
        ).diagnoses

    def request(self, method: str, path: str, json: Any = None, **options: Any) -> Any:
        """The JSON reply of any route. `json` may hold arrays. `options`, such as `params`, go to httpx2."""
        if json is not None:
            options["content"] = orjson.dumps(json, option=orjson.OPT_SERIALIZE_NUMPY)
        try:
            response = self._http.request(method, path, **options)
        except httpx2.TransportError as error:
            raise ServiceError(f"no answer from {self._http.base_url} ({error}): is it running?") from error
        if response.headers.get("content-type") != "application/json":
            cause = f"{response.url} gave {response.status_code} {response.reason_phrase}, and no JSON"
            raise ServiceError(cause, response.status_code)
        if not response.is_success:
            raise ServiceError(response.json().get("detail", response.reason_phrase), response.status_code)
        return response.json()

    def _poll(self, path: str, after: int, follow: bool, **filters: int | None) -> Iterator[dict[str, Any]]:
        query = {"limit": _PAGE_ITEMS, "wait": _WAIT_S if follow else 0}
        query |= {name: value for name, value in filters.items() if value is not None}
        while True:
            items = self.request("GET", path, params=query | {"after": after})["items"]
            yield from items
            if len(items) < _PAGE_ITEMS and not follow:
                return
            after = items[-1]["id"] if items else after
