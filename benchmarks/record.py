"""A large record of the first release: its upgrade, then verdicts, an import and an erasure, through REST.

    uv run python benchmarks/record.py [DIAGNOSES]

A million diagnoses, the default, need 25 GB of disk while it runs. TMPDIR chooses the disk.
"""

import lzma
import sqlite3
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import orjson
from _service import rig

from ramanlive.formats import table_text
from ramanlive.station.station import Station
from ramanlive.station.store.audit import Writer, digest, to_json
from ramanlive.station.store.database import FILE_NAME, Store
from ramanlive.station.store.measurements import pack, unpack

FORMAT_1 = Path(__file__).parents[1] / "tests" / "reliability" / "record-format-1.sqlite.xz"
PER_SCAN, MAP_POINTS, SENT_SINGLY = 20, 10_000, 1000


@contextmanager
def timed(what: str) -> Iterator[None]:
    started, cpu = time.perf_counter(), time.process_time()
    yield
    print(f"| {what} | {time.perf_counter() - started:.3g} | {time.process_time() - cpu:.3g} |", flush=True)


def write_format_1(folder: Path, diagnoses: int) -> None:
    """The sample record, and many more scans like its first. The last of them is a large map."""
    (folder / FILE_NAME).write_bytes(lzma.decompress(FORMAT_1.read_bytes()))
    with closing(sqlite3.connect(folder / FILE_NAME)) as connection, connection:
        connection.row_factory = sqlite3.Row
        connection.executescript("PRAGMA synchronous = OFF; CREATE TEMP TABLE id_floors (name, floor)")
        writer, chance = Writer(connection, "benchmark"), np.random.default_rng(0)
        scan, label, measurement, diagnosis = (
            dict(writer.rows(f"SELECT * FROM {table} WHERE id = ?", row_id)[0])
            for table, row_id in (("scans", 2), ("labels", 1), ("measurements", 2), ("diagnoses", 1))
        )
        frames, document = unpack(measurement["frames"]), orjson.loads(diagnosis["document"])

        def add(table: str, row: dict[str, object]) -> int:
            row_id = writer._append(table, row)
            writer.log("store", table_name=table, row_id=row_id, row_digest=digest(row))
            return row_id

        sizes = [PER_SCAN] * ((diagnoses - MAP_POINTS) // PER_SCAN) + [MAP_POINTS]
        for number, size in enumerate(sizes):
            sample = {"sample": f"S{number}" if size == PER_SCAN else "large map"}
            links = sample | {"scan_id": add("scans", scan | sample | {"request": to_json(sample)})}
            add("labels", label | {"scan_id": links["scan_id"], "group_name": f"Patient {number // 2}"})
            for _ in range(size):
                counts = pack(frames + chance.integers(0, 2, frames.size))
                text = to_json(document | links | {"id": writer.next_id("diagnoses")})
                measurement_id = add("measurements", measurement | {"frames": counts})
                add("diagnoses", diagnosis | links | {"measurement_id": measurement_id, "document": text})


def main(diagnoses: int) -> None:
    cells, chance = rig.cohort(), np.random.default_rng(1)
    many = cells[np.arange(MAP_POINTS) % len(cells)]
    many = many.replace(
        intensity=(many.intensity + chance.normal(0, 3, many.intensity.shape)).round(), columns={}
    )
    with tempfile.TemporaryDirectory(prefix="ramanlive-") as name:
        write_format_1(folder := Path(name), diagnoses)
        size_gb = (folder / FILE_NAME).stat().st_size / 1e9
        print(f"| {diagnoses:,} diagnoses, {size_gb:.2f} GB | s | Processor, s |")
        with timed("Upgrade from format 1, with its backup"):
            Store(folder).close()
        with timed("Open again"):
            Store(folder).close()
        with Station(rig.station_settings(folder)) as station, rig.serving(station) as client:
            client.timeout = 3600

            def call(what: str, method: str, path: str, **options: object) -> dict:
                with timed(what):
                    return client.request(method, f"/v1/{path}", **options).raise_for_status().json()

            for path in ("specimens?sample=S1", "verdicts", "scans"):
                client.get(f"/v1/{path}").raise_for_status()
            call(f"First verdict on {PER_SCAN} spectra", "GET", "specimens?sample=S7")
            large = call(f"First verdict on {MAP_POINTS:,} spectra", "GET", "specimens?sample=large map")
            call("The same again", "GET", "specimens?sample=large map")
            correction = {"sample": "moved map", "reason": "benchmark"}
            call("Move that scan", "POST", f"scans/{large['scan_ids'][0]}/corrections", json=correction)
            call("Its new verdict", "GET", "specimens?sample=moved map")
            call("Poll verdicts", "GET", "verdicts")
            call("Search that finds nothing", "GET", "scans?search=nothing")
            call("A patient's scans", "GET", "scans?patient=Patient 3")
            table = table_text(many).encode()
            call(f"Import {MAP_POINTS:,} spectra", "POST", "files?name=map.csv", content=table)
            with timed("Refuse the same file"):
                assert client.post("/v1/files?name=map.csv", content=table).status_code == 409
            for turn in range(2):
                with timed(f"{SENT_SINGLY:,} {'more' if turn else 'spectra'} sent singly to one specimen"):
                    for counts in many.intensity[turn * SENT_SINGLY :][:SENT_SINGLY]:
                        body = {"shift_cm1": many.axis, "intensity": counts, "sample": "stream"}
                        client.post("/v1/classify", content=to_json(body)).raise_for_status()
            call("Erase a patient", "POST", "erasures", json={"patient": "Patient 3", "reason": "benchmark"})


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
