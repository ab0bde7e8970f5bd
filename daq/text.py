"""Bytes to text, for every file that people write, and their text made safe for a terminal."""

import unicodedata
from pathlib import Path

from daq.errors import UserError

_CONTROL = {code: " " for code in (*range(32), *range(127, 160)) if code != ord("\n")}


def printable(text: str) -> str:
    """Names and notes come from users' files: an escape sequence in one must not reach the terminal."""
    return text.translate(_CONTROL)


def decode(data: bytes, source: str | Path) -> str:
    """The text of a file saved as UTF-8, UTF-16 or Windows-1252."""
    from charset_normalizer import from_bytes

    # Left unrestricted, the library is slow and takes short Western files for Asian ones.
    # Nearly any bytes are valid Windows-1252, so that is never preferred to a Unicode form.
    matches = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0)
    match = min(matches, key=lambda found: found.encoding == "cp1252", default=None)
    if match is None:
        raise UserError(f"{source}: this is not a text file. Save it as UTF-8.")
    return unicodedata.normalize("NFC", str(match))
