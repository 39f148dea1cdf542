"""Binary formats and JCAMP-DX."""

import io

import jcamp as peer_jcamp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from vendor_files import AXIS, COUNTS, jcamp, opus_bytes, sif_bytes, spc_bytes, wdf_bytes

from ramanlive import InputError, Spectra, read
from ramanlive.formats import jcamp_text


def test_wdf_keeps_positions_in_microns_and_the_laser(saved):
    spectra = read(saved(wdf_bytes(AXIS[::-1])))
    assert_allclose(spectra.shift_cm1, AXIS, rtol=1e-7)
    assert_array_equal(spectra.intensity, COUNTS[:, ::-1])
    assert_array_equal([spectra.columns["x_um"], spectra.columns["y_um"]], [[0, 1, 2], [0, 1000, 2000]])
    assert spectra.laser_nm == 785
    assert read(saved(wdf_bytes(axis_unit=3))).axis_unit == "nm"


def test_an_interrupted_wdf_gives_only_what_was_collected(saved):
    assert_array_equal(read(saved(wdf_bytes(collected=2))).intensity, COUNTS[:2])


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize(
    "form",
    [{}, {"exponent": 13}, {"exponent": 13, "bits": 16}, {"axis": AXIS}, {"axis": AXIS, "own_axes": True}],
)
def test_spc_reads_floats_scaled_integers_and_each_kind_of_axis(saved, count, form):
    spectra = read(saved(spc_bytes(COUNTS[:count], **form)))
    assert_array_equal(spectra.intensity, COUNTS[:count])
    assert_allclose(spectra.shift_cm1, form.get("axis", np.linspace(400, 1800, 40)), rtol=1e-7)


def test_spc_keeps_the_unit_and_the_settings_in_its_log(saved):
    spectra = read(
        saved(
            spc_bytes(
                axis=AXIS + 400, axis_type=3, log=b"Exposure_time=Time: 3000\r\nLaser=Laser: 532 nm edge"
            )
        )
    )
    assert (spectra.axis_unit, spectra.laser_nm, spectra.columns["exposure_s"][0]) == ("nm", 532, 3)


def test_opus_gives_the_raman_block_and_the_laser(saved):
    spectra = read(saved(opus_bytes(), "sample.0"))
    assert_array_equal(spectra.intensity[0], COUNTS[0, ::-1])
    assert (spectra.shift_cm1[0], spectra.laser_nm) == (400, 1064.407)


@pytest.mark.parametrize(
    ("form", "first", "unit", "laser_nm"),
    [
        ({}, 1, "pixel", None),
        ({"polynomial": "800 0.5 0 0", "title": "Wavelength"}, 800.5, "nm", None),
        ({"polynomial": "800 0.5 0 0", "title": "Raman shift"}, 800.5, "nm", 785),
        ({"polynomial": "200 30 0 0", "title": "Raman shift"}, 230, "cm-1", 785),
        ({"polynomial": "800 0.5 0 0", "title": "Wavelength", "detector_width": 80}, 1, "pixel", None),
    ],
)
def test_sif_has_the_axis_that_it_can_vouch_for(saved, form, first, unit, laser_nm):
    spectra = read(saved(sif_bytes(**form)))
    assert_array_equal(spectra.intensity, COUNTS)
    assert (spectra.axis[0], spectra.axis_unit, spectra.laser_nm) == (first, unit, laser_nm)
    assert spectra.columns["exposure_s"][0] == 0.5


WHOLE = {
    "wdf": wdf_bytes(),
    "spc": spc_bytes(),
    "opus": opus_bytes(),
    "sif": sif_bytes(),
    "jcamp": jcamp_text(Spectra(AXIS, COUNTS)).encode(),
}


