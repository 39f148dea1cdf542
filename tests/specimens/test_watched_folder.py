"""A watched folder gives verdicts, and loses nothing silently."""

import shutil

import pytest
from lab import cells, file_lab
from rig import eventually

from ramanlive.formats import table_text
from ramanlive.station.store.upkeep.verify import verify


@pytest.fixture(scope="module")
def inbox(tmp_path_factory):
    return tmp_path_factory.mktemp("inbox")


@pytest.fixture(scope="module")
def lab(inbox, tmp_path_factory):
    with file_lab(
        folder := tmp_path_factory.mktemp("lab"), spectrometer=f"folder:{inbox}?settle_s=0.03"
    ) as running:
        yield running
    assert not verify(folder).problems


@pytest.fixture
def save(lab, inbox, tmp_path):
    def saved(name, content):
        """Gives the newest scan that it led to."""
        known = [scan for scan in lab.items("scans", limit=10_000) if scan["request"].get("file") == name]
        (inbox / name).parent.mkdir(exist_ok=True)
        (tmp_path / "saving").write_text(content if isinstance(content, str) else table_text(content))
        (tmp_path / "saving").replace(inbox / name)
        return lab.scans_of_file(name, len(known) + 1)[-1]

    return saved


def as_two_columns(spectrum):
    lines = (
        f"{shift}\t{counts}\n" for shift, counts in zip(spectrum.axis, spectrum.intensity[0], strict=True)
    )
    return "".join(lines)


def test_a_subfolder_is_a_specimen_also_after_it_gets_a_patient(lab, save):
    scans = [save(f"patientA/cell{number}.txt", cells("high grade", 1)) for number in range(4)]
    assert lab.verdict("patientA").items() >= {"label": "high grade", "spectra": 4}.items()
    lab.post(f"scans/{scans[0]['id']}/labels", label="a", group="PA")
    save("patientA/cell5.txt", cells("high grade", 1))
    assert lab.verdict("patientA").items() >= {"patient": "PA", "spectra": 5}.items()


