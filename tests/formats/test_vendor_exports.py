"""The places in maps, and the exports of WITec and Horiba."""

import struct

import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal
from vendor_files import AXIS, COUNTS, lines, spc_bytes, wdf_bytes
from witio import tag

from ramanlive import InputError, read
from ramanlive.formats import read_dataset

MAP = np.vstack([COUNTS, 2 * COUNTS])


def places(spectra, unit="um"):
    return [spectra.columns[f"{name}_{unit}"].tolist() for name in "xy"]


@pytest.mark.parametrize("each_states_its_place", [True, False])
def test_an_spc_map_keeps_its_places(saved, each_states_its_place):
    content = bytearray(spc_bytes(MAP))
    content[0] |= 0x10 * each_states_its_place
    content[30] = 2  # z in µm, and w in mm
    struct.pack_into("<fIfB", content, 312, *((0, 2, 0) if each_states_its_place else (10, 2, 0.5)), 29)
    for at in range(6 if each_states_its_place else 1):
        struct.pack_into("<f20xf", content, 516 + 192 * at, 10 * (at % 3) - 10, 0)
        struct.pack_into("<If", content, 532 + 192 * at, 1, 1 + at // 3 / 2)
    assert places(read(saved(bytes(content)))) == [[-10, 0, 10] * 2, [1000] * 3 + [1500] * 3]


def test_a_kaiser_log_gives_exposure_correction_and_stage(saved):
    log = (
        b"Laser_Wavelength=785,21\r\nExposure_Length=10000\r\nIntensity_Corrected=Yes\r\nStage_Z_Position=-16"
    )
    spectra = read(saved(spc_bytes(COUNTS[:1], log=log)))
    assert (spectra.laser_nm, spectra.intensity_corrected) == (785.21, True)
    assert (spectra.columns["exposure_s"][0], spectra.columns["z_um"][0]) == (10, -16)


def test_old_spc_has_its_high_words_first(saved):
    header = struct.pack("<BBhfffB", 0, 0x4D, 16, 40, 400, 1800, 13).ljust(256, b"\0")
    words = b"".join(struct.pack("<hH", *divmod(int(value * 2**16), 2**16)) for value in COUNTS[0] - 2000)
    assert_array_equal(read(saved(header + words, "old.spc")).intensity[0], COUNTS[0] - 2000)


def test_a_wdf_may_end_inside_its_comment(saved):
    assert_array_equal(
        read(saved(wdf_bytes() + b"TEXT" + struct.pack("<IQ", 0, 24) + b"a note")).intensity, COUNTS
    )


def test_witec_splits_an_export_into_three_files(saved, tmp_path):
    header = "[Header]\nSizeX = 3\nSizeY = 2\nXAxisUnit = nm\n"
    header += "PositionUnit = µm\nScanWidth = 6,0\nScanHeight = 10\n"
    saved(header.encode("cp1252"), "set/a/map (Header).txt")
    y_file = saved(lines(MAP.reshape(-1, 1)).replace(".", ","), "set/a/map (Y-Axis).txt")
    with pytest.raises(InputError, match=r"split WITec export: put 'map \(X-Axis\).txt' beside it"):
        read(y_file)
    x_file = saved(lines(AXIS[:, None]), "set/a/map (X-Axis).txt")
    for spectra in (read(x_file), read(y_file), read_dataset(tmp_path / "set")):
        assert_array_equal(spectra.intensity, MAP)
        assert (spectra.axis_unit, places(spectra)) == ("nm", [[0, 2, 4] * 2, [0] * 3 + [5] * 3])


def test_a_witec_table_names_its_places(saved):
    names = [f"Scan_F({x}/{y})" for y in range(2) for x in range(3)]
    spectra = read(
        saved(lines([["X-Axis", *names], ["rel. 1/cm", *["CCD cts"] * 6], *np.vstack([AXIS, MAP]).T]))
    )
    assert places(spectra, "px") == [[0, 1, 2] * 2, [0] * 3 + [1] * 3]


def test_witec_exports_a_map_for_matlab(tmp_path):
    def cell(*rows):
        table = np.empty((2, 2), object)
        for at, (values, unit) in enumerate(rows):
            table[at, 0], table[at, 1] = np.array(values, float), unit
        return table

    fields = {"data": MAP, "axisscale": cell(([], ""), (AXIS, "rel. 1/cm")), "imagesize": [2, 3]}
    fields["imageaxisscale"] = cell(([0, 5], "µm"), ([0, 2, 4], "µm"))
    scipy.io.savemat(tmp_path / "a.mat", {"scan": fields})
    spectra = read(tmp_path / "a.mat")
    assert_array_equal([spectra.shift_cm1, *spectra.intensity], [AXIS, *MAP])
    assert places(spectra) == [[0, 0, 2, 2, 4, 4], [0, 5] * 3]


def test_a_witec_project_gives_its_graphs_in_shifts(saved):
    def node(name, value):
        if isinstance(value, dict):
            return tag.WitTag(name, tag.TYPE_TREE, children=[node(*item) for item in value.items()])
        kind = {"U": tag.TYPE_STRING, "f": tag.TYPE_DOUBLE, "i": tag.TYPE_INT32, "u": tag.TYPE_UINT8}
        return tag.WitTag(name, kind[np.asarray(value).dtype.kind], value)

    values = {"DataType": 10, "Data": np.frombuffer(MAP.tobytes(), "u1")}
    graph = {"SizeX": 3, "SizeY": 2, "SizeGraph": 40, "XTransformationID": 2, "XInterpretationID": 3}
    entries = {
        "TDGraph": graph | {"GraphData": values},
        "TDSpectralTransformation": {"SpectralTransformationType": 0, "Polynom": [540.0, 0.5, 0.0]},
        "TDSpectralInterpretation": {"ExcitationWaveLength": 532.0},
    }
    data = {"NumberOfData": 3}
    for at, (kind, content) in enumerate(entries.items()):
        data |= {
            f"DataClassName {at}": kind,
            f"Data {at}": {"TData": {"ID": at + 1, "Caption": "scan"}, kind: content},
        }
    path = saved(tag.write_bytes(b"WIT_PR06", node("WITec Project", {"Version": 7, "Data": data})))
    spectra = read(path)
    assert_array_equal(spectra.intensity, MAP)
    assert_allclose(spectra.shift_cm1, 1e7 / 532 - 1e7 / (540 + np.arange(40) / 2))
    with pytest.raises(InputError, match="it has: scan"):
        read(path, where="name=other")


def test_labspec_xml_keeps_places_and_settings(saved):
    def scale(kind, unit, values):
        fields = {"6D707974": kind, "7C696E75": unit, "7D6CD4DB": " ".join(map(str, values))}
        return "<LSX>" + "".join(f'<LSX ID="0x{key}">{text}</LSX>' for key, text in fields.items()) + "</LSX>"

    scales = scale("Intens", "Cnt", [0, 9]) + scale("Spectr", "1/cm", AXIS)
    scales += scale("X", "µm", [-1, 1]) + scale("Y", "µm", [0, 2, 4])
    laser = '<LSX><LSX ID="0x6D6D616E">Laser (nm)</LSX><LSX ID="0x7D6C61DB">632.8</LSX></LSX>'
    rows = "".join(f"<LSX_Row>{line}</LSX_Row>" for line in lines(MAP, " ").splitlines())
    text = f'<?xml version="1.0"?><LSX_Data><LSX_Tree>{scales}{laser}</LSX_Tree>'
    text += f"<LSX_Matrix>{rows}</LSX_Matrix></LSX_Data>"
    spectra = read(saved(text))
    assert_array_equal([spectra.shift_cm1, *spectra.intensity], [AXIS, *MAP])
    assert (spectra.laser_nm, places(spectra)) == (632.8, [[-1] * 3 + [1] * 3, [0, 2, 4] * 2])
