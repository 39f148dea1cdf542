"""The failed calibrations and drift checks that cast doubt on a measurement."""

from ramanlive.station.replies import Document
from ramanlive.station.store.database import Rows


def failures_around(record: Rows, since: str, until: str) -> list[Document]:
    """From `since` up to the first calibration or check that passed after `until`, newest first."""
    sql = (
        "SELECT id, at, kind, standard, error FROM calibrations WHERE NOT passed AND at >= ?1"
        " AND id < coalesce((SELECT min(id) FROM calibrations"
        " WHERE passed AND kind != 'intensity' AND at > ?2), id + 1) ORDER BY id DESC"
    )
    return [dict(row) for row in record.rows(sql, since, until)]
