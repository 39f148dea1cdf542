import csv

import numpy as np
import pytest
from cohorts import cohort, with_columns

from ramanlive.formats import write
from ramanlive.models import load_model


@pytest.fixture(scope="module")
def folder(tmp_path_factory, model, training, unseen):
    folder = tmp_path_factory.mktemp("commands")
    model.save(folder / "model.rlm")
    tables = {
        "training": training,
        "unseen": unseen,
        "reordered": unseen[::-1],
        "fewer": unseen[1:],
        "blind": with_columns(unseen, label=None),
        "renamed": with_columns(training[:9], group=["new"] * 9),
        "same_ids": with_columns(unseen, group=training.columns["group"]),
        "strange": cohort(seed=1, groups=2, classes=("benign", "other")),
    }
    for name, spectra in tables.items():
        write(folder / f"{name}.csv", spectra)
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_train_writes_the_model_that_python_trains(cli, model, tmp_path):
    metrics = cli("train", "training.csv", "-o", tmp_path / "new.rlm", "--json").json["validation"]
    assert load_model(tmp_path / "new.rlm").sha256 == model.sha256
    assert metrics["interval"][0] < metrics["balanced_accuracy"] <= metrics["interval"][1]
    high = metrics["confusion"][1]
    assert sum(high) >= 48 - round(144 * metrics["refused"])
    assert metrics["per_class"]["high"]["sensitivity"] == high[1] / sum(high)


def test_train_takes_a_recipe_and_settings(cli, tmp_path):
    (tmp_path / "recipe.toml").write_text('[[steps]]\nname = "asls"\n[[steps]]\nname = "vector"')
    options = ["--recipe", tmp_path / "recipe.toml", "--components", 4, "--set", "shrinkage=0.5", "--cv", 3]
    outcome = cli("train", "training.csv", "-o", tmp_path / "new.rlm", "--range", "700:1500", *options)
    assert "Sensitivity" in outcome.out
    model = load_model(tmp_path / "new.rlm")
    assert [step.name for step in model.parts.pipeline.recipe.steps] == ["asls", "vector"]
    given = {"components": 4, "shrinkage": 0.5, "priors": "observed", "group_weight": 0, "centres": 0}
    assert model.info.members[0].settings == given
    assert model.info.range_cm1 == pytest.approx((700, 1500), abs=3)


def test_train_prints_a_trees_rules_and_writes_the_report(cli, tmp_path):
    options = ["--kind", "tree", "--no-tune", "--cv", 2, "--report", tmp_path / "report.html"]
    assert "cm⁻¹" in cli("train", "training.csv", "-o", tmp_path / "new.rlm", *options).out
    assert "benign" in (tmp_path / "report.html").read_text("utf-8")


def test_what_process_marked_as_refused_stays_refused(cli, training, tmp_path):
    clipped = training.intensity.copy()
    clipped[4] = np.minimum(clipped[4], np.quantile(clipped[4], 0.98))
    write(tmp_path / "raw.csv", training.replace(intensity=clipped))
    smooth, model = tmp_path / "smooth.csv", tmp_path / "new.rlm"
    cli("process", tmp_path / "raw.csv", "-o", smooth, "--steps", "savgol")
    trained = cli("train", smooth, "-o", model, "--components", 4, "--json").json
    assert trained["culled"] == [{"spectrum": 5, "code": "saturated"}]
    assert cli("classify", model, smooth, "--json").json["diagnoses"][4]["reasons"][0]["code"] == "saturated"


def test_classify_keeps_the_order_of_its_input(cli, model, unseen):
    expected = [each.to_dict() for each in model.classify(unseen)]
    found = cli("classify", "model.rlm", "blind.csv", "reordered.csv", "--json").json
    assert [
        {name: row[name] for name in each}
        for row, each in zip(found["diagnoses"], expected + expected[::-1], strict=True)
    ] == expected + expected[::-1]


def test_classify_explains_and_gives_verdicts(cli):
    found = cli("classify", "model.rlm", "strange.csv", "--explain", "--verdicts", "--json").json
    assert [verdict["label"] for verdict in found["verdicts"]] == ["benign", "high"]
    assert found["diagnoses"][-1]["bands"][0]["assignment"] == "DNA and RNA"
    text = cli("classify", "model.rlm", "strange.csv", "--explain", "--verdicts").out
    assert "strange.csv #16: high" in text
    assert "Specimen Patient-1-1: high" in text


