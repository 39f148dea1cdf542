"""The rows of alignments, pictures, labelled regions and trays."""

from dataclasses import asdict

import numpy as np
import orjson
from pydantic import TypeAdapter

from ramanlive.arrays import Floats, Ints
from ramanlive.processing.imaging.alignment import Alignment
from ramanlive.station.replies import Document
from ramanlive.station.store.audit import Rows, Writer, to_json
from ramanlive.station.store.database import Reader
from ramanlive.station.store.scans import SCANS, scan_row


def add_alignment(writer: Writer, devices: str, alignment: Alignment) -> None:
    writer.insert_signed("alignments", "camera.align", devices=devices, document=to_json(asdict(alignment)))


def last_alignment(record: Rows, devices: str) -> Alignment | None:
    sql = "SELECT document FROM alignments WHERE devices = ? ORDER BY id DESC LIMIT 1"
    return TypeAdapter(Alignment).validate_json(row[0]) if (row := record.first(sql, devices)) else None


def add_picture(writer: Writer, scan_id: int, document: Document, png: bytes) -> None:
    writer.insert("pictures", at=writer.at, scan_id=scan_id, document=to_json(document), png=png)


def picture_png(record: Reader, picture_id: int) -> bytes:
    return bytes(record.row("pictures", picture_id, "png")["png"])


def pictures_of(record: Rows, scan_id: int) -> list[Document]:
    """A reprocessing shows those of the scan that it took up."""
    sql = (
        "SELECT id, at, document FROM pictures"
        " WHERE scan_id = coalesce((SELECT origin_id FROM reprocessings WHERE scan_id = ?1), ?1) ORDER BY id"
    )
    return [
        {"id": row["id"], "at": row["at"]} | orjson.loads(row["document"])
        for row in record.rows(sql, scan_id)
    ]


def cells_measured(record: Rows, scan_id: int) -> list[tuple[float, float]]:
    """Where the other searches for cells on this scan's specimen got an answer."""
    sql = (
        "SELECT json_extract(document, '$.x_um'), json_extract(document, '$.y_um') FROM diagnoses"
        f" WHERE json_extract(document, '$.outcome') != 'refused' AND scan_id IN (SELECT id FROM ({SCANS}"
        " WHERE scans.id IN (SELECT scan_id FROM placements WHERE specimen_id = ?1) AND p.specimen_id = ?1"
        " AND NOT p.withdrawn AND json_extract(scans.request, '$.cells') IS NOT NULL))"
    )
    return [(x_um, y_um) for x_um, y_um in record.rows(sql, scan_row(record, scan_id)["specimen_id"])]


def add_region(
    writer: Writer, scan_id: int, label: str | None, corners_um: list[tuple[float, float]]
) -> None:
    writer.insert_signed(
        "regions",
        "scan.region",
        {"scan_id": scan_id},
        scan_id=scan_id,
        label=label,
        corners=to_json(corners_um),
    )


def regions_of(record: Rows, scan_id: int) -> list[Document]:
    return [
        {name: row[name] for name in ("id", "at", "operator", "label")}
        | {"corners_um": orjson.loads(row["corners"])}
        for row in record.rows("SELECT * FROM regions WHERE scan_id = ? ORDER BY id", scan_id)
    ]


def measured_places(record: Rows, scan_id: int) -> tuple[list[int], Floats]:
    """Measurement ids, and their stage positions."""
    rows = record.rows(
        "SELECT measurement_id, json_extract(document, '$.x_um') AS x, json_extract(document, '$.y_um') AS y"
        " FROM diagnoses WHERE scan_id = ? AND x IS NOT NULL AND y IS NOT NULL ORDER BY id",
        scan_id,
    )
    return [row[0] for row in rows], np.array([row[1:] for row in rows], dtype=np.float64).reshape(-1, 2)


def inside(places_um: Floats, corners_um: list[tuple[float, float]]) -> Ints:
    from skimage.measure import points_in_poly

    return np.flatnonzero(points_in_poly(places_um, corners_um))


def region_labels(record: Rows, scan_id: int) -> dict[int, str | None]:
    """By measurement id, for those in a region. Where regions overlap, the latest holds."""
    if not (regions := regions_of(record, scan_id)):
        return {}
    ids, places_um = measured_places(record, scan_id)
    return {
        ids[row]: region["label"] for region in regions for row in inside(places_um, region["corners_um"])
    }


def add_tray(writer: Writer, scan_ids: list[int]) -> None:
    """A tray has the id of its first scan."""
    for scan_id in scan_ids:
        writer.insert("tray_slides", tray_id=scan_ids[0], scan_id=scan_id)


def tray_scans(record: Rows, tray_id: int) -> list[int]:
    sql = "SELECT scan_id FROM tray_slides WHERE tray_id = ? ORDER BY id"
    return [scan_id for (scan_id,) in record.rows(sql, tray_id)]


def tray_of(record: Rows, scan_id: int) -> int:
    """0 if the scan is in none."""
    return record.number("SELECT tray_id FROM tray_slides WHERE scan_id = ?", scan_id) or 0


def newest_trays(record: Rows, limit: int) -> list[int]:
    sql = "SELECT DISTINCT tray_id FROM tray_slides ORDER BY tray_id DESC LIMIT ?"
    return [tray_id for (tray_id,) in record.rows(sql, limit)]
