import pytest

from ramanlive import InputError
from ramanlive.formats import listed_shifts_cm1


def from_file(tmp_path, text):
    (tmp_path / "peaks.txt").write_text(text)
    return listed_shifts_cm1(str(tmp_path / "peaks.txt"))


@pytest.mark.parametrize(
    "typed", ["620.9,1001.4", "620.9, 1001.4", "620,9;1001,4", "620,9 1001,4", "620,9, 1001,4"]
)
def test_typed_lists(typed):
    assert listed_shifts_cm1(typed) == [620.9, 1001.4]


def test_typed_whole_numbers_and_doubtful_commas():
    assert listed_shifts_cm1("621,1001, 1602") == [621, 1001, 1602]
    with pytest.raises(InputError, match="no shift"):
        listed_shifts_cm1("620,9,1001,4")


@pytest.mark.parametrize(
    "text",
    [
        "6.209E+02\n1.0014E+03\n",
        "Polystyrene, lot 2\n\n620,9\n1001,4\n",
        "shift;height\n620,9;16\n1001,4;100\n",
        "shift,height\n620.9,16\n1001.4,100\n",
        'shift,height\n"620,9",16\n"1001,4",100\n',
        '620.9\n"1,001.4"\n',
        "620,9;ring\n1.001,4;ring\n",
        "620,9;ring\n1 001,4;ring\n",
        "name,Raman shift\nring,620.9\nbreathing,1001.4\n",
        "# bands\n620.9\tring\n1001.4\tring\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert from_file(tmp_path, text) == [620.9, 1001.4]


def test_a_header_tells_two_columns_from_a_decimal_comma(tmp_path):
    assert from_file(tmp_path, "shift,height\n621,16\n1032,27\n") == [621, 1032]


@pytest.mark.parametrize(
    "text",
    [
        "621,16\n1032,27\n",
        "n/a\n620.9\n",
        "#VALUE!\n620.9\n",
        "about 620.9\n1001.4\n",
        ",16\n1001.4,100\n",
        "about 620.9,16\n1001.4,100\n",
        "NaN,ring\n620.9,ring\n",
        "1.001;ring\n",
    ],
)
def test_a_doubtful_line_is_named(tmp_path, text):
    with pytest.raises(InputError, match="line 1"):
        from_file(tmp_path, text)


def test_shifts_outside_the_first_column_are_asked_for(tmp_path):
    with pytest.raises(InputError, match="no line starts with a shift"):
        from_file(tmp_path, "name,value\nring,620.9\n")