def test_classify_writes_rows_that_a_map_can_be_drawn_from(cli, model, unseen, tmp_path):
    first = with_columns(unseen[:8], x_um=np.arange(8.0), note=["=élan, 1"] * 8)
    write(tmp_path / "map.csv", first)
    files, output = [tmp_path / "map.csv", "blind.csv"], tmp_path / "out.csv"
    found = cli("classify", "model.rlm", *files, "-o", output, "--verdicts", "--json").json
    with output.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(found["diagnoses"]) == 8 + len(unseen)
    assert [found["diagnoses"][3][name] for name in ("spectrum", "x_um", "input_label")] == [4, 3, "benign"]
    assert [rows[3][name] for name in ("file", "x_um", "note")] == [str(files[0]), "3.0", "'=élan, 1"]
    assert [rows[8][name] for name in ("file", "spectrum", "x_um")] == ["blind.csv", "1", ""]
    assert float(rows[3]["probability_low"]) == model.classify(first)[3].probabilities["low"]
    # The second file repeats the first one's spectra, which count once.
    assert (found["verdicts"][0]["spectra"], rows[8]["verdict"]) == (8, found["verdicts"][0]["label"])


def test_until_sure_takes_fewer_spectra_for_the_same_verdicts(cli):
    whole = cli("classify", "model.rlm", "unseen.csv", "--verdicts", "--json").json["verdicts"]
    early = cli("classify", "model.rlm", "unseen.csv", "--until-sure", "--json").json["verdicts"]
    assert all(
        one["label"] in (other["label"], None) or not other["label"]
        for one, other in zip(early, whole, strict=True)
    )
    assert 3 * 18 <= sum(each["spectra"] for each in early) < 0.8 * sum(each["spectra"] for each in whole)


def test_a_key_gives_the_labels_in_any_order_and_as_people_save_it(cli, unseen, tmp_path):
    expected = cli("evaluate", "model.rlm", "unseen.csv", "--json").json
    labels, key = (
        dict(zip(unseen.columns["group"], unseen.columns["label"], strict=True)),
        tmp_path / "key.csv",
    )
    lines = [f"{group.upper()};{label}" for group, label in reversed(labels.items())]

    def evaluate(*lines, options=()):
        key.write_text("\r\n".join(lines), "utf-16")
        return cli("evaluate", "model.rlm", "blind.csv", "--key", key, "--json", *options)

    assert evaluate("Pathology", "", "Group;Label", *lines, ";").json == expected
    assert evaluate("group;truth", *lines, options=["--target", "truth"]).json == expected
    assert evaluate("label", *unseen.columns["label"]).json == expected
    assert "1 rows of the key have no spectra" in evaluate("group;label", *lines, "lost;low").err
    assert "no row for 8 spectra, first group 'Patient-1-17'" in evaluate("group;label", *lines[1:]).err
    assert "two values of label" in evaluate("group;label", *lines, "patient-1-0;low").err
    assert "no column to match them by" in evaluate("code;label", *lines).err
    assert "it has: group, truth" in evaluate("group;truth", *lines).err


def test_evaluate_counts_what_classify_answers(cli, model, unseen):
    metrics = cli("evaluate", "model.rlm", "unseen.csv", "--json").json
    right = sum([each.label for each in model.classify(unseen)] == unseen.columns["label"])
    assert sum(row[code] for code, row in enumerate(metrics["confusion"])) == right
    colliding = cli("evaluate", "model.rlm", "same_ids.csv", "--allow-same-group-ids", "--json").json
    assert colliding["confusion"] == metrics["confusion"]


