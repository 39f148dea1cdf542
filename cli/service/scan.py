"""`ramanlive scan`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ramanlive.cli._diagnosis_text import diagnosis_line, verdict_line
from ramanlive.cli._output import JsonFlag, note, print_json
from ramanlive.cli.service._options import Config, DataDir, OfDemo, Port, data_folder
from ramanlive.errors import InputError

if TYPE_CHECKING:
    from ramanlive.api.client import Client
    from ramanlive.station.replies.scans import Scan


def command(
    sample: Annotated[str, typer.Argument(help="The sample's id.")],
    count: Annotated[int | None, typer.Option(help="Spectra to diagnose. 1 by default.")] = None,
    cells: Annotated[
        int | None, typer.Option(help="Find cells with the camera, and measure up to this many.")
    ] = None,
    until_sure: Annotated[
        bool, typer.Option("--until-sure", help="Stop once the verdict is settled, or at --count (30).")
    ] = False,
    patient: Annotated[str | None, typer.Option(help="The patient's id.")] = None,
    exposure: Annotated[str | None, typer.Option(help="Seconds per frame, or auto.")] = None,
    accumulations: Annotated[int | None, typer.Option(help="Frames per spectrum.")] = None,
    target_snr: Annotated[float | None, typer.Option(help="Add frames up to this signal-to-noise.")] = None,
    url: Annotated[str | None, typer.Option(help="A service elsewhere. Set RAMANLIVE_TOKEN for it.")] = None,
    port: Port = None,
    config: Config = None,
    data_dir: DataDir = None,
    demo: OfDemo = False,
    as_json: JsonFlag = False,
) -> None:
    """Scan on a running service, and print the diagnoses. Exit 1 if the scan failed or was aborted."""
    from ramanlive.api.client import Client, ScanError
    from ramanlive.station.settings import load_settings
    from ramanlive.station.tokens import read_owner_token

    given: dict[str, Any] = {
        "count": count,
        "cells": None if cells is None else {"count": cells},
        "until_sure": until_sure or None,
        "patient": patient,
        "exposure_s": _exposure_s(exposure),
        "accumulations": accumulations,
        "target_snr": target_snr,
    }
    settings = load_settings(config, port=port)
    token = settings.token_text
    # This PC's own token goes to another address only if its folder is named.
    if token is None and (url is None or config or data_dir or demo):
        path = data_folder(config, data_dir, demo) / "token"
        if not path.is_file():
            raise InputError(
                f"{path.parent} holds no token: use --demo or --data-dir, or set RAMANLIVE_TOKEN"
            )
        token = read_owner_token(path.parent)
    with Client(url or f"http://127.0.0.1:{settings.port}", token) as client:
        started = client.start(sample, **{name: value for name, value in given.items() if value is not None})
        scan = _see_through(client, started.id)
        diagnoses = list(client.diagnoses(scan_id=scan.id))
        verdict = None
        if (until_sure or cells) and diagnoses and diagnoses[0].model_id:
            asked = {"specimen_id": scan.specimen_id, "model_id": diagnoses[0].model_id}
            verdict = client.request("GET", "/v1/specimens", params=asked)
        if as_json:
            documents = [diagnosis.model_dump(exclude_unset=True) for diagnosis in diagnoses]
            printed = {"scan": scan.model_dump(exclude_unset=True), "diagnoses": documents}
            print_json(printed | ({"verdict": verdict} if verdict else {}))
        else:
            for number, diagnosis in enumerate(diagnoses, 1):
                origin = " [simulated]" if diagnosis.simulated else ""
                print(f"{scan.sample} #{number}: {diagnosis_line(diagnosis.model_dump())}{origin}")
            if verdict:
                print(f"Specimen {scan.sample}: {verdict_line(verdict)}")
                if not verdict["reasons"]:
                    print(verdict["statement"])
    if scan.state != "completed":
        note(f"ramanlive: {ScanError(scan)}")
        raise typer.Exit(1)


def _exposure_s(text: str | None) -> float | str | None:
    try:
        return text if text in (None, "auto") else float(str(text))
    except ValueError:
        raise InputError(f"--exposure takes seconds, such as 0.5, or auto, not {text!r}") from None


def _see_through(client: "Client", scan_id: int) -> "Scan":
    """Pass a manual laser's prompts on. With nobody at the keyboard, they are left to the bench page."""
    try:
        while (scan := client.wait(scan_id, until_prompt=True)).finished_at is None:
            attended = sys.stdin.isatty()
            note(f"{scan.prompt} Press {'Enter' if attended else 'Continue on the bench page'}.")
            if not attended or not sys.stdin.readline():
                return client.wait(scan_id)
            # The page may have answered meanwhile, and Enter must not confirm a prompt that was never shown.
            if client.wait(scan_id, until_prompt=True).prompt == scan.prompt:
                client.proceed(scan_id)
    except KeyboardInterrupt:
        client.abort(scan_id)
        raise
    return scan