def test_a_name_pattern_says_otherwise(tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    for name in ("P1_s1_a.csv", "P1_s1_b.csv", "P2_s1_a.csv", "odd.csv"):
        (inbox / name).write_text(table_text(cells("healthy", 1)))
    url = f"folder:{inbox}?settle_s=0.03&names={{group}}_{{specimen}}_*"
    with file_lab(tmp_path / "lab", spectrometer=url) as lab:
        assert "does not fit the pattern" in lab.scans_of_file("odd.csv")[0]["error"]
        eventually(lambda: len(lab.items("scans")) == 4)
        assert [len(lab.items("scans", sample="s1", patient=name)) for name in ("P1", "P2")] == [2, 1]


def test_a_tables_own_columns_are_used(lab, save):
    save("day/all.csv", cells("healthy", 4, group=["T1", "T1", "T2", "T2"], specimen="s", label=list("aabb")))
    scans = lab.scans_of_file("day/all.csv", 2)
    assert [(scan["patient"], scan["sample"], scan["label"]) for scan in scans] == [
        ("T1", "s", "a"),
        ("T2", "s", "b"),
    ]


def test_one_specimen_id_in_two_subfolders_is_two_specimens(lab, save):
    for name, label in [("A/1.csv", "healthy"), ("B/1.csv", "high grade"), ("B/2.csv", "high grade")]:
        save(name, cells(label, 3, specimen="slide 1"))
    assert [lab.verdict(f"{name}/slide 1")["spectra"] for name in "AB"] == [3, 6]
    assert lab.verdict("slide 1")["label"] == "high grade"


@pytest.mark.parametrize("name", ["parts.txt", "slide/parts.txt"])
def test_a_file_appended_in_parts_ends_with_one_result_in_force(lab, save, name):
    lines = as_two_columns(cells("healthy", 1)).splitlines(keepends=True)
    scans = [save(name, "".join(lines[:end])) for end in (300, 700, None)]
    assert [lab.get(f"scans/{scan['id']}")["withdrawn"] for scan in scans] == [True, True, False]
    assert lab.verdict(name.split("/")[0])["scan_ids"] == [scans[-1]["id"]]


def test_a_table_that_grows_by_rows_counts_each_once(lab, save):
    table = cells("healthy", 6)
    assert [save("rows.csv", table[:end])["done"] for end in (2, 5, 6)] == [2, 3, 1]
    assert lab.verdict("rows.csv")["spectra"] == 6


def test_saving_a_then_b_then_a_leaves_a_as_the_latest(lab, save):
    first, second = cells("healthy", 3), cells("high grade", 3)
    for table, label in [(first, "healthy"), (second, "high grade"), (first, "healthy")]:
        save("current.csv", table)
        assert lab.verdict("current.csv").items() >= {"label": label, "spectra": 3}.items()
        assert lab.items("diagnoses")[-1]["label"] == label


@pytest.mark.parametrize("name", ["reused.csv", "reused/cell.csv"])
def test_a_reused_name_never_gives_the_previous_verdict(lab, save, name):
    asked = name.split("/")[0]
    first = save(name, cells("healthy", 5))
    save(name, cells("high grade", 3))
    assert lab.verdict(asked).items() >= {"label": "high grade", "spectra": 3}.items()
    assert save(name, "no spectrum\n")["state"] == "failed"
    assert lab.status("specimens", sample=asked) == 404
    save(name, cells("low grade", 2))
    assert lab.verdict(asked)["spectra"] == 2
    assert lab.get("specimens", specimen_id=first["specimen_id"])["label"] == "healthy"


def test_nor_does_a_subfolder_that_was_emptied_for_the_next_patient(lab, save, inbox):
    for number in range(3):
        save(f"today/a{number}.csv", cells("healthy", 1))
    for path in (inbox / "today").iterdir():
        path.unlink()
    for number in range(2):
        save(f"today/b{number}.csv", cells("high grade", 1))
    assert lab.verdict("today").items() >= {"label": "high grade", "spectra": 2}.items()


def test_nor_does_it_while_the_new_file_is_still_to_be_read(lab, save, inbox):
    table = cells("healthy", 4)
    save("pending.csv", table[:3])
    assert lab.verdict("pending.csv")["spectra"] == 3
    # Nothing can be stored meanwhile.
    with lab.station.store._write_lock:
        (inbox / "pending.csv").write_text(table_text(table))
        assert lab.verdict("pending.csv")["spectra"] == 3
        (inbox / "pending.csv").write_text(table_text(cells("high grade", 2)))
        assert lab.status("specimens", sample="pending.csv") == 404
    eventually(lambda: lab.client.get("/v1/specimens?sample=pending.csv").json().get("spectra") == 2)


def test_a_renamed_or_moved_file_counts_once_and_says_so(lab, save, inbox):
    first = save("before/cell.csv", cells("healthy", 3))
    stored = lab.station.history.last_diagnosis_id()
    shutil.move(inbox / "before", inbox / "after")
    [moved] = lab.scans_of_file("after/cell.csv")
    assert (moved["done"], f"scan {first['id']}" in moved["note"]) == (0, True)
    assert (lab.verdict("before")["spectra"], lab.station.history.last_diagnosis_id()) == (3, stored)


def test_a_withdrawn_file_does_not_come_back_under_another_name(lab, save):
    table = cells("healthy", 3)
    lab.correct(save("gone.csv", table), withdrawn=True)
    assert "withdrawn" in save("gone again.csv", table)["note"]
    assert lab.status("specimens", sample="gone again.csv") == 404


def test_empty_and_skipped_files_are_reported_once(lab, save):
    assert "is empty" in save("empty.txt", "")["error"]
    skipped = save("photo.png", "picture")
    assert (skipped["kind"], "photo.png was skipped" in skipped["error"]) == ("skipped", True)
    licence = save("Licence-7.csv", cells("healthy", 1))
    assert licence["done"] or "skipped" in licence["error"]
    assert save("empty.txt", cells("healthy", 2))["sample"] == "empty.txt"
