"""A compiled parser for the short decimals that fill large files."""

import numpy as np
from numpy.typing import NDArray

from ramanlive.arrays import Floats
from ramanlive.kernels import kernel

_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
_ZERO, _NINE, _MINUS, _PLUS, _BLANK, _NEWLINE, _LOWER_E, _UPPER_E = b"09-+ \neE"


@kernel
def parse_short_numbers(text: NDArray[np.uint8], delimiter: int, mark: int, width: int, out: Floats) -> bool:
    """Fill `out` from lines of `width` numbers, each line ended. False if the text holds anything else.

    Up to 15 digits, and powers of ten up to 22, are exact as floats, so one product or quotient of the two
    is correctly rounded (Clinger, 1990). Longer numbers are left to a full parser.
    """
    if text.size == 0 or text[-1] != _NEWLINE:  # Every loop below stops at a line end.
        return False
    at = np.uint64(0)
    one = np.uint64(1)  # Unsigned positions spare numba's check for negative ones.
    left_in_line = width
    for index in range(out.size):
        if at >= text.size:
            return False
        while text[at] == _BLANK:
            at += one
        negative = text[at] == _MINUS
        if negative or text[at] == _PLUS:
            at += one
        digits, count, power = 0, 0, 0
        while _ZERO <= text[at] <= _NINE:
            digits, count, at = 10 * digits + (text[at] - _ZERO), count + 1, at + one
        if text[at] == mark:
            at += one
            while _ZERO <= text[at] <= _NINE:
                digits, count, power, at = 10 * digits + (text[at] - _ZERO), count + 1, power - 1, at + one
        if text[at] == _LOWER_E or text[at] == _UPPER_E:
            at += one
            sign, exponent = -1 if text[at] == _MINUS else 1, 0
            if sign < 0 or text[at] == _PLUS:
                at += one
            if not _ZERO <= text[at] <= _NINE:
                return False
            while _ZERO <= text[at] <= _NINE and exponent < 100:
                exponent, at = 10 * exponent + (text[at] - _ZERO), at + one
            power += sign * exponent
        left_in_line -= 1
        if not 0 < count <= 15 or abs(power) > 22 or text[at] != (delimiter if left_in_line else _NEWLINE):
            return False
        at += one
        left_in_line = left_in_line or width
        value = digits / _POWERS_OF_TEN[-power] if power < 0 else digits * _POWERS_OF_TEN[power]
        out[index] = -value if negative else value
    return bool(at == text.size)
