"""The store's format. Step N takes it to version N; a released step is never edited."""

APPLICATION_ID = int.from_bytes(b"RamL")
# Their rows name people. A random salt, erased with the row, keeps a guess from being tried on its seal.
SALTED = {"scans", "labels", "patients", "specimens", "placements", "file_names", "watched_files"}
# These follow from the sealed tables, and are not in the audit log.
UNSEALED = {"spectrum_keys", "verdicts_due", "id_floors", "erased_keys"}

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
    # A table with a `scan_id REFERENCES scans` is erased with the scan's patient. Others must name nobody.
    # From here on, `diagnoses.sample` and `inbox_files` get no new values.
    """
    ALTER TABLE scans ADD COLUMN salt BLOB;
    ALTER TABLE labels ADD COLUMN salt BLOB;
    DROP INDEX diagnoses_by_sample;
    CREATE INDEX diagnoses_by_measurement ON diagnoses (measurement_id, model_id);
    CREATE INDEX blanks ON scans (lower(sample)) WHERE kind = 'blank';
    CREATE INDEX inbox_files_by_scan ON inbox_files (scan_id);
    CREATE TABLE patients (id INTEGER PRIMARY KEY, name TEXT NOT NULL, key TEXT NOT NULL UNIQUE, salt BLOB);
    CREATE TABLE specimens (
        id INTEGER PRIMARY KEY, patient_id INTEGER REFERENCES patients, sample TEXT NOT NULL,
        key TEXT NOT NULL, from_file INTEGER NOT NULL, salt BLOB
    );
    CREATE INDEX specimens_by_key ON specimens (key, patient_id);
    CREATE INDEX specimens_by_patient ON specimens (patient_id) WHERE patient_id IS NOT NULL;
    CREATE TABLE placements (
        id INTEGER PRIMARY KEY, at TEXT NOT NULL, operator TEXT NOT NULL,
        scan_id INTEGER NOT NULL REFERENCES scans, specimen_id INTEGER REFERENCES specimens, sample TEXT,
        patient_from TEXT, fields TEXT, withdrawn INTEGER NOT NULL, reason TEXT, search TEXT NOT NULL,
        salt BLOB
    );
    CREATE INDEX placements_by_scan ON placements (scan_id);
    CREATE INDEX placements_by_specimen ON placements (specimen_id);
    CREATE TABLE reprocessings (
        id INTEGER PRIMARY KEY, scan_id INTEGER NOT NULL UNIQUE REFERENCES scans,
        origin_id INTEGER NOT NULL REFERENCES scans
    );
    CREATE INDEX reprocessings_by_origin ON reprocessings (origin_id);
    CREATE TABLE spectrum_keys (id INTEGER PRIMARY KEY REFERENCES measurements, key BLOB NOT NULL);
    CREATE INDEX spectrum_keys_by_key ON spectrum_keys (key);
    CREATE TABLE file_names (
        id INTEGER PRIMARY KEY, key TEXT NOT NULL, specimen_id INTEGER NOT NULL REFERENCES specimens,
        salt BLOB
    );
    CREATE INDEX file_names_by_key ON file_names (key);
    CREATE INDEX file_names_by_specimen ON file_names (specimen_id);
    CREATE TABLE watched_files (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, sha256 BLOB NOT NULL, size INTEGER,
        continues INTEGER NOT NULL, scan_id INTEGER NOT NULL REFERENCES scans, salt BLOB
    );
    CREATE INDEX watched_files_by_name ON watched_files (name);
    CREATE INDEX watched_files_by_scan ON watched_files (scan_id);
    CREATE TABLE verdicts (
        id INTEGER PRIMARY KEY, at TEXT NOT NULL, specimen_id INTEGER NOT NULL REFERENCES specimens,
        model_id INTEGER REFERENCES models, document TEXT NOT NULL, diagnosis_runs TEXT NOT NULL,
        fields_from TEXT NOT NULL
    );
    CREATE INDEX verdicts_by_specimen ON verdicts (specimen_id);
    CREATE TABLE verdicts_due (id INTEGER PRIMARY KEY REFERENCES specimens, since INTEGER NOT NULL);
    CREATE TABLE alignments (
        id INTEGER PRIMARY KEY, at TEXT NOT NULL, operator TEXT NOT NULL, devices TEXT NOT NULL,
        document TEXT NOT NULL
    );
    CREATE TABLE pictures (
        id INTEGER PRIMARY KEY, at TEXT NOT NULL, scan_id INTEGER NOT NULL REFERENCES scans,
        document TEXT NOT NULL, png BLOB NOT NULL
    );
    CREATE INDEX pictures_by_scan ON pictures (scan_id);
    CREATE TABLE regions (
        id INTEGER PRIMARY KEY, at TEXT NOT NULL, operator TEXT NOT NULL,
        scan_id INTEGER NOT NULL REFERENCES scans, label TEXT, corners TEXT NOT NULL
    );
    CREATE INDEX regions_by_scan ON regions (scan_id);
    CREATE TABLE tray_slides (
        id INTEGER PRIMARY KEY, tray_id INTEGER NOT NULL, scan_id INTEGER NOT NULL UNIQUE REFERENCES scans
    );
    CREATE INDEX tray_slides_by_tray ON tray_slides (tray_id);
    CREATE INDEX scans_of_controls ON scans (id) WHERE kind = 'control';
    CREATE INDEX audit_of_trainings ON audit (id) WHERE action GLOB 'training.*';
    CREATE TABLE id_floors (name TEXT PRIMARY KEY, floor INTEGER NOT NULL);
    CREATE TABLE erased_keys (key BLOB PRIMARY KEY) WITHOUT ROWID;
    """,
]
