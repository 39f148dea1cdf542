"""Make the sample of today's store format, which every later release must open. All of it is simulated.

    uv run python tests/reliability/make_sample_record.py

Run it once for each new format. A released sample is never made again.
"""

import lzma
import sys
import tempfile
from pathlib import Path

from ramanlive.station import requests
from ramanlive.station.store.database import FILE_NAME
from ramanlive.station.store.schema import MIGRATIONS
from ramanlive.station.store.specimens import Placement
from ramanlive.station.store.upkeep.backup import back_up
from ramanlive.station.store.upkeep.erasure import erase_patient

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "support"))
from rig import cohort, ended, finish, scan, sim_station  # noqa: E402


def fill(station):
    bench = station.devices.simulator
    first = scan(station, sample="Probe Ä 1", count=2)["id"]
    station.corrections.label([first], "low grade", "P1", None, "tester")
    station.corrections.label([first], "high grade", "P1", "wrong slide", "tester")
    ended(station, station.intake.reprocess(first, None, "tester"))
    scan(station, sample="saturated", exposure_s=60, accumulations=1)
    bench.place("mixed slide")
    scan(station, sample="map", points=[(0, 0), (10, 10)])
    station.intake.classify(cohort()[0], Placement("upload"), "tester").result()
    station.imports.upload([cohort()[1]], "cell.csv", "tester")
    erased = scan(station, sample="withdrew", patient="P2", fields={"order": "17"})["id"]
    station.corrections.correct(erased, "mistyped", "tester", sample="withdrew 2")
    erase_patient(station.store, station.archive, "P2", "consent withdrawn", "tester")
    for sample, request in [
        ("paracetamol", requests.DriftRequest(standard="paracetamol", exposure_s=0.1)),
        ("SRM 2241", requests.IntensityRequest(standard="SRM 2241")),
    ]:
        bench.place(sample)
        assert finish(station, request)["error"] is None
    station.corrections.label([scan(station, sample="corrected")["id"]], "glass", None, None, "tester")
    station.verdicts.catch_up()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with sim_station(Path(folder, "live")) as station:
            fill(station)
            back_up(station.store, Path(folder))
        with lzma.open(HERE / f"record-format-{len(MIGRATIONS)}.sqlite.xz", "wb") as sample:
            sample.write(Path(folder, FILE_NAME).read_bytes())