def test_sealed_predictions_are_scored_only_unchanged_and_whole(cli, tmp_path):
    sealed = tmp_path / "sealed.json"
    sha256 = cli("classify", "model.rlm", "blind.csv", "--seal", sealed).out.strip()

    def evaluate(data):
        return cli("evaluate", "model.rlm", data, "--sealed", sealed, "--sha256", sha256, "--json")

    assert (
        evaluate("reordered.csv").json["confusion"]
        == cli("evaluate", "model.rlm", "unseen.csv", "--json").json["confusion"]
    )
    assert "none may be added, changed or left out" in evaluate("fewer.csv").err
    sealed.write_text(sealed.read_text().replace("high", "low", 1))
    assert "changed after sealing" in evaluate("unseen.csv").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train blind.csv -o out.rlm", "no 'label' column"),
        ("train training.csv -o out.rlm --kind magic", "unknown kind 'magic'"),
        ("train training.csv -o out.rlm --range 600", "LOW:HIGH"),
        ("train training.csv -o out.rlm --range 900:600", "low to high"),
        ("train training.csv -o out.rlm --cv 1", "'loo' or a number"),
        ("train training.csv -o out.rlm --set depth=3", "setting depth: unknown"),
        ("train training.csv -o out.rlm --kind auto --components 5", "chooses its own"),
        ("train training.csv -o nowhere/out.rlm", "does not exist"),
        ("train training.csv -o training.csv", "named twice"),
        ("train training.csv -o out.rlm --report out.rlm", "named twice"),
        ("train training.csv -o out.rlm --report nowhere/out.html", "does not exist"),
        ("train training.csv -o out.rlm --severity benign,high", "each class once"),
        ("train training.csv -o out.rlm --severity benign,lo,high", "no class 'lo'"),
        ("train training.csv -o out.rlm --sensitivity high=95", "less than 1"),
        ("train training.csv -o out.rlm --max-error 10", "less than 1"),
        ("classify model.rlm unseen.csv -o unseen.csv", "named twice"),
        ("classify model.rlm unseen.csv absent.csv -o out.rlm.csv", "absent.csv"),
        ("evaluate model.rlm unseen.csv --report model.rlm", "named twice"),
        ("evaluate model.rlm training.csv", "trained on 144 of these 144 spectra"),
        ("evaluate model.rlm renamed.csv --allow-same-group-ids", "trained on 9 of"),
        ("evaluate model.rlm same_ids.csv", "--allow-same-group-ids"),
        ("evaluate model.rlm strange.csv", "does not know the class 'other'"),
        ("classify model.rlm unseen.csv absent.csv --json", "absent.csv"),
        ("classify unseen.csv unseen.csv", "not a ramanlive model"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(cli, folder, arguments, cause):
    outcome = cli(*arguments.split())
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err
    assert not list(folder.glob("*out.rlm*"))


def test_subfolders_do_not_share_a_verdict(cli, unseen, tmp_path):
    for row in range(16):
        (tmp_path / f"P{row // 8}").mkdir(exist_ok=True)
        write(tmp_path / f"P{row // 8}" / f"{row}.csv", unseen[row : row + 1].replace(columns={}))
    verdicts = cli("classify", "model.rlm", tmp_path, "--verdicts", "--json").json["verdicts"]
    assert [(each["specimen"][-2:], each["label"]) for each in verdicts] == [("P0", "benign"), ("P1", "high")]


def test_patients_do_not_share_a_verdict_because_their_column_was_not_named(cli, unseen, tmp_path):
    write(tmp_path / "own.csv", unseen.replace(columns={"Patient ID": unseen.columns["group"]}))
    command = "classify", "model.rlm", tmp_path / "own.csv", "--verdicts", "--json"
    assert "'Patient ID' has several values" in cli(*command).err
    assert len(cli(*command, "--group", "patient id").json["verdicts"]) == 18
    assert len(cli(*command, "--where", "patient id=Patient-1-3").json["verdicts"]) == 1


def test_a_filter_leaves_the_spectra_their_numbers(cli):
    rows = cli("classify", "model.rlm", "unseen.csv", "--where", "group=Patient-1-2", "--json").json
    assert [row["spectrum"] for row in rows["diagnoses"]] == list(range(17, 25))


@pytest.mark.parametrize("keyed", [9, 18])
def test_a_key_may_leave_out_what_a_filter_does_and_spell_things_its_own_way(cli, unseen, tmp_path, keyed):
    patients, labels = unseen.columns["group"], np.char.upper(unseen.columns["label"])
    write(tmp_path / "own.csv", unseen.replace(columns={"donor": patients, "day": np.arange(144) // 72}))
    rows = [f"{patient},{label}" for patient, label in zip(patients[::8], labels[::8], strict=True)]
    (tmp_path / "key.csv").write_text("\n".join(["group,label", *rows[:keyed]]))
    options = "--key", tmp_path / "key.csv", "--group", "donor", "--where", "day=0", "--json"
    metrics = cli("evaluate", "model.rlm", tmp_path / "own.csv", *options).json
    assert (metrics["groups"], metrics["warnings"]) == (9, [])
    assert metrics["balanced_accuracy"] > 0.9


def test_a_column_called_group_may_be_the_studys_arm(cli, training, unseen, tmp_path):
    for name, spectra in (("training", training), ("unseen", unseen)):
        arms = {"Group": spectra.columns["label"], "Patient": spectra.columns["group"]}
        write(tmp_path / f"{name}.csv", spectra.replace(columns=arms))
    model, blind = tmp_path / "new.rlm", tmp_path / "unseen.csv"
    command = "train", tmp_path / "training.csv", "-o", model, "--components", 5, "--target", "Group"
    assert "name the patient's with --group" in cli(*command).err
    assert cli(*command, "--group", "Patient").code == 0
    assert "'Patient' has several values" in cli("classify", model, blind, "--verdicts").err
    assert cli("evaluate", model, blind, "--group", "Patient", "--json").json["balanced_accuracy"] > 0.9


def test_a_blind_test_counts_a_repeated_spectrum_once(cli, unseen, tmp_path):
    write(tmp_path / "twice.csv", unseen[np.r_[:144, :50]])
    once, twice = (
        cli("evaluate", "model.rlm", data, "--json").json for data in ("unseen.csv", tmp_path / "twice.csv")
    )
    assert twice == once | {"warnings": ["50 spectra are copies of others, and count once."]}
