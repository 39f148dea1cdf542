"""Small files in the instruments' formats, built byte by byte from generated spectra."""

import struct

import numpy as np

AXIS = np.round(400 + 3.25 * np.arange(40) - 0.004 * np.arange(40) ** 2, 2)
COUNTS = np.random.default_rng(0).integers(3200, 16000, (3, 40)) / 4


def lines(rows, delimiter="\t"):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def two_columns(delimiter="\t", axis=AXIS, counts=COUNTS[0]):
    return lines(zip(axis, counts, strict=True), delimiter)


def table(delimiter=","):
    names = [["a", "p1"], ["b", "p2"], ["a", "p3"]]
    rows = [[*name, *row] for name, row in zip(names, COUNTS, strict=True)]
    return lines([["label", "group", *AXIS], *rows], delimiter)


def wdf_bytes(axis=AXIS, counts=COUNTS, collected=None, axis_unit=1):
    def block(name, body):
        return name + struct.pack("<IQ", 0, 16 + len(body)) + body

    count, points = counts.shape
    header = bytearray(block(b"WDF1", bytes(496)))
    struct.pack_into(
        "<IQQIIII", header, 60, points, count, count if collected is None else collected, 1, 1, points, 2
    )
    struct.pack_into("<f", header, 156, 1e7 / 785)
    origins = struct.pack("<I", 2)
    for kind, unit in ((3, 5), (4, 8)):  # X in microns, Y in millimetres
        origins += struct.pack("<II16s", kind, unit, b"") + np.arange(count, dtype="<f8").tobytes()
    return (
        bytes(header)
        + block(b"DATA", counts.astype("<f4").tobytes())
        + block(b"XLST", struct.pack("<II", 19, axis_unit) + axis.astype("<f4").tobytes())
        + block(b"ORGN", origins)
    )


def spc_bytes(counts=COUNTS, exponent=None, bits=32, axis=None, own_axes=False, axis_type=13, log=b""):
    """On an even axis from 400 to 1800, unless one is given."""
    count, points = counts.shape
    flags = (bits == 16) | (count > 1) << 2 | own_axes << 6 | (axis is not None) << 7
    stored = -128 if exponent is None else exponent
    header = bytearray(512)
    struct.pack_into(
        "<BBBbIddIB",
        header,
        0,
        flags,
        0x4B,
        11,
        stored,
        0 if own_axes else points,
        400,
        1800,
        count,
        axis_type,
    )
    axis_bytes = b"" if axis is None else axis.astype("<f4").tobytes()
    body = bytearray(b"" if own_axes else axis_bytes)
    for index, row in enumerate(counts):
        # A lone trace's own exponent is unused, and programs leave it zero.
        body += struct.pack("<BbH12xI12x", 0, stored if count > 1 else 0, index, points)
        body += axis_bytes if own_axes else b""
        scaled = (
            row.astype("<f4")
            if exponent is None
            else (row * 2.0 ** (bits - exponent)).astype(f"<i{bits // 8}")
        )
        body += scaled.tobytes()
    if log:
        struct.pack_into("<I", header, 248, 512 + len(body))
        body += struct.pack("<III52x", 65 + len(log), 4096, 64) + log + b"\0"
    return bytes(header + body)


def opus_bytes(counts=COUNTS[0], kind=0x28):
    """On an even axis from 1800 down to 400. `kind` 0x28 is Raman, 0x10 absorbance."""

    def parameters(**values):
        body = b""
        for key, value in values.items():
            code, form = {int: (0, "<i"), float: (1, "<d"), bytes: (3, "4s")}[type(value)]
            packed = struct.pack(form, value)
            body += key.encode() + struct.pack("<xHH", code, len(packed) // 2) + packed
        return body + b"END\0\0\0\0\0"

    top, bottom = float(counts.max()), float(counts.min())
    status = parameters(
        DPF=1, NPT=counts.size, FXV=1800.0, LXV=400.0, CSF=1.0, MXY=top, MNY=bottom, DXU=b"WN"
    )
    blocks = {
        kind << 8 | 0x0F: counts.astype("<f4").tobytes(),
        kind << 8 | 0x1F: status,
        0x20: parameters(RLW=9394.9),
    }
    directory, at = struct.pack("<III", 0x3400, 120, 24), 504
    for code, body in blocks.items():
        directory += struct.pack("<III", code, len(body) // 4, at)
        at += len(body)
    return (
        b"\n\n\xfe\xfe"
        + struct.pack("<dIII", 920622, 24, 40, 4)
        + directory.ljust(480, b"\0")
        + b"".join(blocks.values())
    )


def sif_bytes(counts=COUNTS, polynomial="0 1 0 0", title="Pixel number", detector_width=None):
    count, points = counts.shape
    header = (
        "Andor Technology Multi-Channel File\n65538 1\n"
        f"65565 0 0 1 1540956289 -60 {' ' * 10}0 0.5 1 1 1 \0 1 1e-06 0 1 0 0 0 0 {'0 ' * 16}0 0\n"
        f"DU401\n{detector_width or points} 1 1\nx \n65538 0\n\n65538 {' ' * 8}0 0\n"
        + "0\n" * 15
        + f"65539\n{polynomial}\n0 1 0 0\n0 1 0 0\n785\n422\n13\n13\n"
        + f"{len(title)}\n{title}6\nCounts12\nPixel number"
        f"65541 1 1 {points} 1 {count} 1 {counts.size} {points}\n"
        f"65538 1 1 {points} 1 1 1 0\n" + "0\n" * count + "0\n"
    )
    return header.encode() + counts.astype("<f4").tobytes()


def jcamp(data, points, form="XYDATA=(X++(Y..Y))", units="1/CM"):
    return (
        f"##TITLE=test\n##JCAMP-DX=4.24 $$ a comment\n##DATA TYPE=RAMAN SPECTRUM\n##XUNITS={units}\n"
        f"##FIRSTX=400\n##LASTX=1800\n##XFACTOR=1\n##YFACTOR=0.5\n##NPOINTS={points}\n"
        f"##{form}\n{data}\n##END=\n"
    )