@pytest.mark.parametrize("kind", WHOLE)
def test_a_file_cut_off_anywhere_is_refused(saved, kind):
    for length in range(40, len(WHOLE[kind]) - 3, 23):
        with pytest.raises(InputError, match="cut off"):
            read(saved(WHOLE[kind][:length]))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"\xd0\xcf\x11\xe0" + bytes(600), "shimadzu.spc", "foreign kind of .spc"),
        (b"\x80\x04\x95" + bytes(99), "a.pkl", "never loaded"),
        (b"<html><table></table></html>", "a.xls", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 12\n", "a.csv", "Git LFS pointer"),
        (spc_bytes(axis_type=10), "nmr.spc", "not in cm⁻¹, nm or pixels"),
        (wdf_bytes(collected=0), "a.wdf", "stopped before its first spectrum"),
        (wdf_bytes(axis_unit=4), "a.wdf", "ElectronVolt"),
        (wdf_bytes()[:520] + bytes(8) + wdf_bytes()[528:], "block of size zero.wdf", "damaged"),
        (opus_bytes(kind=0x10), "infrared.0", "no Raman block"),
        (b"LabSpec6" + bytes(99), "a.L6S", "save it as .txt, .xml or .spc in LabSpec"),
        (bytes(4100), "a.spe", "Princeton"),
        (bytes(range(256)) * 4, "a.dat", "not text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_content_is_refused_by_name(saved, content, name, message):
    with pytest.raises(InputError, match=message):
        read(saved(content, name))


RAMP = [10, 20, 30, 30, 30, 20, -5, -5]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("400 10 20 30 30\n1200 30 20 -5 -5", RAMP),
        ("400 1E1 2.0e+1 30 30 $$ remark\n1200 30,20,-.5E1,-5", RAMP),
        ("400+10+20+30+30\n1200+30+20-5-5", RAMP),
        ("400A0B0C0C0\n1200C0B0ee", RAMP),
        ("400A0B0C0U\n1400B0eT", RAMP),
        ("400A0J0J0%\n1000C0%j0k5%\n1800e", RAMP),
        ("400A0J0T%T\n1200C0j0k5%\n1800e", RAMP),
        ("400A0J0T%T\n1200C0j0k5%\n1800@", RAMP),
        ("400A0JS2\n1800B2", range(10, 23)),
        ("400E1E2\n1000E3", [51, 52, 53]),
        ("400 10 ? 30", [10, np.nan, 30]),
    ],
)
def test_jcamp_expands_each_compression(saved, data, expected):
    spectra = read(saved(jcamp(data, len(expected))))
    assert_array_equal(spectra.intensity[0], np.array(expected) / 2)
    assert_array_equal(spectra.shift_cm1, np.linspace(400, 1800, len(expected)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (jcamp("400A0J0J0%\n1000C1%j0k5%\n1800e", 8), "line 12: the check value is wrong"),
        (jcamp("400 10 20", 3), "NPOINTS is 3, but the table has 2"),
        (jcamp("400A0s99999999999", 3), "line 11"),
        (jcamp("400,1 500,2", 2, "PEAK TABLE=(XY..XY)"), "not peaks"),
        (jcamp("400 10 20", 2, units="MICROMETERS"), "unknown axis unit"),
    ],
    ids=lambda value: value if len(value) < 70 else "",
)
def test_faulty_jcamp_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(text))


@pytest.mark.parametrize("count", [1, 3])
def test_another_reader_gets_our_jcamp_exactly(count):
    intensity = COUNTS[:count] / 7e9
    text = jcamp_text(Spectra(AXIS / 3, intensity, columns={"label": ["é\n##END= $$" * 20] * count}))
    document = peer_jcamp.read(io.StringIO(text))
    blocks = document.get("children", [document])
    assert_array_equal([block["y"] for block in blocks], intensity)
    assert_array_equal(blocks[-1]["x"], AXIS / 3)
    assert document.get("blocks", 1) == count
    assert blocks[0]["title"].startswith("é # #END= $ $é")
    assert max(map(len, text.splitlines())) <= 80
