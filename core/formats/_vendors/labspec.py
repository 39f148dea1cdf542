"""The XML that Horiba's LabSpec exports: spectra, series and maps."""

from collections.abc import Iterator
from math import prod
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.formats._assemble import assemble
from ramanlive.formats._options import DataOptions
from ramanlive.formats._text.headers import axis_unit_in, read_settings, refuse_foreign_unit
from ramanlive.formats._text.lines import whole_text
from ramanlive.formats._vendors import place_column, reading_as
from ramanlive.spectra import Spectra

# LabSpec names its fields by number.
_SCALE, _UNIT, _TYPE, _NAME, _VALUE = "0x7d6cd4db", "0x7c696e75", "0x6d707974", "0x6d6d616e", "0x7d6c61db"


def read_labspec_xml(path: Path, given: DataOptions) -> Iterator[Spectra]:
    with reading_as("LabSpec XML"):
        root = ElementTree.fromstring(whole_text(path).lstrip())
        nodes = [{child.get("ID", "").lower(): child.text or "" for child in node} for node in root.iter()]
        intensity = np.array([_numbers(row.text or "") for row in root.iterfind("LSX_Matrix/LSX_Row")])
        scales = [(node, _numbers(node[_SCALE])) for node in nodes if _SCALE in node]
        # The intensity's own scale comes first, then the axis, then those of a series or map.
        fitting = (at for at, (_, values) in enumerate(scales) if (values.size,) == intensity.shape[1:])
        if (at := next(fitting, None)) is None:
            raise InputError("this LabSpec XML holds no spectra with an axis: export them as text")
        unit, axis = scales[at][0].get(_UNIT, ""), scales[at][1]
        refuse_foreign_unit(unit)
        facts = read_settings(
            f"{node[_NAME]}={node[_VALUE]}" for node in nodes if {_NAME, _VALUE} <= node.keys()
        )
        columns = facts.columns() | (facts.place if len(intensity) == 1 else {})
        steps = [(node, values) for node, values in scales[at + 1 :] if values.size > 1]
        if steps and prod(values.size for _, values in steps) == len(intensity):
            grids = np.meshgrid(*(values for _, values in steps), indexing="ij")
            for (node, _), grid in zip(steps, grids, strict=True):
                columns |= place_column(node.get(_TYPE, "step"), node.get(_UNIT, ""), grid.ravel())
        yield assemble(axis, axis_unit_in(unit), intensity, columns, given)


def _numbers(text: str) -> Floats:
    return np.array(text.replace(",", ".").split(), dtype=float)
