"""Keep users' text from running as a formula in a spreadsheet, and undo that on reading."""

import re
import unicodedata

# A lone sign or a signed number is no formula. Apostrophes are matched so that the guard can be told apart.
_FORMULA = re.compile(r"'*(?:[=@]|[+-](?!(?:\d+(?:\.\d*)?(?:e[-+]\d+)?)?\Z))")


def guard(text: str) -> str:
    text = text.strip()
    return "'" + text if _FORMULA.match(text) else text


def escape(text: str) -> str:
    """The cell for `text`, as it stands between two commas."""
    text = guard(text)
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,;\t|"\r\n]|^#', text) else text


def unescape(cell: str) -> str:
    """Also composes accents, which macOS stores apart, so that labels that look the same are the same."""
    cell = unicodedata.normalize("NFC", cell.strip())
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
