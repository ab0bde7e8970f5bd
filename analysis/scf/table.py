"""A table of SCFs round the weld: one row for each joint and phi."""

import re
from itertools import takewhile
from pathlib import Path

from analysis.scf.geometry import MEMBERS, PARAMETERS
from daq.errors import UserError

INPUTS = (*PARAMETERS, "phi")
COLUMNS = (*INPUTS, *MEMBERS)
FORMAT, VERSION = "jointlab scf table", 1


def read_header(path: Path) -> dict[str, str]:
    """The `# key: value` lines that begin a sweep's table; none for any other file."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = takewhile(lambda line: line.startswith("# "), iter(lambda: file.readline(1000), ""))
        header = {key: value.strip() for key, _, value in (line[2:].partition(": ") for line in lines)}
    if not (version := re.match(r"\d+", header.get(FORMAT, ""))):
        return {}
    if int(version[0]) > VERSION:
        raise UserError(f"{path}: table format {version[0]} is newer than this jointlab reads. Upgrade jointlab.")
    return header
