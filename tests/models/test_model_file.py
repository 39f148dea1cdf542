import contextlib
import hashlib
import io
import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ramanlive import InputError, read
from ramanlive.limits import MAX_MODEL_BYTES
from ramanlive.models import load_model, train
from ramanlive.models.file.archive import FORMAT_VERSION, pack, unpack
from ramanlive.models.gate import BandShape, FeatureDistance, Residuals
from ramanlive.models.gate.second_look import SecondLook


def members_of(model):
    with zipfile.ZipFile(io.BytesIO(model.to_bytes())) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, *, rehash=False):
    if rehash:
        hashes = {
            name: hashlib.sha256(members[name]).hexdigest() for name in members if name != "manifest.json"
        }
        members["manifest.json"] = json.dumps(json.loads(members["manifest.json"]) | {"sha256": hashes})
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_a_saved_model_gives_the_same_diagnoses(model, unseen, tmp_path):
    model.save(tmp_path / "model.rlm")
    loaded = load_model(tmp_path / "model.rlm")
    assert loaded.classify(unseen) == model.classify(unseen)
    assert loaded.sha256 == model.sha256 == hashlib.sha256((tmp_path / "model.rlm").read_bytes()).hexdigest()


def test_training_twice_gives_the_same_bytes_on_any_number_of_threads(model, training):
    assert train(training, jobs=3).to_bytes() == model.to_bytes()


def test_the_file_is_json_and_plain_arrays_without_a_patient_id(model):
    for name, content in members_of(model).items():
        assert b"patient" not in content.lower()
        if name.endswith(".json"):
            json.loads(content)
        else:
            assert np.load(io.BytesIO(content), allow_pickle=False).dtype.kind in "fi"


def test_classifying_imports_neither_scikit_learn_nor_scipys_solvers(model, tmp_path):
    model.save(tmp_path / "model.rlm")
    program = "import sys, ramanlive.models as m; m.load_model(sys.argv[1]); print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", program, tmp_path / "model.rlm"], capture_output=True, check=True
    )
    assert not {b"sklearn", b"scipy.linalg", b"scipy.signal", b"joblib"} & set(run.stdout.split())


def test_each_kind_of_damage_is_named(model, tmp_path):
    members, (document, arrays) = members_of(model), unpack(model.to_bytes())
    newer = members["manifest.json"].replace(b'"format_version": 2', b'"format_version": 3')
    objects = io.BytesIO()
    np.save(objects, np.array([{}]))
    cases = [
        ("cut short", model.to_bytes()[:-100]),
        ("not a ramanlive model", pickle.dumps({})),
        ("not a ramanlive model", zipped({"notes.txt": b""})),
        ("format version is 3", zipped(members | {"manifest.json": newer})),
        ("edited", zipped(members | {"model.json": members["model.json"].replace(b"benign", b"cancer")})),
        ("not plain numbers", zipped(members | {"grid_cm1.npy": objects.getvalue()}, rehash=True)),
        ("no longer gives", pack(document, arrays | {"member0/offset": arrays["member0/offset"] + 0.01})),
        ("no predictor 'novel'", pack(document | {"predictors": ["novel"]}, arrays)),
        ("No such file", tmp_path / "absent.rlm"),
    ]
    for cause, source in cases:
        with pytest.raises(InputError, match=cause):
            load_model(source)


@pytest.mark.parametrize(
    ("check", "method", "change"),
    [
        (BandShape, "extra_noise", lambda factors: factors**2),
        (BandShape, "measure", lambda statistics: statistics * np.r_[1.01, np.ones(statistics.shape[1] - 1)]),
        (FeatureDistance, "measure", lambda shares: 1.01 * shares),
        (Residuals, "measure", lambda shares: 1.01 * shares),
        (SecondLook, "measure", lambda found: (1.01 * found[0], found[1])),
    ],
)
def test_a_release_whose_gate_measures_otherwise_refuses_the_file(model, monkeypatch, check, method, change):
    original = getattr(check, method)
    monkeypatch.setattr(check, method, lambda *arguments: change(original(*arguments)))
    with pytest.raises(InputError, match="no longer gives"):
        load_model(model.to_bytes())


def test_a_file_that_unpacks_past_the_limit_is_refused_unread():
    data = bytearray(zipped({"large.npy": b"0"}))
    size_at = data.index(b"PK\x01\x02") + 24
    data[size_at : size_at + 4] = (2 * MAX_MODEL_BYTES).to_bytes(4, "little")
    with pytest.raises(InputError, match="limit of 256 MiB"):
        load_model(bytes(data))


@given(st.data())
def test_changed_bytes_are_refused_or_change_nothing(model, unseen, data):
    damaged = bytearray(model.to_bytes())
    places = st.integers(0, len(damaged) - 1) | st.integers(-2500, 100)
    for place, value in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), min_size=1, max_size=3)):
        damaged[place] = value
    with contextlib.suppress(InputError):
        assert load_model(bytes(damaged)).classify(unseen[:3]) == model.classify(unseen[:3])


def loads_and_works_or_is_refused(data, spectra):
    try:
        loaded = load_model(data)
    except InputError:
        return
    assert len(loaded.inspect(spectra).diagnoses) == len(spectra)
    assert len(loaded.score_map["axes"]) == 2


@given(st.data())
def test_any_wrong_array_is_refused_or_harmless(model, unseen, data):
    document, arrays = unpack(model.to_bytes())
    name = data.draw(st.sampled_from(sorted(arrays)))
    array = arrays.pop(name)
    changes = [
        array[:0],
        array[1:],
        array[..., 1:],
        array[None],
        array.sum(),
        array.astype(np.int64),
        array * np.nan,
    ]
    changed = data.draw(st.sampled_from([{}, *({name: np.asarray(change)} for change in changes)]))
    loads_and_works_or_is_refused(pack(document, arrays | changed), unseen[:2])


@given(st.data())
def test_any_wrong_field_is_refused_or_harmless(model, unseen, data):
    document, arrays = unpack(model.to_bytes())
    holder, key = document, data.draw(st.sampled_from(sorted(document)))
    while isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 3)):
        holder = holder[key]
        key = data.draw(st.sampled_from(sorted(holder) if isinstance(holder, dict) else range(len(holder))))
    holder[key] = data.draw(st.sampled_from([None, -1, 7, 1e300, "", "x", [], {}, [[]], True]))
    loads_and_works_or_is_refused(pack(document, arrays), unseen[:2])


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_stored_models_keep_giving_their_diagnoses(version):
    folder = Path(__file__).parent / f"format_version_{version}"
    for name, expected in json.loads((folder / "diagnoses.json").read_text()).items():
        model = load_model(folder / f"{name}.rlm")
        found = [each.to_dict() for each in model.classify(read(folder / "spectra.csv"))]
        assert [each["outcome"] for each in found] == ["classified"] * 3 + ["refused"]
        for new, old in zip(found, expected, strict=True):
            assert (new["label"], new["reasons"]) == (old["label"], old["reasons"])
            for field in ("probabilities", "quantity"):
                assert new.get(field) == pytest.approx(old.get(field), abs=1e-6)
