"""The store's format. Step N takes it to version N; a released step is never edited."""

APPLICATION_ID = int.from_bytes(b"RamL")

MIGRATIONS = [
    """
    CREATE TABLE audit (
        id INTEGER PRIMARY KEY AUTOINCREMENT, at TEXT NOT NULL, operator TEXT NOT NULL, action TEXT NOT NULL,
        table_name TEXT, row_id INTEGER, row_digest BLOB, detail TEXT, chain BLOB NOT NULL
    );
    CREATE INDEX audit_events ON audit (id) WHERE action != 'store';
    CREATE TABLE scans (
        id INTEGER PRIMARY KEY, at TEXT NOT NULL, operator TEXT NOT NULL, kind TEXT NOT NULL, sample TEXT,
        request TEXT NOT NULL, idempotency_key TEXT UNIQUE, total INTEGER, state TEXT NOT NULL,
        finished_at TEXT, error TEXT, result TEXT
    );
    CREATE INDEX scans_open ON scans (id) WHERE finished_at IS NULL;
    CREATE TABLE setups (
        id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, description TEXT NOT NULL, axis BLOB NOT NULL
    );
    CREATE TABLE darks (
        id INTEGER PRIMARY KEY, at TEXT NOT NULL, settings TEXT NOT NULL, counts BLOB NOT NULL
    );
    CREATE TABLE calibrations (
        id INTEGER PRIMARY KEY, at TEXT NOT NULL, operator TEXT NOT NULL, kind TEXT NOT NULL,
        instrument TEXT NOT NULL, standard TEXT, passed INTEGER NOT NULL, measurement_id INTEGER,
        checks_id INTEGER REFERENCES calibrations, document TEXT, error TEXT
    );
    CREATE TABLE measurements (
        id INTEGER PRIMARY KEY, setup_id INTEGER NOT NULL REFERENCES setups, dark_id INTEGER REFERENCES darks,
        wavenumber_id INTEGER REFERENCES calibrations, intensity_id INTEGER REFERENCES calibrations,
        objection TEXT, details TEXT NOT NULL, saturated BLOB, frames BLOB NOT NULL
    );
    CREATE TABLE models (
        id INTEGER PRIMARY KEY, at TEXT NOT NULL, operator TEXT NOT NULL, name TEXT NOT NULL,
        sha256 TEXT NOT NULL UNIQUE, info TEXT NOT NULL, file BLOB NOT NULL
    );
    CREATE TABLE choices (
        id INTEGER PRIMARY KEY, at TEXT NOT NULL, operator TEXT NOT NULL, slot TEXT NOT NULL,
        chosen_id INTEGER
    );
    CREATE TABLE diagnoses (
        id INTEGER PRIMARY KEY, scan_id INTEGER REFERENCES scans, sample TEXT,
        model_id INTEGER REFERENCES models, measurement_id INTEGER NOT NULL REFERENCES measurements,
        document TEXT NOT NULL
    );
    CREATE INDEX diagnoses_by_scan ON diagnoses (scan_id);
    CREATE INDEX diagnoses_by_sample ON diagnoses (sample) WHERE sample IS NOT NULL;
    CREATE TABLE labels (
        id INTEGER PRIMARY KEY, at TEXT NOT NULL, operator TEXT NOT NULL,
        scan_id INTEGER NOT NULL REFERENCES scans, label TEXT, group_name TEXT, reason TEXT
    );
    CREATE INDEX labels_by_scan ON labels (scan_id);
    CREATE TABLE inbox_files (
        id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, scan_id INTEGER NOT NULL REFERENCES scans
    );
    """,
]
